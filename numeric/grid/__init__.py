"""Exact values at many points at once: in floats for `exact_grid`, and in balls for sweeps."""
