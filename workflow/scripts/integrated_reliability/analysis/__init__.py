"""Whole analyses, from features and responses to tables."""
