"""Scoring an exported file in simulation, and the acceptance report."""
