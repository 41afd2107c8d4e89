"""XML elements that know where they stand in their file, and read their own attributes."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

from pg_arm_assets.errors import DescriptionError

MAX_FILE_BYTES = 16_000_000
MAX_ELEMENTS = 200_000
MAX_DEPTH = 100
MAX_MAGNITUDE = 1e30


@dataclass
class Element:
    tag: str
    attributes: dict[str, str]
    place: str
    parent: "Element | None" = field(repr=False)
    children: list["Element"] = field(default_factory=list, repr=False)

    def all(self, tag: str) -> list["Element"]:
        return [child for child in self.children if child.tag == tag]

    def optional(self, tag: str) -> "Element":
        """The child `tag`; an empty one if there is none, so that defaults apply."""
        found = self.all(tag)
        if any(other.attributes != found[0].attributes for other in found[1:]):
            raise found[1].error(f"contradicts an earlier <{tag}>")
        return found[0] if found else Element(tag, {}, self.place, self)

    def required(self, tag: str) -> "Element":
        if not self.all(tag):
            raise self.error(f"has no <{tag}>")
        return self.optional(tag)

    def text(self, attribute: str) -> str:
        value = self.attributes.get(attribute, "").strip()
        if not value:
            raise self.error(f"has no '{attribute}'")
        return value

    def numbers(self, attribute: str, count: int, default: str | None = None) -> list[float]:
        text = self.attributes.get(attribute, "").strip() or default or self.text(attribute)
        try:
            values = [float(word) for word in text.split()]
        except ValueError:
            hint = "; use decimal points, and spaces between numbers" if "," in text else ""
            raise self.error(f'has {attribute}="{text}", which is not numeric{hint}') from None
        if len(values) != count:
            raise self.error(f'has {attribute}="{text}", but needs {count} number(s)')
        if not all(math.isfinite(value) and abs(value) < MAX_MAGNITUDE for value in values):
            raise self.error(f'has {attribute}="{text}", which is not finite')
        return values

    def number(self, attribute: str, default: str | None = None) -> float:
        return self.numbers(attribute, 1, default)[0]

    def error(self, cause: str) -> DescriptionError:
        return DescriptionError(f"{self.place}: {self._title()} {cause}.")

    def _title(self) -> str:
        if "name" in self.attributes and self.tag in ("link", "joint"):
            return f"{self.tag} '{self.attributes['name']}'"
        if self.parent is None or self.parent.parent is None:
            return f"<{self.tag}>"
        return f"<{self.tag}> of {self.parent._title()}"


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    if not path.is_file():
        raise DescriptionError(
            f"{path} is {'a folder, not a file' if path.is_dir() else 'missing'}."
        )
    if path.stat().st_size > limit:
        raise DescriptionError(f"{path} is larger than the limit of {limit // 10**6} MB.")
    data = path.read_bytes()
    if not data.strip():
        raise DescriptionError(f"{path} is empty.")
    if data.startswith(b"version https://git-lfs"):
        raise DescriptionError(f"{path} is a Git LFS pointer. Fetch the file with `git lfs pull`.")
    return data


def parse(data: bytes, source: str) -> list[Element]:
    """Every element of a document, the root first. `source` names it in errors."""
    parser = expat.ParserCreate()
    # Pasting often leaves blank lines above the XML declaration.
    body = data.lstrip()
    lines_above = data.count(b"\n", 0, len(data) - len(body))
    elements: list[Element] = []
    open_elements: list[Element] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(elements) >= MAX_ELEMENTS or len(open_elements) >= MAX_DEPTH:
            raise DescriptionError(
                f"{source} is past the limit of {MAX_ELEMENTS:,} elements, {MAX_DEPTH} deep."
            )
        parent = open_elements[-1] if open_elements else None
        place = f"{source}, line {lines_above + parser.CurrentLineNumber}"
        element = Element(tag, attributes, place, parent)
        if parent:
            parent.children.append(element)
        elements.append(element)
        open_elements.append(element)

    def refuse_entity(name: str, *_: object) -> None:
        raise DescriptionError(f"{source} declares the XML entity '{name}'; entities are refused.")

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_elements.pop()
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(body, True)
    except DescriptionError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise DescriptionError(f"{source} is not complete, well-formed XML: {error}.") from None
    return elements
