"""Reading and resizing images."""
