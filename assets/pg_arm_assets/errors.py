"""The one error that reading a robot raises."""


class DescriptionError(ValueError):
    """A robot description, or a setting about it, cannot be used. The message says why."""
