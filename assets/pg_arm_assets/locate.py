"""Finding the meshes and packages that a description refers to, without ROS."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.xml_file import parse, read_bytes

LEVELS_ABOVE = 6
SEARCH_PATH_HINT = "Name the folder that holds it with --package-path."


@dataclass(frozen=True)
class Locator:
    """Looks beside and above a description, and in the folders that the user names."""

    file: Path
    search_path: Sequence[Path] = ()

    def package(self, name: str) -> Path | None:
        """The nearest folder whose package.xml declares `name`, or else that is called so."""
        for folder in self._folders():
            nested = ("package.xml", "*/package.xml", "*/*/package.xml", "*/*/*/package.xml")
            for pattern in nested if folder in self.search_path else nested[:2]:
                for manifest in sorted(folder.glob(pattern)):
                    if _declared_name(manifest) == name:
                        return manifest.parent
        return next((f / name for f in self._folders() if (f / name).is_dir()), None)

    def mesh(self, uri: str) -> Path | None:
        return next((path for path in self._guesses(uri) if path.is_file()), None)

    def _guesses(self, uri: str) -> Iterator[Path]:
        scheme, _, rest = uri.replace("\\", "/").rpartition("://")
        for spelling in dict.fromkeys((rest, unquote(rest))):
            parts = [part for part in spelling.split("/") if part]
            if scheme not in ("package", "model"):
                yield self.file.parent / spelling
            elif parts and (package := self.package(parts[0])):
                yield package.joinpath(*parts[1:])
            # The author's folders may have had other names: try ever shorter tails. A bare
            # file name is tried beside the description alone, lest it match another robot's.
            for start in range(len(parts) - 1):
                yield from (folder.joinpath(*parts[start:]) for folder in self._folders())
            yield self.file.parent.joinpath(*parts[-1:])

    def _folders(self) -> list[Path]:
        return [*self.search_path, *islice(self.file.absolute().parents, LEVELS_ABOVE)]


def _declared_name(manifest: Path) -> str | None:
    try:
        data = read_bytes(manifest)
        parse(data, str(manifest))
    except (DescriptionError, OSError):
        return None  # Somebody else's broken package is no reason to stop looking.
    found = re.search(rb"<name>\s*([\w.-]+)\s*</name>", data)
    return found[1].decode() if found else None
