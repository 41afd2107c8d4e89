"""Scoring under disturbances, and the acceptance report in a real browser."""

import json
import os
import re
import shlex
import shutil
import subprocess
from html import unescape
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

import pg_arm
from pg_arm.evaluation import report
from pg_arm.evaluation.evaluator import Evaluator
from pg_arm.evaluation.settings import EvalSettings
from pg_arm.watching.sources import scored_episode
from pg_arm_deploy import Controller

NAME = "<script>document.title = 'ran'</script><b id=\"bold\">$title"


def in_chromium(page, *flags):
    if not shutil.which("chromium"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium")
    quiet = ["background-networking", "component-update", "sync", "gpu", "quic"]
    command = ["chromium", "--headless", "--no-first-run", f"--user-data-dir={Path.cwd() / 'user'}"]
    command += [f"--disable-{part}" for part in quiet] + ["--no-sandbox"] * (os.geteuid() == 0)
    command += ["--host-resolver-rules=MAP * ~NOTFOUND", *flags, Path(page).resolve().as_uri()]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=90).stdout


def test_delay_noise_and_payload_cost_no_success(trained, desk):
    rough = {"delay_ms": 100, "noise": 5e-4, "gain": 0.07, "payload": desk.spare_payload}
    score = pg_arm.evaluate(trained.policy, 48, span=0.8, workers=1, **rough)
    assert score.success >= 0.9 and score.collided == score.broke_limits == 0


def test_the_report_renders_keeps_names_as_text_and_replays_its_failures(
    trained, desk, cli, monkeypatch
):
    model = onnx.load(trained.policy)
    about = next(entry for entry in model.metadata_props if entry.key == "pg_arm")
    about.value = json.dumps(json.loads(about.value) | {"robot": NAME, "tool_link": NAME})
    onnx.save(model, "my policy.onnx")
    monkeypatch.setattr(report, "SWEEPS", {name: v[:2] for name, v in report.SWEEPS.items()})
    trial = {"episodes": 6, "noise": 0.004, "seed": 3}
    flags = [*EvalSettings(**trial).flags().split(), "--report", "a.html", "--min-success", 0.9]
    status, _, errors = cli("eval", "my policy.onnx", *flags, "--workers", 1)
    assert status == 3 and "not accepted: success is" in errors

    page = in_chromium("a.html", "--dump-dom", "--screenshot=a.png", "--window-size=1100,1600")
    assert unescape(re.search("<title>(.*)</title>", page)[1]).endswith(f"{NAME}: reach")
    assert "<script" not in page and "<b " not in page
    assert re.findall(r'(?:src|href)="(.{10})', page) == 3 * ["data:image"]
    assert len(Image.open("a.png").getcolors(10**6)) > 300

    episode, error, command = re.search(
        r"<td>(\d+)</td><td>.*?</td><td>(.*?)</td><td>pg-arm (play.*?)<", page
    ).groups()
    assert cli(*shlex.split(unescape(command)), "--video", "a.gif", "--seconds", 0.1)[0] == 0
    evaluator = Evaluator.of(Controller(trained.policy), desk, EvalSettings(**trial))
    last_second = scored_episode(evaluator, int(episode))[-30:]
    worst = max(np.linalg.norm(m.tool - m.goal["goal_position"]) for m in last_second)
    assert f"{1e3 * worst:.1f}" == error


def test_thresholds_that_are_met_give_status_0(trained, cli):
    bounds = ["--min-success", 0.5, "--max-collided", 0, "--max-error-mm", 500]
    assert cli("eval", trained.policy, "--episodes", 8, *bounds)[0] == 0
    assert "from 0 to 1" in cli("eval", trained.policy, "--min-success", 99)[2]
