"""The control law, written once: it runs in training and is traced into the exported file."""
