"""Distances between convex shapes, and the collision guard."""
