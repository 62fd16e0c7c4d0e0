"""Compare models and brains by their stimuli x stimuli matrices: CKA and RSA."""
