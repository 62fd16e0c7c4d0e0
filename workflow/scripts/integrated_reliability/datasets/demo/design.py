"""What is the same in every demo."""

# The regions, from left to right, and the true similarity planted in each.
SIMILARITY = {"fully_explained": 1.0, "partly_missed": 0.6}
# The fewest for which comparing subjects gives more than one pair.
SUBJECTS = 3
# Trials of each image, as in NSD.
REPEATS = 3
