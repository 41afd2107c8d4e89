"""One arm whose fingers move, among loose boxes that it can grasp by contact."""
