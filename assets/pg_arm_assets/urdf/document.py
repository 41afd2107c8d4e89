"""Opening a URDF or an SRDF, which may be written in xacro."""

from collections.abc import Sequence

from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.urdf.locate import Locator
from pg_arm_assets.urdf.xml import Element, parse, read_bytes
from pg_arm_assets.xacro.expand import expand, is_xacro


def read_document(locator: Locator, xacro_args: Sequence[str]) -> Element:
    """The root element of the locator's file."""
    path = locator.file
    elements = parse(read_bytes(path), str(path))
    if is_xacro(elements):
        return parse(expand(locator, xacro_args), f"{path} (expanded)")[0]
    if xacro_args:
        raise DescriptionError(f"{path} uses no xacro, so it takes no xacro arguments.")
    return elements[0]
