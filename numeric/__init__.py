"""High-precision evaluation and simulation."""
