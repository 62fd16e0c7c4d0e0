"""Plots of the result tables."""
