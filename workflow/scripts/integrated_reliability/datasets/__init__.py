"""Each kind of dataset, read into the one stored format."""
