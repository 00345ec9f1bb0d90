"""A user's own bound: search, sharp constants and certificates."""
