"""What a notebook hands to `analyse_all`, and what it gets back."""
