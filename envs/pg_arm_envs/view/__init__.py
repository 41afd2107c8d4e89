"""Watching an arm: in a window, on video or in a picture."""
