"""Finding the meshes and packages that a description refers to, without ROS."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.urdf.xml import parse, read_bytes

LEVELS_ABOVE = 6
MAX_TAILS = 12
SEARCH_PATH_HINT = "Name the folder that holds it with --package-path."


class Locator:
    """Looks beside and above a description, and in the folders that the user names.

    Attributes:
        packages: Each package that was looked for, and its folder if it was found.
    """

    def __init__(self, file: Path, search_path: Sequence[Path] = ()) -> None:
        self.file, self.search_path = file, search_path
        self.packages: dict[str, Path | None] = {}
        above = Path(os.path.normpath(file.absolute())).parents
        self._folders = [*search_path, *islice(above, LEVELS_ABOVE)]

    def package(self, name: str) -> Path | None:
        """The nearest folder whose package.xml declares `name`, or else that is called so."""
        if name not in self.packages:
            self.packages[name] = next(self._package_guesses(name), None)
        return self.packages[name]

    def mesh(self, uri: str) -> Path | None:
        # Unlike pathlib's, this check survives an author's folder that may not be entered.
        return next(filter(os.path.isfile, self._mesh_guesses(uri)), None)

    def _package_guesses(self, name: str) -> Iterator[Path]:
        for folder in self._folders:
            for depth in range(4 if folder in self.search_path else 2):
                manifests = sorted(glob.glob("*/" * depth + "package.xml", root_dir=folder))  # noqa: PTH207
                yield from (
                    (folder / m).parent for m in manifests if _declared_name(folder / m) == name
                )
        yield from filter(os.path.isdir, (folder / name for folder in self._folders))

    def _mesh_guesses(self, uri: str) -> Iterator[Path]:
        scheme, _, rest = uri.replace("\\", "/").rpartition("://")
        for spelling in dict.fromkeys((rest, unquote(rest))):
            parts = [part for part in spelling.split("/") if part]
            if scheme not in ("package", "model"):
                yield self.file.parent / spelling
            elif parts and (package := self.package(parts[0])):
                yield package.joinpath(*parts[1:])
                continue  # A mesh of the same name in another package would be another part.
            # The author's folders may have had other names: try ever shorter tails. A bare
            # file name is tried beside the description alone, lest it match another robot's.
            for start in range(len(parts) - 1)[-MAX_TAILS:]:
                yield from (folder.joinpath(*parts[start:]) for folder in self._folders)
            yield self.file.parent.joinpath(*parts[-1:])


def _declared_name(manifest: Path) -> str | None:
    try:
        data = read_bytes(manifest)
        parse(data, str(manifest))
    except (DescriptionError, OSError):
        return None  # Somebody else's broken package is no reason to stop looking.
    found = re.search(rb"<name>\s*([\w.-]+)\s*</name>", data)
    return found[1].decode() if found else None
