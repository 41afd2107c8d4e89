"""The command line of the runtime alone, and the parts that pg-arm shares with it."""
