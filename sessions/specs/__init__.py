"""A spec and its parts, as files, forms and the API describe them."""
