"""Training several methods over several seeds, and setting them side by side."""
