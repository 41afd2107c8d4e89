"""Fitting the joints' zeros and the tool offset, and writing a file that has them."""
