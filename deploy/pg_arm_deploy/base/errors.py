"""The errors that a user can mend."""


class PgArmError(ValueError):
    """An input, a setting or a file cannot be used. The message says why."""


def described(error: BaseException) -> str:
    return str(error) if isinstance(error, PgArmError) else f"{type(error).__name__}: {error}"
