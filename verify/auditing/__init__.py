"""Audits of black-box integrators and couplings."""
