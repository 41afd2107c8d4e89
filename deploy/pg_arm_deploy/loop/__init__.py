"""The real-time loop."""
