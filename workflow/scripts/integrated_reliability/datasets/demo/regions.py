"""The demo's regions, from left to right, and the true similarity planted in each."""

SIMILARITY = {"fully_explained": 1.0, "partly_missed": 0.6}
