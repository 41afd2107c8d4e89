"""Video with no display, and a real window under Xvfb."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import onnx
import pytest
from PIL import Image, ImageGrab

import pg_arm
from drivers import GOAL, ModelArm
from pg_arm.runs.stored_arm import arm_of
from pg_arm.watching.sources import logged_flight
from pg_arm_deploy import Controller, LoopOptions, Waypoint, run_loop

X_SLIDER_MIDDLE = (890, 106)  # on a screen of 1024 × 768


def pixels_near(image, colour, within=45):
    """Where an image has about that colour, as (row, column) pairs."""
    return np.argwhere(np.abs(np.asarray(image, int)[..., :3] - colour).max(axis=2) < within)


def goal_pixels(image):
    red, green, blue = np.asarray(image, int)[..., :3].transpose(2, 0, 1)
    return np.argwhere((red > 110) & (red > 3 * green) & (red > 3 * blue) & (green > 15))


@pytest.fixture
def display(monkeypatch):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        if os.environ.get("CI"):
            pytest.fail("Xvfb and xdotool are missing")
        pytest.skip("needs Xvfb, Mesa and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1024x768x24", "-noreset"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        monkeypatch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
        yield
        server.terminate()


def click_slider():
    place = map(str, X_SLIDER_MIDDLE)
    subprocess.run(["xdotool", "mousemove", *place, "sleep", "0.3", "click", "1"], check=True)


def wait_for(process, condition):
    deadline = time.monotonic() + 60
    while not condition(screen := ImageGrab.grab(xdisplay=os.environ["DISPLAY"])):
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.2)
    return screen


@pytest.mark.parametrize("name", ["clip.mp4", "a clip.GIF"])
def test_a_video_shows_the_arm_moving_at_true_speed(trained, monkeypatch, name):
    monkeypatch.delenv("DISPLAY", raising=False)
    pg_arm.play(trained.policy, name, seconds=1)
    reader = imageio_ffmpeg.read_frames(name)
    about = next(reader)
    frames = [Image.frombytes("RGB", about["size"], frame) for frame in reader]
    assert about["duration"] == pytest.approx(1, abs=0.08)
    assert len(goal_pixels(frames[0])) > 30
    trails = [len(pixels_near(frame, (13, 153, 76))) for frame in (frames[0], frames[-1])]
    assert trails[1] > trails[0] + 100


@pytest.mark.parametrize("value", [None, ":987"])
def test_with_no_display_it_says_so_and_names_video(cli, monkeypatch, value):
    monkeypatch.setenv("DISPLAY", value) if value else monkeypatch.delenv("DISPLAY", raising=False)
    status, _, errors = cli("play")
    assert status == 1 and "no display" in errors and "--video" in errors
    assert not Path("runs").exists()


def test_with_no_policy_it_trains_a_quick_one(cli, monkeypatch):
    monkeypatch.setitem(pg_arm.settings.BUDGET_SHARES, "quick", 0.002)
    assert cli("play", "--robot", "desk4", "--video", "a.mp4", "--seconds", 0.2)[0] == 0
    assert pg_arm.load_settings("runs/desk4-ppo-1/settings.toml").budget == "quick"
    assert Path("a.mp4").stat().st_size > 1000


@pytest.mark.parametrize("words", ["play --video a.gif --seconds 0.1", "run --seconds 0.1"])
def test_a_policy_for_a_task_of_ones_own_needs_that_task_named(trained, cli, words):
    model = onnx.load(trained.policy)
    for entry in model.metadata_props:
        entry.value = entry.value.replace('"task": "reach"', '"task": "watched_task:Mine"')
    onnx.save(model, "mine.onnx")
    Path("watched_task.py").write_text(
        "from pg_arm_envs.tasks.reach import Reach\nclass Mine(Reach): pass\n"
    )
    command, *flags = words.split()
    status, _, errors = cli(command, "mine.onnx", *flags)
    assert status == 1 and "--task" in errors
    assert cli(command, "mine.onnx", *flags, "--task", "watched_task:Mine")[0] == 0


def test_a_played_log_shows_its_obstacles_and_where_joint_angles_lead(trained_for):
    controller, ball = Controller(trained_for("obstacles")), [0.25, -0.25, 0.375, 0.0625]
    (arm := ModelArm(controller)).real_time, options = False, LoopOptions(log="a.jsonl")
    run_loop(controller, arm, Waypoint(joints="home"), GOAL, obstacles=[ball], options=options)
    first, *_, last = logged_flight(controller, arm_of(controller.file), "a.jsonl")
    assert first.goal["obstacles"][0].tolist() == last.goal["obstacles"][0].tolist() == ball
    assert first.goal["goal_position"] == pytest.approx(first.tool, abs=1e-5)


def test_the_window_shows_the_trail_and_a_slider_moves_the_goal(trained, display):
    script = (
        "import pg_arm.watching.tour as p; log = open('goals.txt', 'w');"
        "steer = p.Tour.steer;"
        "note = lambda goal: print(*goal['goal_position'], file=log, flush=True);"
        "p.Tour.steer = lambda tour, goal: (steer(tour, goal), note(goal));"
        "import pg_arm.__main__"
    )
    command = [sys.executable, "-c", script, "play", str(trained.folder), "--seconds", "60"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            wait_for(
                process,
                lambda s: len(pixels_near(s, (13, 153, 76), 12)) > 200 and len(goal_pixels(s)) > 20,
            )
            # A window that is short of processor time drops a click, so it is repeated.
            wait_for(
                process, lambda _: click_slider() or Path("goals.txt").read_text().endswith("\n")
            )
            assert abs(float(Path("goals.txt").read_text().split()[0])) < 0.1
            subprocess.run(["xdotool", "mousemove", "500", "400", "key", "Escape"], check=True)
            output, errors = process.communicate(timeout=30)
        finally:
            process.kill()
    assert (process.returncode, output, errors) == (0, "", "")
