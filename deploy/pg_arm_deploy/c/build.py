"""Compiling a policy for this computer, once."""

import os
import shlex
import shutil
import stat
import subprocess
from hashlib import sha256
from pathlib import Path

from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.files import replacing
from pg_arm_deploy.c import require_extra
from pg_arm_deploy.policy_file import PolicyFile

TUNING = "-O2 -ftree-vectorize -march=native"
# None of these changes a result: they let loops with square roots and choices be vectorised.
FLAGS = ("-std=c99", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fPIC")


def compiled(file: PolicyFile) -> Path:
    """The shared library of `file`, from the user's cache if it is there."""
    require_extra()
    compiler = shlex.split(os.environ.get("CC") or "cc")
    if not compiler or not shutil.which(compiler[0]):
        raise PgArmError(
            f"The C engine needs a C compiler, and there is no '{shlex.join(compiler)}'. "
            "Install gcc or clang, or name one in the variable CC."
        )
    command = [*compiler, *FLAGS, *shlex.split(os.environ.get("PG_ARM_CFLAGS", TUNING)), "-xc", "-"]
    # The predefined macros give the compiler's version, and every feature of the CPU that it uses.
    macros = sorted(_compile([*command, "-dM", "-E"], "").splitlines())
    key = sha256(repr((file.digest, _generator_digest(), command, macros)).encode()).hexdigest()
    library = _cache_folder() / f"{key}.so"
    if not library.is_file():
        from pg_arm_deploy.c.sources import engine_source

        source = engine_source(file)
        with replacing(library) as draft:
            _compile([*command, "-shared", "-o", str(draft), "-lm"], source)
    return library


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
