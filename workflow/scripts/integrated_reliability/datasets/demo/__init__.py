"""The synthetic dataset of the default config."""
