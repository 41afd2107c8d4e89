"""What a flight log holds, and logs of version 1."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from drivers import GOAL, RELEASED, ModelArm
from pg_arm_deploy import LoopOptions, Reading, read_flight_log, run_loop
from pg_arm_deploy.loop.flight_log import replay


def test_every_target_and_reading_is_logged_with_its_time(controller, clock):
    arm, options = ModelArm(controller), LoopOptions(servo_hz=60, speed=0.5, log="a.jsonl")
    arm.read = lambda: Reading(arm.position, clock.now - 0.004)
    run_loop(controller, arm, GOAL, seconds=0.5, options=options)
    heading, *lines = read_flight_log("a.jsonl")
    about = [heading[name] for name in ("format_version", "speed", "servo_hz", "dry_run")]
    assert about == [2, 0.5, 60, False]
    times, targets = zip(*(pair for line in lines for pair in line["sent"]), strict=True)
    assert np.array_equal(targets, arm.sent)
    assert times == pytest.approx(np.arange(len(times)) / 60, abs=0.002)
    braking = [line for line in lines if line.get("state") == "stopped"]
    assert braking and braking[0]["reading"] != lines[0]["reading"]
    for line in lines[:-1]:
        assert line["readings"][-1] == [
            pytest.approx(line["time"] - 0.004, abs=1e-5),
            line["reading"],
        ]
    assert max(np.diff([when for line in lines[1:] for when, _ in line["readings"]])) < 0.04


def test_a_dry_run_says_so_and_logs_the_true_readings(controller, clock, cli):
    arm, options = ModelArm(controller), LoopOptions(dry_run=True, log="a.jsonl")
    report = run_loop(controller, arm, GOAL, options=options)
    assert report.status == "reached" and report.dry_run and not arm.sent
    assert "dry run" in report.reason and "holding still" not in report.in_words()
    for line in list(read_flight_log("a.jsonl"))[1:-1]:
        assert line["reading"] == arm.first.tolist() and not line["sent"]
    assert replay("a.jsonl", controller) == 0 and "dry run" in cli("log", "a.jsonl")[1]


def test_a_log_of_version_1_is_read_replayed_plotted_and_played(cli):
    log, policy = RELEASED / "flight.jsonl", RELEASED / "finished"
    assert list(read_flight_log(log)) == list(map(json.loads, log.read_text().splitlines()))
    status, output, _ = cli("log", log, "--replay", policy, "--plot", "log.png")
    assert status == 0 and "244 ticks in 8.10 s" in output
    assert float(re.search(r"by at most (\S+)\.$", output)[1]) < 1e-3  # Processors round apart.
    assert len(Image.open("log.png").getcolors(10**6)) > 100
    assert cli("play", policy, "--log", log, "--video", "a.gif", "--seconds", 0.2)[0] == 0
    assert Image.open("a.gif").n_frames == 3


def test_replay_finds_a_command_that_differs(released):
    lines = list(read_flight_log(RELEASED / "flight.jsonl"))
    lines[5]["command"][1] += 0.35
    Path("a.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert replay("a.jsonl", released) == pytest.approx(0.35, abs=1e-3)
