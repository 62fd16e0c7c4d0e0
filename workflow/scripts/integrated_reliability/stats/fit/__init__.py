"""Ridge regression and principal components, which align a model with a brain."""
