"""Video with no display, and a real window under Xvfb."""

import contextlib
import os
import runpy
import shutil
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import imageio_ffmpeg
import numpy as np
import onnx
import pytest
from PIL import Image, ImageGrab

import pg_arm
from drivers import GOAL, ModelArm
from pg_arm.runs.stored_arm import arm_of
from pg_arm.watching.live import show_live
from pg_arm.watching.sources import logged_flight
from pg_arm.watching.tour import Tour
from pg_arm_deploy import Controller, LoopOptions, Scene, Shape, Waypoint, run_loop
from pg_arm_deploy.scene import Pose
from pg_arm_envs.build.load import load_arm, load_visuals
from pg_arm_envs.view.camera import Camera
from pg_arm_envs.view.dragging import Drag

X_SLIDER_MIDDLE = (890, 106)  # on a screen of 1024 × 768


def pixels_near(image, colour, within=45):
    """Where an image has about that colour, as (row, column) pairs."""
    return np.argwhere(np.abs(np.asarray(image, int)[..., :3] - colour).max(axis=2) < within)


def goal_pixels(image):
    red, green, blue = np.asarray(image, int)[..., :3].transpose(2, 0, 1)
    return np.argwhere((red > 110) & (red > 3 * green) & (red > 3 * blue) & (green > 15))


def shape_pixels(image):
    red, green, blue = np.asarray(image, int)[..., :3].transpose(2, 0, 1)
    return np.argwhere((blue > red + 15) & (red > green + 15))


@pytest.fixture
def display(monkeypatch):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        if os.environ.get("CI"):
            pytest.fail("Xvfb and xdotool are missing")
        pytest.skip("needs Xvfb, Mesa and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1024x768x24", "-noreset"]
    command += ["-nolisten", "tcp"]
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
        time.sleep(0.1)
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


FLIPPING = """
import itertools, time
import numpy as np
from pg_arm_envs.build.load import load_arm, load_visuals
from pg_arm_envs.tasks.reach import Reach
from pg_arm_envs.view.render_state import RenderState
from pg_arm_envs.view.window import Window

arm, states = load_arm("desk4"), []
task, window = Reach.of(arm, 30), Window(arm, load_visuals(arm))
for waist, radius, caption in [(0.87, 0.05, "I"), (0.87 - np.pi, 0.06, 12 * "W")]:
    position = np.array([waist, 1.2, 0.2, 0])
    tool = task.kinematics.tool_position(position[None])
    ball = np.array([[[*(tool[0] / 2 + [0, 0, 0.25]), radius]]])
    state = RenderState.of_inputs(task, position, {"goal_position": tool, "obstacles": ball})
    states.append(state._replace(caption=caption))
for tick in itertools.count():
    window.show(states[tick % len(states)])
    if drag := window.dragged(states[0].shapes):
        del states[1:]
        states[0].shapes[drag.row, 1:4] = drag.centre
    time.sleep(1 / 30)
"""


def test_each_frame_of_the_window_shows_one_tick_and_a_shape_follows_the_pointer(display):
    """Ticks alternate between everything on the right with a short label, and the opposite."""
    sides = []

    def note_sides(screen):
        view = np.asarray(screen.crop((260, 30, 764, 600)), int)
        red, green, blue = view.transpose(2, 0, 1)
        arm = np.argwhere((blue > red + 50) & (green > red + 20))
        if len(shape := shape_pixels(view)) and len(goal := goal_pixels(view[:420])):
            is_short = len(pixels_near(view[:200], (26, 26, 26))) < 200
            sides.append({is_short, *(x[:, 1].mean() > 252 for x in (arm, shape, goal))})
        return len(sides) >= 8 and len(shape) and sides[-1] == {True} and {False} in sides

    with subprocess.Popen([sys.executable, "-c", FLIPPING], stdout=subprocess.DEVNULL) as process:
        try:
            screen = wait_for(process, lambda s: note_sides(s) or len(sides) > 40)
            assert all(len(side) == 1 for side in sides)
            y, x = shape_pixels(screen).mean(axis=0).round().astype(int)
            steps = f"mousemove {x} {y} mousedown 1 sleep 0.3 mousemove {x - 60} {y - 90} mouseup 1"

            def has_moved(screen):
                subprocess.run(["xdotool", *steps.split()], check=True)  # as a click can be dropped
                # The centre is 5% farther away than the point that is held, so it moves less.
                moved = (y, x) - shape_pixels(screen).mean(axis=0)
                return moved == pytest.approx(0.95 * np.array([90, 60]), abs=3)

            wait_for(process, has_moved)
        finally:
            process.kill()


def test_a_slow_window_skips_frames_but_is_given_every_tick():
    shown = []

    def show(*states):
        shown.append(states)
        window.is_open = states[-1] < 40
        time.sleep(0.05)

    show_live(window := SimpleNamespace(show=show), range(1000), 200, 60)
    assert len(shown) < 10 and sum(shown, ()) == tuple(range(shown[-1][-1] + 1))


def test_a_tour_shows_a_scene_and_its_part_and_moves_a_dragged_shape(trained_for, desk):
    post, bar = (
        Shape.cylinder(0.03, 0.3, (0, -0.4, 0.15)),
        Shape.box((0.02, 0.1, 0.02), (0.03, 0, 0)),
    )
    scene = Scene({"wall": Shape.box((0.02, 0.3, 0.3), (-0.4, 0, 0.15)), "post": post}, bar)
    controller = Controller(trained_for("scene"))
    with contextlib.closing(Tour(controller, desk, 0, scene=scene)) as tour:
        first = next(states := iter(tour))
        tour.drag(Drag(1, np.array([0, -0.5, 0.15])))
        tour.steer({"goal_position": np.float32([0.3, 0, 0.3])})
        *_, last = later = list(islice(states, 12))
    tool = Pose.of(*controller.forward_kinematics(first.position))
    assert first.shapes[:2] == pytest.approx(scene.rows())
    assert first.shapes[2, 1:4] == pytest.approx(tool.apply([0.03, 0, 0]), abs=1e-5)
    assert [-x.shapes[1, 2] for x in later[::3]] == pytest.approx([0.41, 0.44, 0.47, 0.5])
    assert last.shapes[0] == pytest.approx(first.shapes[0])
    assert last.goal["goal_position"] == pytest.approx([0.3, 0, 0.3])

    with contextlib.closing(Camera(desk, load_visuals(desk))) as camera:
        whole, bare = map(camera.picture, [last, last._replace(shapes=last.shapes[:0], colours=())])
    assert len(shape_pixels(whole)) > 3000 and not len(shape_pixels(bare))
    with_part, without = (len(pixels_near(image, (20, 150, 170), 35)) for image in (whole, bare))
    assert with_part > 50 + without


def test_with_no_scene_named_each_goal_has_a_generated_one(trained_for, desk, monkeypatch):
    monkeypatch.setattr("pg_arm.watching.tour.SCENE_SECONDS", 0.1)
    with contextlib.closing(Tour(Controller(trained_for("scene")), desk, 0)) as tour:
        states = list(islice(tour, 20))
    starts = [state for state in states if state.has_jumped]
    assert len(starts) == 5 and len({state.shapes.tobytes() for state in starts}) > 2
    assert not any("collision" in state.caption for state in states)


@pytest.mark.parametrize(
    ("flags", "cause"), [([], "takes no scene"), (["--log", "a.jsonl"], "holds its own scene")]
)
def test_a_scene_that_could_not_be_shown_is_refused(trained, cli, flags, cause):
    Path("a.toml").write_text("shapes = []")
    status, _, errors = cli("play", trained.policy, "--scene", "a.toml", "--video", "a.gif", *flags)
    assert status == 1 and cause in errors


def test_the_bin_to_shelf_example_films_the_fingers_closing_over_its_part():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "bin_to_shelf.py"))
    with contextlib.closing(example["RecordingDriver"](panda := load_arm("panda"))) as driver:
        driver.show_scene(Scene(example["FIXTURES"]).rows(), np.zeros(11))
        driver.gripper(0)
        for _ in range(15):
            driver.send(panda.home)
    opened, closed = example["frames"](panda, driver.ticks[::14])
    changed = np.argwhere(np.abs(opened - closed.astype(int)).max(axis=2) > 40)
    assert len(changed) > 100 and changed.std(axis=0).max() < 20  # at the fingers alone
    assert len(goal_pixels(closed)) > 300 and not driver.collided
