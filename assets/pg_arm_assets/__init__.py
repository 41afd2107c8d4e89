"""Robot descriptions: the presets, and the reading and checking of users' files."""
