"""The errors that a user can mend."""


class PgArmError(ValueError):
    """An input, a setting or a file cannot be used. The message says why."""
