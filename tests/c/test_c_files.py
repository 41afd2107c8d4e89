"""The generated files, built as a user would: for this computer, and for ARM under qemu."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
import pytest

import pg_arm
from pg_arm.evaluation.episodes import breaks_limits
from pg_arm_deploy import Controller

EXAMPLE = Path(__file__).parents[2] / "examples/main.c"
STRICT = ("-O2", "-Wall", "-Wextra", "-pedantic", "-Werror")
# With fused multiply-adds, which round otherwise than the engine does.
ARM = ("arm-linux-gnueabihf-gcc", *STRICT, "-mfpu=neon-vfpv4", "-ffp-contract=fast", "-static")
OK, BAD_READING, BAD_START, BAD_GOAL = range(4)


def output_of(*command):
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True
    ).stdout


@pytest.fixture(scope="module")
def generated(trained_for, tmp_path_factory):
    """The policy for `pose` as C, and compiled to policy.o."""
    folder = pg_arm.export(trained_for("pose"), tmp_path_factory.mktemp("c"), format="c")
    flags = ("-std=c99", *STRICT, "-fPIC", "-fstack-usage", "-c")
    output_of("cc", *flags, folder / "policy.c", "-o", folder / "policy.o")
    return folder


def on_arm(folder, controller, *goal):
    """The example's exit status and its targets, which must keep the limits."""
    output_of(*ARM, f"-I{folder}", EXAMPLE, folder / "policy.c", "-lm", "-o", "reach")
    done = subprocess.run(["qemu-arm", "reach", *map(str, goal)], capture_output=True, text=True)
    names, *rows = done.stdout.splitlines()
    targets, start = np.loadtxt(rows, np.float32)[:, None], np.float32([controller.home])
    assert names.split() == controller.joint_names
    assert not breaks_limits(start, targets, controller.limits, controller.control_hz).any()
    jerk = np.diff(np.concatenate([3 * [start], targets], dtype=float), 3, axis=0)
    assert np.all(np.abs(jerk) * controller.control_hz**3 <= controller.jerk_limit)
    return done.returncode, targets[:, 0]


def test_the_example_reaches_a_pose_on_arm(generated, trained_for):
    controller = Controller(trained_for("pose"))
    position, orientation = controller.forward_kinematics(controller.home + 0.3)
    status, targets = on_arm(generated, controller, *position, *orientation)
    assert status == 0
    assert np.linalg.norm(controller.forward_kinematics(targets[-1])[0] - position) < 1e-3
    reading = controller.home
    for target in targets[:5]:
        reading = controller.step(reading, position, orientation)
        np.testing.assert_allclose(target, reading, atol=1e-3)


@pytest.mark.parametrize("hostile", [1e30, np.nan], indirect=True)
def test_no_weights_break_a_limit_on_arm(hostile):
    folder = pg_arm.export(hostile, "generated", format="c")
    assert on_arm(folder, Controller(hostile), 0.2, 0.1, 0.2)[0] in (0, 3)


def test_it_needs_no_heap_little_stack_and_no_variables_of_its_own(generated):
    symbols = [line.split()[-2:] for line in output_of("nm", generated / "policy.o").splitlines()]
    libm = output_of("nm", "-D", output_of("cc", "-print-file-name=libm.so.6").strip())
    called = {name for kind, name in symbols if kind == "U" and f" {name}@" not in libm}
    assert called <= {"memcpy", "memmove", "memset", "_GLOBAL_OFFSET_TABLE_", "__stack_chk_fail"}
    # The names are pointers, which only the loader writes.
    assert [name for kind, name in symbols if kind in "bBdDC"] == ["pg_arm_joint_names"]
    frames = [line.split("\t") for line in (generated / "policy.su").read_text().splitlines()]
    assert sum(sorted(int(size) for _, size, _ in frames)[-3:]) < 4096


def test_a_cpp_program_links_to_it(generated):
    Path("main.cpp").write_text(
        '#include "policy.h"\nint main() { static pg_arm_controller c; pg_arm_reset(&c); }'
    )
    output_of("c++", *STRICT, f"-I{generated}", "main.cpp", generated / "policy.o")
    output_of("./a.out")


def test_the_step_refuses_bad_input_and_then_changes_nothing(generated, trained_for):
    output_of("cc", "-shared", generated / "policy.o", "-lm", "-o", "policy.so")
    library, controller = ctypes.CDLL("./policy.so"), Controller(trained_for("pose"))
    memory, target = np.zeros(10**6, "f"), np.zeros(4, "f")
    home, goal, upright = controller.home, (0.1, 0.1, 0.3), (0, 0, 0, 1)

    def step(*inputs):
        given = np.float32([*np.concatenate(inputs), *100 * [0]])
        return library.pg_arm_step(memory.ctypes, given.ctypes, target.ctypes)

    assert step(home * np.nan, goal, upright) == BAD_READING
    assert step(controller.limits.upper + 0.01, goal, upright) == BAD_START
    assert step(home, (101, 0, 0), upright) == step(home, goal, (0, 0, 0, 0)) == BAD_GOAL
    assert not memory.any() and not target.any()
    assert step(home, goal, upright) == OK
    np.testing.assert_allclose(target, controller.step(home, goal, upright), atol=1e-4)
    assert step(controller.limits.upper + 0.01, goal, upright) == OK
    upper = (ctypes.c_double * 4).in_dll(library, "pg_arm_upper")
    assert list(upper) == controller.limits.upper.tolist()
