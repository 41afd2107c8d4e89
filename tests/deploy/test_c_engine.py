"""The C engine, its cache, and the generated files, on the small policy of format 1."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest

from drivers import RELEASED
from pg_arm_deploy import Controller, PgArmError, PolicyFile
from pg_arm_deploy.c import build
from pg_arm_deploy.c.sources import export_c

POLICY, GOAL = RELEASED / "finished/policy.onnx", (-0.1, -0.1, 0.3)
EXAMPLE = Path(__file__).parents[2] / "examples/main.c"


@pytest.fixture(scope="module")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def _own_cache(shared_cache, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(shared_cache))
    monkeypatch.setenv("PG_ARM_CFLAGS", "-O0")


def test_a_batch_of_format_1_reaches_as_with_onnxruntime(released):
    compiled, rng = Controller(POLICY, engine="c"), np.random.default_rng(0)
    position, goals, gaps = np.tile(released.home, (8, 1)), rng.normal(GOAL, 0.02, (8, 3)), []
    for tick in range(90):
        released.state = compiled.state
        wanted, position = released.step(position, goals), compiled.step(position, goals)
        gaps.append(np.abs(position - wanted).max(axis=1))
        if tick == 10:
            np.testing.assert_allclose(
                compiled.braking_path()[0], released.braking_path()[0], 0, 1e-3
            )
    assert np.quantile(gaps, 0.75) < 1e-5 and compiled.signals.error.max() < 1e-3


def test_threads_can_share_an_engine():
    engine, rng = PolicyFile(POLICY).engine("c"), np.random.default_rng(0)
    sizes = {"joint_position": 4, "goal_position": 3, "state": 96}
    feeds = [
        {n: rng.random((200, s), "f") * (n != "state") for n, s in sizes.items()} for _ in "ab"
    ]

    def run(feed):
        return engine.run(["next_state"], feed)

    with ThreadPoolExecutor(2) as pool:
        np.testing.assert_array_equal(list(pool.map(run, 4 * feeds)), 4 * list(map(run, feeds)))


@pytest.mark.parametrize("state", [np.zeros((1, 5), "f"), np.zeros((1, 48))])
def test_a_state_of_another_size_or_type_is_refused(state):
    controller = Controller(POLICY, engine="c")
    controller.state = state
    with pytest.raises(PgArmError, match="state needs 1 × 96 float32"):
        controller.step(controller.home, GOAL)


def test_the_cache_knows_file_generator_compiler_flags_and_cpu(monkeypatch, tmp_path):
    """A script stands in for the compiler, and lists as macros what the variable CPU says."""
    script = tmp_path / "fake-cc"
    script.write_text('#!/bin/sh\necho "#define $CPU"\n')
    script.chmod(0o755)
    monkeypatch.setenv("CC", str(script))
    generated, file = [], PolicyFile(POLICY)
    monkeypatch.setattr("pg_arm_deploy.c.sources.engine_source", generated.append)
    changes = [
        lambda: None,
        lambda: monkeypatch.setenv("CPU", "__AVX2__"),
        lambda: monkeypatch.setenv("CC", shutil.copy(script, "./other-cc")),
        lambda: monkeypatch.setenv("PG_ARM_CFLAGS", "-O1"),
        lambda: monkeypatch.setattr(build, "_generator_digest", lambda: "newer"),
        lambda: monkeypatch.setattr(file, "digest", "another"),
    ]
    for count, change in enumerate(changes, 1):
        change()
        assert build.compiled(file) == build.compiled(file) and len(generated) == count


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("CC", "no-such-cc", "needs a C compiler, and there is no 'no-such-cc'"),
        ("PG_ARM_CFLAGS", "-ffast-math", "Compile without -ffast-math"),
        ("XDG_CACHE_HOME", os.devnull, "Cannot make"),
    ],
)
def test_what_stops_the_build_is_named(variable, value, cause, monkeypatch, shared_cache, cli):
    monkeypatch.setenv(variable, value)
    status, _, errors = cli("run", POLICY, "--engine", "c")
    assert status == 1 and cause in errors and "Traceback" not in errors
    assert not list(shared_cache.rglob(".draft*"))


def test_a_cache_that_others_can_write_is_not_used(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "pg_arm/c").mkdir(parents=True)
    (tmp_path / "pg_arm/c").chmod(0o777)
    with pytest.raises(PgArmError, match="Others can write"):
        Controller(POLICY, engine="c")


def test_an_unknown_engine_is_answered_with_the_known_ones():
    with pytest.raises(PgArmError, match="onnxruntime or c"):
        Controller(POLICY, engine="C++")


def test_the_example_reaches_and_odd_names_stay_text(cli):
    names, model = ['a"};//', "b*/??/\\", "Gelenk-ä%n$x", "7\t1"], onnx.load(POLICY)
    about = PolicyFile(POLICY).metadata | {"joint_names": names, "task": "*/ odd"}
    onnx.helper.set_model_props(model, {"pg_arm": json.dumps(about)})
    for node in model.graph.node:
        node.name += "*/ odd"
        for tensors in (node.input, node.output):
            tensors[:] = [name + "*/ odd" * ("/" in name) for name in tensors]
    onnx.save(model, "names.onnx")
    assert cli("export", "names.onnx", "--format", "c", "--out", "c/new")[0] == 0
    assert not any("odd" in path.read_text() for path in Path("c/new").iterdir())
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    subprocess.run(["cc", *strict, "-Ic/new", EXAMPLE, "c/new/policy.c", "-lm"], check=True)

    def reach(*goal):
        return subprocess.run(["./a.out", *map(str, goal)], capture_output=True, text=True)

    done = reach(*GOAL)
    assert done.returncode == 0 and done.stdout.splitlines()[0] == " ".join(names)
    assert [reach(*goal).returncode for goal in [(5, 0, 1), ("nan", 0, 1), (1, 2)]] == [3, 1, 1]


@pytest.mark.parametrize(
    "damage", [{"tolerance": "1; odd"}, {"joint_names": ["a"]}, {"joint_names": [1, 2, 3, 4]}]
)
def test_damaged_metadata_does_not_become_c(damage):
    file = PolicyFile(POLICY)
    file.metadata |= damage
    with pytest.raises(PgArmError, match="damaged metadata"):
        export_c(file, "generated")
    assert not Path("generated").exists()


def test_export_keeps_the_users_own_files(cli):
    Path("policy.c").write_text("int mine;")
    for flags, cause in [((), "needs --out"), (("--out", "."), "holds something else")]:
        status, _, errors = cli("export", POLICY, "--format", "c", *flags)
        assert status == 1 and cause in errors
    assert Path("policy.c").read_text() == "int mine;" and not Path("policy.h").exists()
    first = (export_c(POLICY, ".", overwrite=True) / "policy.c").read_text()
    assert (export_c(POLICY, ".") / "policy.c").read_text() == first
