"""Meshes, convex hulls and mass properties."""
