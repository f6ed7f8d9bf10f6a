"""What a session gives its agent besides the chain. Importable without Django."""
