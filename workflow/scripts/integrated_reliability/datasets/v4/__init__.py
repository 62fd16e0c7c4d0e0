"""Macaque V4 recordings of Cowley, Stan, Pillow & Smith (2023)."""
