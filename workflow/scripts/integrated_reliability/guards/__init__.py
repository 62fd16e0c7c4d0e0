"""Checks on arrays that may stop a run, and never change a number."""
