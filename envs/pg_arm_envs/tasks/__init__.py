"""What an arm is asked to do."""
