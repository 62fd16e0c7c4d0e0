"""The tables that users read, from stored scores."""
