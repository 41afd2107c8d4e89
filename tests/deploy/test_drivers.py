"""Other drivers, their conformance check, the runtime's own command and its flight log."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pg_arm
from drivers import GOAL, OTHER_GOAL, ModelArm, Recorder
from pg_arm_deploy import (
    Controller,
    Goal,
    PgArmError,
    Reading,
    check_driver,
    read_flight_log,
    run_loop,
)
from pg_arm_deploy.drivers.loading import opened
from pg_arm_envs.sim.driver import SimulatedDriver

EXAMPLES = Path(__file__).parents[2] / "examples"
WITHOUT_THE_REST = (
    "import sys; from pg_arm_deploy.cli.main import main; status = main();"
    "heavy = {'torch', 'onnx', 'pybullet', 'gymnasium', 'scipy', 'pg_arm', 'pg_arm_assets'};"
    "sys.exit(status or ' '.join(heavy & set(sys.modules)) or 0)"
)


@pytest.fixture
def runtime(trained):
    """Starts the runtime's command, alone, on the loopback example's arm."""
    serving = [sys.executable, EXAMPLES / "loopback_arm.py", trained.policy]
    with subprocess.Popen(serving, stdout=subprocess.PIPE, text=True) as arm:
        port = ("--driver-args", f"port={arm.stdout.readline().strip()}")

        def start(command, *flags):
            words = [command, trained.policy, "--driver", "loopback_arm:Driver", *port, *flags]
            pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
            line = [sys.executable, "-c", WITHOUT_THE_REST, *map(str, words)]
            return subprocess.Popen(line, cwd=EXAMPLES, text=True, **pipes)

        yield start
        arm.kill()


def test_the_runtime_alone_follows_streamed_goals_over_a_socket(runtime):
    with runtime("run", "--stream", "--json", "--servo-hz", 100) as process:
        report = json.loads(process.communicate("-0.2 0.2 0.2\n-0.25, -0.1, 0.15\n", 60)[0])
    assert (process.returncode, report["status"]) == (0, "reached") and report["final_error_mm"] < 1


def test_a_flight_log_outlives_kill_9_and_replays_exactly(runtime, trained, tmp_path, cli):
    log = tmp_path / "flight.jsonl"
    with runtime("run", "--goal", *GOAL, "--seconds", 60, "--log", log) as process:
        while not log.exists() or log.read_bytes().count(b"\n") < 30:
            assert process.poll() is None
            time.sleep(0.05)
        process.kill()
    log.write_bytes(whole := log.read_bytes()[:-20])
    assert len(list(read_flight_log(log))) == whole.count(b"\n")
    status, output, _ = cli("log", log, "--replay", trained.policy, "--plot", "log.png")
    assert status == 0 and "no ending" in output and output.endswith("by at most 0.\n")
    assert len(Image.open("log.png").getcolors(10**6)) > 100
    assert cli("play", trained.policy, "--log", log, "--video", "a.gif", "--seconds", 0.1)[0] == 0
    assert (
        "File exists" in cli("run", trained.policy, "--log", log)[2] and log.read_bytes() == whole
    )
    log.write_bytes(whole.replace(b'"format_version":2', b'"format_version":3'))
    assert "Upgrade" in cli("log", log)[2]


def test_a_policy_carries_over_to_mujoco(trained, clock):
    report = pg_arm.run(trained.policy, GOAL, driver="mujoco")
    assert report.status == "reached"
    score = pg_arm.evaluate(trained.policy, 24, simulator="mujoco", span=0.8, tolerance_mm=2)
    assert score.success >= 0.85 and score.collided == 0


@pytest.mark.parametrize(
    ("read", "send", "cause"),
    [
        (lambda q: q, lambda q: q, None),
        (np.degrees, np.radians, "outside its limits"),
        (lambda q: q, lambda move: move[[1, 0, 2, 3]], "order of the joints"),
        (lambda q: q, lambda move: -move, "sign"),
    ],
)
def test_the_conformance_check_finds_what_is_wrong(trained, desk, clock, read, send, cause):
    class Wired(SimulatedDriver):
        def read(self):
            return Reading(read(super().read().position), time.monotonic())

        def send(self, target):
            super().send(desk.home + send(target - desk.home))

    *earlier, last = check_driver(Controller(trained.policy), Wired(desk), move=True)
    assert all(finding.passed for finding in earlier) and last.passed == (cause is None)
    assert (cause or "it follows") in last.detail


def test_the_conformance_check_allows_for_cheap_servos(controller, clock):
    arm = ModelArm(controller, play=np.radians(1.5), sag=0.003)
    arm.resolution = 2 * np.pi / 4096
    assert [finding.passed for finding in check_driver(controller, arm, move=True)] == 8 * [True]


def test_the_conformance_check_sends_nothing_unless_told(trained, desk, clock):
    assert check_driver(Controller(trained.policy), driver := Recorder(desk))[-1].passed
    assert not driver.sent


class Configured:
    def __init__(
        self, controller, port: int, signs: "tuple[float, ...] | None" = None, file: Path = Path()
    ):
        self.given = (controller, port, signs, file)


def test_a_drivers_arguments_are_converted_by_its_annotations(released, monkeypatch):
    monkeypatch.setitem(sys.modules, "mine", sys.modules[__name__])
    arguments = {"port": "80", "signs": "1,-1", "file": "a,b.json"}
    with opened("mine:Configured", released, arguments) as driver:
        assert driver.given == (released, 80, (1.0, -1.0), Path("a,b.json"))
    for arguments, cause in [
        ({"prot": "80"}, "no argument 'prot'. Its arguments are port, signs, file"),
        ({"port": "eighty"}, "port=eighty is not valid"),
        ({}, "needs --driver-args port="),
    ]:
        with pytest.raises(PgArmError, match=cause):
            pg_arm.run(released, GOAL, driver="mine:Configured", driver_args=arguments)


def test_a_driver_may_deliver_the_goals_and_hear_the_status(controller, clock):
    arm, heard = ModelArm(controller), []
    arm.goals, arm.report = lambda: iter([Goal(GOAL), Goal(OTHER_GOAL)]), heard.append
    report = run_loop(controller, arm)
    assert report.status == "reached" and len(heard) > report.ticks
    assert [status.state for status in (heard[0], heard[-2], heard[-1])] == [
        "moving", "reached", "stopped",
    ]  # fmt: skip
    controller.reset()
    controller.step(arm.position, OTHER_GOAL)
    assert controller.signals.error < 1e-3


def test_a_hang_up_brakes_and_closes_the_driver(released):
    Path("mine.py").write_text(
        "import os, signal, time\n"
        "class Arm:\n"
        "    def __init__(self, controller):\n"
        "        self.joint_names, self.sent = controller.joint_names, [controller.home]\n"
        "    def read(self): return Reading(self.sent[-1], time.monotonic())\n"
        "    def send(self, target):\n"
        "        self.sent.append(target)\n"
        "        if len(self.sent) > 8: os.kill(os.getpid(), signal.SIGHUP)\n"
        "    def close(self):\n"
        "        os.kill(os.getpid(), signal.SIGQUIT)\n"
        "        print('closed', abs(self.sent[-1] - self.sent[-2]).max())\n"
        "from pg_arm_deploy import Reading\n"
    )
    words = ["run", released.file.path, "--driver", "mine:Arm", "--goal", *OTHER_GOAL]
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_THE_REST, *map(str, words)],
        capture_output=True,
        text=True,
        preexec_fn=lambda: [
            signal.signal(n, signal.SIG_DFL) for n in (signal.SIGHUP, signal.SIGQUIT)
        ],
    )
    assert (done.returncode, done.stderr) == (130, "closed 0.0\n")
