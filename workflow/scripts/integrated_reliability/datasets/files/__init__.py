"""A lab's own recordings."""
