"""The interface to an arm, and the checks on it."""
