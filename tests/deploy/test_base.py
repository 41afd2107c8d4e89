"""Files, names and pipes."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import pg_arm
import pg_arm_deploy
from drivers import RELEASED
from pg_arm_deploy import PgArmError, PolicyFile
from pg_arm_deploy.base.files import DRAFT_PREFIX, replacing, write_file
from pg_arm_deploy.base.plugins import load_named


def test_writing_follows_no_link():
    Path("mine").write_text("kept")
    for name in ("policy.onnx", DRAFT_PREFIX + "policy.onnx"):
        Path(name).symlink_to("mine")
    write_file(Path("policy.onnx"), b"new")
    assert (Path("mine").read_text(), Path("policy.onnx").read_text()) == ("kept", "new")


def test_two_writers_of_one_file_do_not_share_a_draft():
    with replacing(Path("a")) as draft:
        draft.write_text("first")
        write_file(Path("a"), b"second")
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"a": "first"}


@pytest.mark.parametrize("location", ["weights", "../weights", "{here}/weights"])
def test_a_policy_cannot_read_other_files(location):
    model = onnx.load(RELEASED / "finished" / "policy.onnx")
    tensor = max(model.graph.initializer, key=lambda each: np.prod(each.dims))
    for folder in (Path(), Path("..")):
        (folder / "weights").write_bytes(tensor.raw_data)
    onnx.external_data_helper.set_external_data(tensor, location.format(here=Path.cwd()))
    tensor.ClearField("raw_data")
    Path("policy.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(PgArmError, match="stands alone"):
        PolicyFile("policy.onnx")


def test_dir_lists_the_api():
    assert {"train", "run"} < set(dir(pg_arm)) and {"Loop", "Goal"} < set(dir(pg_arm_deploy))


def test_a_closed_pipe_ends_a_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "pg_arm", "log", RELEASED / "flight.jsonl"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_name_is_loaded_or_refused_with_its_cause():
    assert load_named("pathlib:Path", "task") is Path
    for name, cause in [("pathlib", "module:Class"), ("pathlib:Nope", "no attribute 'Nope'")]:
        with pytest.raises(PgArmError, match=cause):
            load_named(name, "task")
