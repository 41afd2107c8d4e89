"""Writing files so that no failure leaves half of one, and refusing newer formats."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path

from pg_arm_deploy.base.errors import PgArmError

DRAFT_PREFIX = ".draft-"


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft beside `path`, which takes its name only if the block succeeds.

    The draft is a new file with a name that nobody can foresee, so it is never a planted link,
    nor another writer's draft. A link at `path` is replaced, and not followed.
    """
    draft = path.with_name(DRAFT_PREFIX + secrets.token_hex(8) + path.suffix)
    try:
        draft.touch(exist_ok=False)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise PgArmError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def write_file(path: Path, content: bytes | memoryview) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def require_writable(name: str | Path, *suffixes: str) -> Path:
    """To refuse a bad name before the work, not after it."""
    path = Path(name).expanduser()
    if path.suffix.lower() not in suffixes:
        raise PgArmError(f"{path} must end in {' or '.join(suffixes)}.")
    if not os.access(path.parent, os.W_OK):
        raise PgArmError(f"Cannot write {path}: its folder is missing or read-only.")
    return path


def require_format(path: Path, found: object, supported: int) -> None:
    if not isinstance(found, int) or found < 1:
        raise PgArmError(f"{path} has no valid format version, so pg_arm did not write it.")
    if found > supported:
        raise PgArmError(
            f"{path} has format version {found}, and this pg_arm reads up to {supported}. "
            "Upgrade pg_arm."
        )
