"""Step functions for the integrators of other libraries."""
