"""Claims and their verdicts, and audits of other people's code."""
