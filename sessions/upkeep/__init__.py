"""Care of what is stored: retention, deleting runs, and masking new secrets in old records."""
