"""Flags, settings files and messages."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import pg_arm
from pg_arm import TrainSettings, Tuning
from pg_arm.cli.main import COMMANDS
from pg_arm.comparing import plots
from pg_arm.config import settings_toml
from pg_arm.evaluation.intervals import Estimate, wilson_interval
from pg_arm_assets.cell import Box, Cell
from pg_arm_deploy import PgArmError
from pg_arm_envs.settings import EnvSettings

CONFIG = """
robot = "desk4"
seed = 4
[cell]
payload = 1
table-height = "none"
speed_limits = { waist = 0.5 }
goal_region = { lower = [0, 0, 0.1], upper = [0.2, 0.2, 0.3] }
[[cell.boxes]]
lower = [0.3, 0.3, 0]
upper = [0.4, 0.4, 0.2]
[tuning]
hidden = [32]
"""
CELL = Cell(
    payload=1,
    table_height="none",
    speed_limits={"waist": 0.5},
    goal_region=Box((0, 0, 0.1), (0.2, 0.2, 0.3)),
    boxes=(Box((0.3, 0.3, 0), (0.4, 0.4, 0.2)),),
)


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "pg_arm", "--help"],
        capture_output=True,
        text=True,
    )
    assert all(command in done.stdout for command in COMMANDS)
    assert not any(library in done.stderr for library in ("numpy", "torch", "pybullet", "tyro"))


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(cli, command):
    status, output, _ = cli(command, "--help")
    assert status == 0 and f"pg-arm {command}" in output


@pytest.mark.parametrize(
    "saved", [CONFIG, "\ufeff" + CONFIG.replace("\n", "\r\n")], ids=["plain", "Windows"]
)
def test_python_flags_and_toml_give_the_same_settings(cli, monkeypatch, saved):
    def capture(settings, **_):
        received.append(settings)
        raise PgArmError

    received = []
    monkeypatch.setattr(pg_arm, "train", capture, raising=False)
    Path("a.toml").write_bytes(saved.encode())
    cli("train", "--config", "a.toml", "--seed", 7, "--sim.reward", "sparse", "--tuning.epochs", 2)
    tuning, sim = Tuning(hidden=(32,), epochs=2), EnvSettings(reward="sparse")
    assert received == [TrainSettings(robot="desk4", seed=7, cell=CELL, sim=sim, tuning=tuning)]
    Path("b.toml").write_bytes(settings_toml(received[0]))
    assert pg_arm.load_settings("b.toml") == received[0]


@pytest.mark.parametrize(
    ("arguments", "config", "cause"),
    [
        (["train", "--robot", "pandas"], "", "panda, iiwa, xarm6, desk4"),
        (["train", "--tool-link", "tip"], "", "panda_hand, panda_grasptarget"),
        (["train", "--budget", "huge"], "", "thorough"),
        (["train", "--task", "fly"], "", "one of axis, obstacles, pose"),
        (["train", "--sim.disturbances.noise", "1", "0"], "", "noise is (1.0, 0.0)"),
        (["train", "--sim.disturbances.payload", "0", "9"], "", "at most cell.spare_payload"),
        (["train", "--steps", "-1"], "", "steps is -1"),
        (["train", "--tuning.discount", "nan"], "", "tuning.discount is nan"),
        (["train", "--env", "CartPole-v1", "--robot", "iiwa"], "", "left out"),
        (["train", "--config", "gone.toml"], "", "gone.toml is missing"),
        (
            ["train", "--config", "a.toml"],
            "[cell]\npaylod = 1",
            "'cell.paylod' is not a setting. Settings there: tool_offset, payload",
        ),
        (["train", "--config", "a.toml"], "seed = 'one'", "Expected `int`, got `str` - at `seed`"),
        (["train", "--config", "a.toml"], "budget = 'huge'", "quick, standard, thorough"),
        (["train", "--config", "a.toml"], "[cell]\npayload = 1,5", "line 2"),
        (["train", "--config", "a.toml"], "format_version = 3", "Upgrade"),
        (["train", "--config", "a.toml"], "", "a.toml sets nothing"),
        (["eval", "gone.onnx"], "", "gone.onnx is missing"),
        (["export", "."], "", "not a run's folder"),
        (["compare", "--algos", "dqn"], "", "cannot learn continuous"),
    ],
)
def test_a_mistake_gets_a_message_and_leaves_nothing(cli, arguments, config, cause):
    Path("a.toml").write_text(config)
    status, output, errors = cli(*arguments)
    assert status and not output and cause in errors
    assert [path.name for path in Path().iterdir()] == ["a.toml"]


def test_inspect_shows_what_training_would_use(cli):
    Path("a.toml").write_text(CONFIG.replace("payload = 1", "payload = 0.1"))
    status, output, _ = cli("inspect", "--config", "a.toml", "--picture", "arm.png")
    waist = next(line.split() for line in output.splitlines() if line.startswith("waist"))
    assert status == 0 and waist[3:5] + waist[6:7] == ["-3", "3", "0.5"]
    assert (
        "tool link: tool\n" in output and "obstacles: box 1" in output and "out of reach" in output
    )
    assert len(Image.open("arm.png").getcolors(10**6)) > 100


def test_eval_prints_only_json(cli, trained):
    status, output, errors = cli("eval", trained.policy, "--episodes", 20, "--json")
    score = json.loads(output)
    assert (status, errors, score["episodes"]) == (0, "", 20)
    assert 0.3 < score["settling_seconds"]["p50"] < 3


def test_run_keeps_real_time_and_prints_only_json(cli, trained):
    status, output, _ = cli(
        "run", trained.folder, "--goal", -0.25, -0.1, 0.2, "--seconds", 2.5, "--json"
    )
    report = json.loads(output)
    assert status == 0 and report["final_error_mm"] < 1 and report["seconds"] >= 2.5
    assert report["ticks"] + report["missed_deadlines"] >= 75


def test_run_refuses_what_it_cannot_do_safely(cli, trained):
    Path("my_arm.py").write_text(
        "class Driver:\n    def __init__(self):\n        raise OSError('no port')"
    )
    for arguments, cause in [
        (["--goal", "nan", 0, 0], "finite"),
        (["--goal", 200, 0, 200], "within ±100"),
        (["--goal", 0.2, 0, 0.2, "--orientation", 0, 0, 0, 1], "does not use goal_orientation"),
        (["--goal", 0.2, 0, 0.2, "--obstacles", 0, 0, 1, 0.1], "does not use obstacles"),
        (["--goal", 0.2, 0, 0.2, "--stream"], "one of --goal, --joints, --waypoints and --stream"),
        (["--speed", 2], "speed is 2"),
        (["--servo-hz", 5000], "from 30 to 1000"),
        (["--robot", "iiwa"], "another arm"),
        (["--driver", "my_arm:Driver", "--goal", 0.2, 0, 0.2], "OSError: no port"),
    ]:
        status, output, errors = cli("run", trained.policy, *arguments)
        assert status and not output and cause in errors


def test_compare_writes_its_table_and_plots_and_resumes(cli):
    command = ["compare", "--env", "CartPole-v1", "--algos", "reinforce", "--steps", 1000]
    status, output, _ = cli(*command, "--seeds", 2)
    results = [json.loads(p.read_text()) for p in sorted(Path("comparison").glob("*/result.json"))]
    first, second = (result["scores"]["return"] for result in results)
    margin = 12.7062 * abs(first - second) / 2  # by Student's t with one degree of freedom
    assert status == 0 and f"| {(first + second) / 2:.1f} ± {margin:.1f} |" in output
    assert {"table.md", "results.csv", "curves.png", "variance.png"} < {
        p.name for p in Path("comparison").iterdir()
    }
    variances = results[0]["variances"]
    assert variances["to-go mean"] < variances["to-go none"] < variances["whole none"]

    assert "--resume" in cli(*command)[2]
    assert "other settings" in cli(*command[:-1], 2000, "--resume")[2]
    written = Path("comparison/reinforce-1/checkpoint.pt").stat().st_mtime_ns
    assert cli(*command, "--seeds", 2, "--resume")[1] == output
    assert Path("comparison/reinforce-1/checkpoint.pt").stat().st_mtime_ns == written


@pytest.mark.parametrize("ended", [0, 1])
def test_the_curves_of_a_short_comparison_show_their_points_or_say_why_not(monkeypatch, ended):
    figures = []
    monkeypatch.setattr(plots, "save_figure", lambda figure, _: figures.append(figure))
    row = {"steps": 2048, "seconds": 0.175, "episodes": ended} | ({"return": 1} if ended else {})
    plots.draw_curves({"ppo": [[row]]}, "short", Path())
    figures[0].draw_without_rendering()
    by_time = figures[0].axes[1]
    assert [line.get_marker() for line in by_time.lines] == ended * ["."]
    assert len(by_time.texts) == 1 - ended
    assert ("0.1" in [label.get_text() for label in by_time.get_xticklabels()]) == bool(ended)


def test_dir_shows_the_api():
    assert {"train", "TrainSettings", "compare"} <= set(dir(pg_arm))


def test_intervals_against_tabulated_values():
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert Estimate.of([1, 2, 3]).margin == pytest.approx(4.303 / 3**0.5, abs=1e-3)
