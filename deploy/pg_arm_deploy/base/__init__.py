"""Errors, files and array helpers that every package uses."""
