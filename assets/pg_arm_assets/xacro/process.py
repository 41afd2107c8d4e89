"""The process that expands a xacro file: a request on its input, the URDF on its output."""

import contextlib
import json
import os
import sys
from pathlib import Path
from typing import Any
from xml.dom import expatbuilder, minidom

import xacro
from xacro import substitution_args

from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.urdf.locate import SEARCH_PATH_HINT, Locator
from pg_arm_assets.urdf.xml import MAX_FILE_BYTES, parse, read_bytes
from pg_arm_assets.xacro.expand import MAX_MEMORY
from pg_arm_assets.xacro.sandbox import confine, evaluate


class Arguments(dict[str, str]):
    """Notes which names the file asks for, so that a misspelt one is not silently ignored."""

    def __init__(self, given: dict[str, str]) -> None:
        super().__init__(given)
        self.asked: dict[str, None] = {}

    def __contains__(self, name: object) -> bool:
        self.asked[str(name)] = None
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.asked[name] = None
        return super().__getitem__(name)


def adapt_library(
    locator: Locator, arguments: Arguments, set_variables: list[str], documents: set[str]
) -> None:
    """Replace the parts of xacro that need ROS, or that trust the file.

    A file of any name is among the `documents` while it is included, as it must then be XML.
    """

    def find(package: str) -> str:
        if folder := locator.package(package):
            return str(folder)
        raise DescriptionError(f"the package '{package}' was not found. {SEARCH_PATH_HINT}")

    def variable(name: str, default: str | None = None) -> str:
        if name in arguments:
            return arguments[name]
        if default is None or name in set_variables:
            raise DescriptionError(
                f"it reads the environment variable {name}, and those are hidden from it. "
                f"Give the value with --xacro-args {name}:=VALUE."
            )
        return default

    def optional_variable(name: str, default: str = "") -> str:
        return variable(name, default)

    def read_document(_: None, filename: str) -> minidom.Document:
        if not Path(filename).exists():  # An optional include looks for this kind of error.
            raise xacro.XacroException(f"{filename} is missing", exc=FileNotFoundError())
        documents.add(str(Path(filename)))
        try:
            data = read_bytes(Path(filename))
        finally:
            documents.clear()
        parse(data, filename)
        document: minidom.Document = expatbuilder.parseString(data.lstrip(), namespaces=False)
        return document

    commands = {"find": find, "env": variable, "optenv": optional_variable}
    vars(substitution_args).update({f"_eval_{name}": call for name, call in commands.items()})
    substitution_args._eval_dict.update(commands)
    substitution_args.eval = evaluate
    xacro.safe_eval, xacro.parse = evaluate, read_document
    del xacro._global_symbols["python"]["vars"]


def expanded(request: dict[str, Any]) -> bytes:
    file, arguments = Path(request["file"]), Arguments(request["arguments"])
    locator = Locator(file, [Path(folder) for folder in request["search_path"]])
    documents: set[str] = set()
    adapt_library(locator, arguments, request["set_variables"], documents)
    with (
        Path(os.devnull).open("w") as nowhere,
        contextlib.redirect_stdout(nowhere),
        contextlib.redirect_stderr(nowhere),
    ):
        parse(read_bytes(file), str(file))  # This imports its codec, which soon nothing may.
        confine(documents)
        document = xacro.process_file(str(file), mappings=arguments)
    for name in request["arguments"].keys() - arguments.asked:
        known = ", ".join(arguments.asked) or "none"
        raise DescriptionError(f"it has no argument '{name}'. Its arguments: {known}.")
    urdf: bytes = document.documentElement.toprettyxml(encoding="utf-8")
    if len(urdf) > MAX_FILE_BYTES:
        raise MemoryError
    return urdf


def explained(error: BaseException) -> str:
    """The innermost cause, which xacro wraps once for each level of expression."""
    cause = error
    while isinstance(inner := getattr(cause, "exc", None), BaseException):
        cause = inner
    if isinstance(cause, substitution_args.ArgException):
        return f"the argument '{cause}' is missing. Give it with --xacro-args {cause}:=VALUE."
    if isinstance(cause, RecursionError):
        return "its includes or macros nest without end."
    if isinstance(cause, MemoryError):
        return f"it grows past the limits of {MAX_MEMORY // 10**6} MB of memory or its output size."
    return " ".join(str(cause if isinstance(cause, DescriptionError) else error).split())


def main() -> None:
    request = json.load(sys.stdin)
    try:
        sys.stdout.buffer.write(expanded(request))
    except Exception as error:  # An expression can raise anything.
        inner = [name for name in xacro.filestack or () if name and name != request["file"]]
        place = f" (in {inner[-1]})" if inner and Path(inner[-1]).exists() else ""
        sys.exit(f"Cannot expand {request['file']}{place}: {explained(error)}")


if __name__ == "__main__":
    main()
