"""Maps between features and responses, fitted on training images."""
