def is_xacro(e):
    return False


def expand(a, b): ...
