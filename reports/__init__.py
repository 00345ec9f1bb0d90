"""Terminal, JSON, LaTeX and figure output."""
