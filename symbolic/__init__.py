"""Closed forms, derived by SymPy from the sub-flows of a scheme."""
