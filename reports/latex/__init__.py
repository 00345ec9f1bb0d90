"""LaTeX documents and fragments."""
