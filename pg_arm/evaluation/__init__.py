"""Scoring a policy, and the acceptance report."""
