"""What a method learns on: an arm, or any Gymnasium environment."""
