"""Finding out what a description does not say: limits, home, reach and harmless overlaps."""
