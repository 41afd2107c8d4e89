"""Batches of episodes: sampling, stepping and rewards."""
