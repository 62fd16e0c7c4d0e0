"""Where a population's seeds come from: one module for each kind of source."""
