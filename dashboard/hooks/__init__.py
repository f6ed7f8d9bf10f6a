"""The Hooks pages, and the catalogue of kinds."""
