"""Showing a controller, or what it did."""
