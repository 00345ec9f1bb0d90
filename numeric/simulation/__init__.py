"""Coupled chains driven by noise, on the compiled path."""
