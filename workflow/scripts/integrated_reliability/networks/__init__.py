"""Seed populations, from training or checkpoints to activations."""
