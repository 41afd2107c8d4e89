"""Compiling generated C for this computer, once."""

import contextlib
import ctypes
import fcntl
import os
import shlex
import shutil
import stat
import subprocess
from collections.abc import Callable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.files import replacing
from pg_arm_deploy.c import require_extra
from pg_arm_deploy.policy_file import PolicyFile

TUNING = "-O2 -ftree-vectorize -march=native"
# None of these changes a result: they let loops with square roots and choices be vectorised.
FLAGS = ("-std=c99", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fPIC")
# An array's memory as a pointer, which this gives sooner than `array.ctypes` does.
pointer_to: Callable[[Any], object] = (ctypes.c_char * 0).from_buffer


def compiled(file: PolicyFile) -> Path:
    """The shared library of `file`."""

    def source() -> str:
        from pg_arm_deploy.c.sources import engine_source

        return engine_source(file)

    return built(file.digest, source)


def compiler() -> list[str]:
    return shlex.split(os.environ.get("CC") or "cc") or ["cc"]


def built(digest: str, source: Callable[[], str]) -> Path:
    """The shared library of the `source` that `digest` stands for, from the user's cache if it is
    there. Of several processes that want the same one, one compiles it, and the others wait."""
    require_extra()
    if not shutil.which(compiler()[0]):
        raise PgArmError(
            f"The C engine needs a C compiler, and there is no '{shlex.join(compiler())}'. "
            "Install gcc or clang, or name one in the variable CC."
        )
    tuning = shlex.split(os.environ.get("PG_ARM_CFLAGS", TUNING))
    command = (*compiler(), *FLAGS, *tuning, "-xc", "-")
    # The predefined macros give the compiler's version, and every feature of the CPU that it uses.
    macros = sorted(_compile([*command, "-dM", "-E"], "").splitlines())
    key = sha256(repr((digest, _generator_digest(), command, macros)).encode()).hexdigest()
    library = _cache_folder() / f"{key}.so"
    if not library.is_file():
        with _turn(library.with_suffix(".lock")):
            if not library.is_file():
                text = source()
                with replacing(library) as draft:
                    _compile([*command, "-shared", "-o", str(draft), "-lm"], text)
    return library


def loaded(library: Path) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(library))
    except OSError as error:
        raise PgArmError(f"Cannot load {error}. Delete it to have it compiled again.") from None


@contextlib.contextmanager
def _turn(lock: Path) -> Iterator[None]:
    """It only saves work, so a folder that cannot be locked does without."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            fcntl.flock(stack.enter_context(lock.open("w")), fcntl.LOCK_EX)
            stack.callback(lock.unlink, missing_ok=True)
        yield


def _compile(command: list[str], source: str) -> str:
    done = subprocess.run(command, input=source, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise PgArmError(f"The C compiler '{command[0]}' failed: {done.stderr.strip()[:600]}")
    return done.stdout


def _generator_digest() -> str:
    package = Path(__file__).parents[1]
    paths = sorted(path for name in ("c", "graph") for path in (package / name).glob("*.*"))
    return sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def _cache_folder() -> Path:
    """Whoever can write here can run code in this process, so only the user may."""
    from platformdirs import user_cache_path

    folder = user_cache_path("pg_arm") / "c"
    try:
        for each in (folder.parent, folder):
            each.mkdir(mode=0o700, parents=True, exist_ok=True)
            found = each.stat()
            if found.st_uid != os.getuid() or found.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
                raise PgArmError(
                    f"Others can write to {each}, so no compiled code is loaded from it. "
                    "Make it yours alone, or set XDG_CACHE_HOME to another folder."
                )
    except OSError as error:
        raise PgArmError(
            f"Cannot make {folder}: {error.strerror}. Set XDG_CACHE_HOME to another folder."
        ) from None
    return folder
