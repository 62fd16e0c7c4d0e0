"""Compare models and brains by their images x images matrices: CKA and RSA."""
