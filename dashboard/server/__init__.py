"""What stands before the views: admission, static files, health, and the database backend."""
