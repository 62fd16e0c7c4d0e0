"""How an experiment is laid out: folds, twins, repeats, and the order of the trials."""
