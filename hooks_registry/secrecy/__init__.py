"""Finding secrets, masking them, and making values fit for the record."""
