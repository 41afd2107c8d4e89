"""An exported file, opened in onnxruntime."""

import json
import re
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any, Protocol

import onnxruntime

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.files import require_format

FORMAT_VERSION = 2
METADATA_KEY = "pg_arm"
POLICY_NAME = "policy.onnx"
ENGINES = ("onnxruntime", "c")
MAX_BYTES = 500_000_000
# A tensor names another file as its weights under this protobuf key, after the key's length.
# onnxruntime reads that file even for a model that it is given as bytes.
EXTERNAL_DATA = re.compile(rb"[\x08\x00]location")


class Engine(Protocol):
    def run(self, outputs: Sequence[str], feed: Mapping[str, Array], /) -> list[Array]: ...


class PolicyFile:
    """`policy` is an .onnx file, or a run's folder that holds one.

    Attributes:
        metadata: What the file says of itself.
        content: Its bytes, as they were checked.
        digest: Their SHA-256.
        attachments: Every metadata entry as text, by key.
    """

    def __init__(self, policy: str | Path) -> None:
        path = Path(policy).expanduser()
        self.path = path / POLICY_NAME if path.is_dir() else path
        if not self.path.is_file():
            hint = f" If it is a run, `pg-arm export {path}` writes it." if path.is_dir() else ""
            raise PgArmError(f"{self.path} is missing.{hint}")
        if self.path.stat().st_size > MAX_BYTES:
            raise PgArmError(f"{self.path} is over {MAX_BYTES // 10**6} MB, so it is no policy.")
        self.content = model = self.path.read_bytes()
        if EXTERNAL_DATA.search(model):
            raise PgArmError(f"{self.path} refers to other files, and a policy stands alone.")
        self.session, self.digest = _open_session(model, self.path), sha256(model).hexdigest()
        self.attachments: dict[str, str] = self.session.get_modelmeta().custom_metadata_map
        try:
            self.metadata: dict[str, Any] = dict(json.loads(self.attachments[METADATA_KEY]))
        except (KeyError, TypeError, ValueError):
            raise PgArmError(f"{self.path} is an ONNX file, but not one of pg_arm's.") from None
        require_format(self.path, self.metadata.get("format_version"), FORMAT_VERSION)

    def input_shapes(self) -> dict[str, tuple[int, ...]]:
        """Of every input, optional or not, without the batch axis. The state comes last."""
        tensors = [*self.session.get_inputs(), *self.session.get_overridable_initializers()]
        tensors.sort(key=lambda each: (each.name != "joint_position", each.name == "state"))
        return {tensor.name: tuple(tensor.shape[1:]) for tensor in tensors}

    def engine(self, name: str) -> Engine:
        """What runs the graph: `onnxruntime`, or `c`, which compiles an arm's file at first use."""
        require(name in ENGINES, "engine", name, " or ".join(ENGINES))
        if name == "c":
            from pg_arm_deploy.c.engine import CEngine

            return CEngine(self)
        return self.session


def _open_session(model: bytes, path: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # More would spin on other cores, and gain nothing.
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base.
        raise PgArmError(f"{path} is truncated, damaged or not an ONNX file.") from error
