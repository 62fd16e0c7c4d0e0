"""Moved to `guards.copies`."""

from integrated_reliability.guards.copies import evenly

__all__ = ["evenly"]
