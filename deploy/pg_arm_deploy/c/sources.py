"""The C files of a policy. Of the policy's own text, only escaped joint names get into them."""

import math
from collections.abc import Iterable
from importlib.resources import files
from itertools import accumulate
from pathlib import Path
from string import Template
from typing import NamedTuple

import onnx

from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.files import write_file
from pg_arm_deploy.c.formulas import Buffer, Formula, Shape, literal
from pg_arm_deploy.c.translate import translated
from pg_arm_deploy.controller import LIMIT_KEYS, Controller
from pg_arm_deploy.inputs import INPUTS, MAX_GOAL, MAX_READING, MIN_QUATERNION
from pg_arm_deploy.policy_file import PolicyFile
from pg_arm_deploy.signals import Cause, Signals

SIGNATURE = b"enerated by pg_arm"  # in the first line of each file


class Graph(NamedTuple):
    """The C function `graph`, and how many floats each of its arguments but `scratch` holds."""

    text: str
    parameters: str
    sizes: dict[str, int]
    scratch_size: int


def export_c(policy: str | Path | PolicyFile, out: str | Path, overwrite: bool = False) -> Path:
    """Write policy.h and policy.c into the folder `out`.

    Args:
        overwrite: Replace files of those names even if pg_arm did not generate them.
    """
    controller, folder = Controller(policy), Path(out).expanduser()
    paths = [folder / "policy.h", folder / "policy.c"]
    for path in paths:
        if not overwrite and path.exists() and SIGNATURE not in path.read_bytes()[:80]:
            raise PgArmError(f"{path} holds something else. Choose another --out, or --overwrite.")
    values = _template_values(controller)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise PgArmError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    for path in paths:
        write_file(path, from_template(path.name, **values).encode())
    return folder


def engine_source(file: PolicyFile) -> str:
    graph = _graph(file)
    arguments = ", ".join(f"{name} + row * {size}" for name, size in graph.sizes.items())
    return from_template("rows.c", arguments=arguments, **graph._asdict())


def _graph(file: PolicyFile) -> Graph:
    shapes = file.input_shapes()
    if unknown := set(shapes) - {"joint_position", "state", *INPUTS}:
        raise PgArmError(f"{file.path} has an input that pg_arm does not know: {min(unknown)!r}.")
    if not all(isinstance(size, int) for shape in shapes.values() for size in shape):
        raise PgArmError(f"{file.path} has an input of no fixed size.")
    results = {"joint_target": shapes["joint_position"], "next_state": shapes["state"]}
    sizes = {name: math.prod(shape) for name, shape in (shapes | results).items()}

    def rows(tensors: dict[str, Shape]) -> dict[str, Formula]:
        return {n: Formula.of(Buffer(sizes[n], argument=n), (1, *s)) for n, s in tensors.items()}

    try:
        code = translated(onnx.load_from_string(file.content), rows(shapes), rows(results))
    except (IndexError, KeyError, TypeError, ValueError) as error:
        raise PgArmError(f"{file.path} cannot be turned into C. {error}") from error
    parameters = ", ".join(f"{'const ' * (name in shapes)}float *{name}" for name in sizes)
    text = from_template("graph.c", parameters=parameters, **code._asdict())
    return Graph(text, parameters, sizes, code.scratch)


def _template_values(controller: Controller) -> dict[str, object]:
    file, names = controller.file, controller.joint_names
    are_names = len(names) == len(controller.home) and all(isinstance(n, str) for n in names)
    if not are_names or not isinstance(controller.tolerance, int | float):
        raise PgArmError(f"{file.path} has damaged metadata: joint_names or tolerance.")
    graph = _graph(file)
    *inputs, _ = file.input_shapes()  # The state comes last.
    limits = dict(zip(LIMIT_KEYS, vars(controller.limits).values(), strict=True))
    tables = {"home": controller.home, **limits, "jerk_limit": controller.jerk_limit}
    numbers = {
        f"const double pg_arm_{name}[PG_ARM_JOINTS]": ", ".join(map(_double, values))
        for name, values in tables.items()
        if values is not None
    }
    return {
        "digest": file.digest,
        "graph": graph.text,
        "joints": len(controller.home),
        "control_hz": controller.control_hz,
        "tolerance": _double(controller.tolerance),
        "joint_names": ", ".join(map(_string, names)),
        "table_declarations": "\n".join(f"extern {name};" for name in numbers),
        "table_definitions": "\n".join(f"{name} = {{{row}}};" for name, row in numbers.items()),
        "fields": "\n".join(f"  float {name}[{graph.sizes[name]}];" for name in inputs),
        "input_macros": "\n".join(f"#define PG_ARM_HAS_{name.upper()} 1" for name in inputs[1:]),
        "state_size": graph.sizes["state"],
        "scratch_size": graph.scratch_size,
        "columns": "\n".join(_columns(file)),
        "max_reading": literal(MAX_READING),
        "goal_checks": "\n".join(_goal_checks({name: graph.sizes[name] for name in inputs[1:]})),
        "arguments": ", ".join(f"inputs->{name}" for name in inputs),
    }


def _columns(file: PolicyFile) -> Iterable[str]:
    """Format 1 has no `state_layout`, and reports neither a cause nor the tool's pose."""
    signals = [f"signals.{name}" for name in Signals._fields]
    layout = file.metadata.get("state_layout") or dict.fromkeys(signals[:6], 1)
    starts = dict(zip(layout, accumulate(map(int, layout.values()), initial=0), strict=False))
    known = (name for name in (*signals, "tool_pose") if name in starts)
    yield _enum(f"PG_ARM_{name.split('.')[-1].upper()} = {starts[name]}" for name in known)
    if "signals.cause" in starts:
        yield "/* The values of state[PG_ARM_CAUSE]. */"
        yield _enum(f"PG_ARM_CAUSE_{cause.name} = {cause.value}" for cause in Cause)


def _enum(members: Iterable[str]) -> str:
    return "enum {\n  " + ",\n  ".join(members) + "\n};"


def _goal_checks(sizes: dict[str, int]) -> Iterable[str]:
    refusals = [f"!within(inputs->{n}, {size}, {literal(MAX_GOAL)})" for n, size in sizes.items()]
    if "goal_orientation" in sizes and "shapes" not in sizes:  # In a scene, zeros mean any.
        refusals.append(f"within(inputs->goal_orientation, 4, {literal(MIN_QUATERNION)})")
    return (f"  if ({refusal}) return PG_ARM_BAD_GOAL;" for refusal in refusals)


def _double(number: float) -> str:
    return repr(float(number)) if math.isfinite(number) else literal(number)


def _string(text: str) -> str:
    """A C string, in which all but letters, digits and underscores are octal escapes."""
    escaped = (
        chr(byte) if bytes([byte]).isalnum() or byte == ord("_") else f"\\{byte:03o}"
        for byte in text.encode(errors="replace")
    )
    return f'"{"".join(escaped)}"'


def from_template(name: str, **values: object) -> str:
    return Template((files(__package__) / f"{name}.in").read_text()).substitute(values)
