"""The built-in claims."""
