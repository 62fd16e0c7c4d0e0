"""Simulated models and brains with known truth."""
