"""Settings to and from TOML."""

import dataclasses
import os
import tomllib
import typing
from pathlib import Path
from typing import Any

import msgspec

from pg_arm.extensions import renamed
from pg_arm.settings import TrainSettings
from pg_arm_assets.errors import DescriptionError
from pg_arm_deploy.base.checks import require_one_of
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.files import require_format

FORMAT_VERSION = 2
MAX_BYTES = 1_000_000
SCENE_NAME = "scene.toml"  # a run's own copy, whose name stands for a `Scene` that had no file


def load_settings(path: str | Path, base: TrainSettings | None = None) -> TrainSettings:
    """`base`, or the defaults, with what the TOML file at `path` sets."""
    path = Path(path).expanduser()
    table = read_toml(path)
    require_format(path, table.pop("format_version", FORMAT_VERSION), FORMAT_VERSION)
    try:
        base, changes = base or TrainSettings(), _named_as_fields(table, TrainSettings, "")
        settings = msgspec.convert(_merged(as_table(base), changes), TrainSettings)
        return settings if "scene" in changes else dataclasses.replace(settings, scene=base.scene)
    except (msgspec.ValidationError, PgArmError, DescriptionError) as error:
        raise PgArmError(f"{path}: {str(error).replace('$.', '')}") from None


def read_toml(path: Path) -> dict[str, Any]:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise PgArmError(f"{path} is missing, or is not a settings file of up to 1 MB.")
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise PgArmError(f"{path} is not valid UTF-8 TOML: {error}.") from None
    if not table:
        raise PgArmError(f"{path} sets nothing.")
    return table


def settings_toml(settings: TrainSettings) -> bytes:
    return msgspec.toml.encode({"format_version": FORMAT_VERSION} | as_table(settings))


def flattened(table: dict[str, Any], section: str = "") -> dict[str, Any]:
    """Each value by its dotted name."""
    flat: dict[str, Any] = {}
    for name, value in table.items():
        is_section = isinstance(value, dict)
        flat |= flattened(value, f"{section}{name}.") if is_section else {section + name: value}
    return flat


def as_table(settings: TrainSettings) -> dict[str, Any]:
    """Nested dictionaries without the unset values, as TOML has no null."""

    def pruned(table: dict[str, Any]) -> dict[str, Any]:
        kept = {name: value for name, value in table.items() if value is not None}
        return {name: pruned(v) if isinstance(v, dict) else v for name, v in kept.items()}

    def plain(value: Any) -> Any:
        return os.fspath(value) if isinstance(value, os.PathLike) else value.tolist()

    if dataclasses.is_dataclass(settings.scene):
        settings = dataclasses.replace(settings, scene=SCENE_NAME)
    return pruned(msgspec.json.decode(msgspec.json.encode(renamed(settings), enc_hook=plain)))


def _named_as_fields(value: Any, annotation: Any, section: str) -> Any:
    """`value` with keys spelled as flags are (tool-link) respelled, and unknown ones refused."""
    options = (annotation, *typing.get_args(annotation))
    kind = next(filter(dataclasses.is_dataclass, options), None)
    if kind and isinstance(value, list):
        return [_named_as_fields(item, kind, section) for item in value]
    if not kind or not isinstance(value, dict):
        return value
    fields, table = typing.get_type_hints(kind), {}
    for key, item in value.items():
        name = key.replace("-", "_")
        if name not in fields or name in table:
            problem = "is set twice" if name in table else "is not a setting"
            raise PgArmError(f"'{section}{key}' {problem}. Settings there: {', '.join(fields)}.")
        if typing.get_origin(fields[name]) is typing.Literal:
            require_one_of(f"{section}{name}", item, typing.get_args(fields[name]))
        table[name] = _named_as_fields(item, fields[name], f"{section}{name}.")
    return table


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    both = {name for name in base.keys() & changes if isinstance(base[name], dict)}
    nested = {n: _merged(base[n], changes[n]) for n in both if isinstance(changes[n], dict)}
    return base | changes | nested
