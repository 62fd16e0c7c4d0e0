"""The findings in words, and their provenance."""
