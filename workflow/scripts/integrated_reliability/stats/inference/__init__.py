"""From estimates to verdicts and differences."""
