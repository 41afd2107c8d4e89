"""Other drivers, their conformance check, the runtime's own command and its flight log."""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pg_arm
from drivers import GOAL, Recorder
from pg_arm_deploy import Controller, Reading, check_driver, read_flight_log
from pg_arm_deploy.cli.waypoints import read_waypoints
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
    assert status == 0 and "no ending" in output and "by at most 0." in output
    assert len(Image.open("log.png").getcolors(10**6)) > 100
    assert cli("play", trained.policy, "--log", log, "--video", "a.gif", "--seconds", 0.2)[0] == 0
    assert (
        "File exists" in cli("run", trained.policy, "--log", log)[2] and log.read_bytes() == whole
    )
    log.write_bytes(whole.replace(b'"format_version":1', b'"format_version":2'))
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
        (
            lambda q: q,
            lambda q: q + np.array([-1, 1, 0, 0]) * (q[0] - 0.726),
            "order of the joints",
        ),
        (lambda q: q, lambda q: q - np.array([2, 0, 0, 0]) * (q[0] - 0.726), "sign"),
    ],
)
def test_the_conformance_check_finds_what_is_wrong(trained, desk, clock, read, send, cause):
    class Wired(SimulatedDriver):
        def read(self):
            return Reading(read(super().read().position), time.monotonic())

        def send(self, target):
            super().send(send(target))

    *earlier, last = check_driver(Controller(trained.policy), Wired(desk), move=True)
    assert all(finding.passed for finding in earlier) and last.passed == (cause is None)
    assert (cause or "it follows") in last.detail


def test_the_conformance_check_sends_nothing_unless_told(trained, desk, clock):
    assert check_driver(Controller(trained.policy), driver := Recorder(desk))[-1].passed
    assert not driver.sent


def test_waypoints_as_people_save_them():
    for text in (
        "z;y;x;note\n0,3;0,2;0,1;a\n;;\n-1;0;0,1;",
        "0.1 0.2 0.3\n1e-1\t0 -1",
        '\ufeffx,y,z\r\n"0.1", 0.2,0.3 # a\r\n\r\n.1,0,-1\r\n',
    ):
        Path("a.csv").write_bytes(text.encode())
        assert [goal[0] for goal in read_waypoints("a.csv")] == [[0.1, 0.2, 0.3], [0.1, 0, -1]]
    for text in ("0,1 0,2 0,3", "#DIV/0!,1,2", "1 2", "1,,2,3"):
        Path("a.csv").write_text(text)
        with pytest.raises(ValueError, match=r"Line 1 of a\.csv"):
            read_waypoints("a.csv")
