"""What every route shares: schemes, numbers, formulas, limits and errors."""
