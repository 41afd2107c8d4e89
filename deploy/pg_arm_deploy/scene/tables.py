"""The TOML tables of a scene. A table's keys are the arguments of what makes its shape."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from pg_arm_deploy.base.checks import require, require_one_of
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.scene.goal_region import GoalRegion
from pg_arm_deploy.scene.shape import Shape

MAX_BYTES = 1_000_000
MAX_TABLES = 1000  # of one kind; far more than any policy takes
SECTIONS = ("shapes", "carried", "goal_regions")
KINDS = ("box", "cylinder", "sphere", "mesh")
CARRIED_NAME = "part"
Made = TypeVar("Made")
Table = Mapping[str, Any]


def read_toml(path: Path) -> dict[str, Any]:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise PgArmError(f"{path} is missing, or is not a scene of up to 1 MB.")
    try:
        table: dict[str, Any] = msgspec.toml.decode(path.read_text("utf-8-sig"))
    except (msgspec.DecodeError, ValueError, RecursionError, OSError) as error:
        raise PgArmError(f"{path} cannot be read as UTF-8 TOML: {error}.") from None
    if not table:
        raise PgArmError(f"{path} holds nothing. For a scene with no shape, write shapes = [].")
    return table


def scene_fields(table: Table, folder: Path) -> dict[str, Any]:
    """The arguments of `Scene`."""
    for key in table:
        if key not in SECTIONS:
            raise PgArmError(f"A scene has no '{key}'. Its tables are {', '.join(SECTIONS)}.")
    fields: dict[str, Any] = {
        "shapes": _by_name(table, "shapes", lambda keys: _shape(keys, folder)),
        "goal_regions": _by_name(table, "goal_regions", lambda keys: _made(GoalRegion.box, keys)),
    }
    if (carried := table.get("carried")) is not None:
        if not isinstance(carried, Mapping):
            raise PgArmError("The arm carries one part, so write it as one table: [carried].")
        try:
            fields["carried"] = _shape({"position": (0, 0, 0), **carried}, folder)
        except PgArmError as error:
            raise PgArmError(f"[carried]: {error}") from None
        fields["carried_name"] = carried.get("name", CARRIED_NAME)
    return fields


def _by_name(table: Table, section: str, make: Callable[[Table], Made]) -> dict[str, Made]:
    entries, made = table.get(section, ()), dict[str, Made]()
    if not isinstance(entries, list | tuple) or not all(isinstance(e, Mapping) for e in entries):
        raise PgArmError(f"Begin each of the {section} with [[{section}]], in double brackets.")
    require(len(entries) <= MAX_TABLES, f"The count of {section}", len(entries), "at most 1000")
    for number, keys in enumerate(entries, 1):
        name = keys.get("name")
        try:
            entry = make(keys)  # first, as it reports a misspelt `name` as such
            if not isinstance(name, str) or not name:
                raise PgArmError("It needs a name, in quotes.")
            if name in made:
                raise PgArmError("An earlier one has that name.")
            made[name] = entry
        except PgArmError as error:
            label = f"[[{section}]] {number}" + (f", {name!r}" if name else "")
            raise PgArmError(f"{label}: {error}") from None
    return made


def _shape(table: Table, folder: Path) -> Shape:
    if "kind" not in table:
        raise PgArmError(f"It needs a kind: {', '.join(KINDS)}.")
    require_one_of("kind", table["kind"], KINDS)
    keys = dict(table)
    if isinstance(keys.get("file"), str):
        keys["file"] = folder / Path(keys["file"].replace("\\", "/")).expanduser()
    shape: Shape = _made(getattr(Shape, table["kind"]), keys, "kind")
    return shape


def _made(make: Callable[..., Made], table: Table, *others: str) -> Made:
    """A file must give the position, as a shape that is left at the origin guards nothing."""
    parameters = inspect.signature(make).parameters
    known = ("name", *others, *parameters)
    for key in table:
        if key not in known:
            raise PgArmError(f"'{key}' is not one of its keys, which are {', '.join(known)}.")
    for key, parameter in parameters.items():
        if key not in table and (parameter.default is parameter.empty or key == "position"):
            raise PgArmError(f"It needs {key}.")
    return make(**{key: table[key] for key in parameters if key in table})
