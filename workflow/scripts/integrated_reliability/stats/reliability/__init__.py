"""Correlations, intervals and verdicts from aligned arrays."""
