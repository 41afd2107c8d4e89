"""The arm model: data alone."""
