"""What fitting error hides: the score with unlimited images, and what a right model scores now."""
