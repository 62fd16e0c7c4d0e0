"""Fetching files and byte ranges."""
