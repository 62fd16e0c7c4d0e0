"""What a right model would score on data of this size and noise."""
