"""Figures and their data."""
