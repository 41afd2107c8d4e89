"""How time and memory grow with the job: joints, meshes, steps, episodes, shapes and arms.

    python benchmarks/breadth.py [environments] [descriptions] [commands] [scenes] [training]

A command's time includes starting Python. Its function's is of the same job, in this process.
With --quick, the larger size of each job is left out.
"""

import argparse
import contextlib
import itertools
import re
import shlex
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import psutil
import trimesh

import pg_arm
from pg_arm import TrainSettings
from pg_arm_assets.presets import PRESETS
from pg_arm_deploy import LoopOptions
from pg_arm_envs import tasks
from rates import stepping
from training import measure, resident_bytes, watched

ALGOS = ("reinforce", "qac", "a2c", "ddpg", "td3", "sac")  # Each task is trained by ppo.
STEPS = (6_000, 60_000)
SIDES = (50, 500)  # The second mesh has a hundred times the triangles.
SCENE_RUN = f"--task scene --steps {STEPS[1]}"
POST = """[[shapes]]
name = "post {n}"
kind = "box"
size = [0.04, 0.04, 0.5]
position = [{x}, {y}, 0.25]
"""
LINK = """<link name="l{n}"><collision><origin xyz="0 0 {half}"/><geometry>
<cylinder radius="0.025" length="{body}"/></geometry></collision></link>"""
JOINT = """<joint name="j{n}" type="revolute"><parent link="l{last}"/><child link="l{n}"/>
<origin xyz="0 0 {length}"/><axis xyz="{axis}"/><limit lower="-2.2" upper="2.2" velocity="2.5"/>
</joint>"""


def chain(joints: int) -> str:
    """A metre of arm, whose joints twist and bend by turns."""
    size = {"length": 1 / joints, "half": 0.5 / joints, "body": 0.7 / joints}
    parts = [LINK.format(n=n, **size) for n in range(joints + 1)]
    for n in range(1, joints + 1):
        axis = "0 0 1" if n % 2 and (n == 1 or joints > 3) else "0 1 0"
        parts.append(JOINT.format(n=n, last=n - 1, axis=axis, **size))
    parts.append(
        f'<link name="tool"/><joint name="tip" type="fixed"><parent link="l{joints}"/>'
        f'<child link="tool"/><origin xyz="0 0 {1 / joints}"/></joint>'
    )
    return f'<robot name="chain">{"".join(parts)}</robot>'


def timed(what: str, command: str, function: Callable[[], object] | None = None) -> str:
    seconds, peak, output = watched([sys.executable, "-m", "pg_arm", *shlex.split(command)])
    called = ""
    if function:
        began = time.perf_counter()
        function()
        called = f"{time.perf_counter() - began:.1f} s"
    print(f"| {what} | {seconds:.1f} s | {called} | {peak:.2f} GB |", flush=True)
    return output


def descriptions(sizes: slice) -> None:
    for joints in (3, 12)[sizes]:
        Path("chain.urdf").write_text(chain(joints))
        output = timed(f"quick `train`, {joints} joints", "train --robot chain.urdf --budget quick")
        print(*re.findall("Trained.*|Within.*episodes", output))
    plain = PRESETS["desk4"].file.read_text()
    Path("arm.urdf").write_text(re.sub(r"<box [^>]*>", '<mesh filename="link.stl"/>', plain))
    for sides in SIDES[sizes]:
        # Every vertex is on the hull, which is the worst case.
        mesh = trimesh.creation.uv_sphere(count=(sides, sides // 2)).apply_scale([0.02, 0.02, 0.09])
        mesh.export("link.stl")
        what = f"`inspect`, meshes of {len(mesh.faces):,} triangles"
        timed(what, "inspect arm.urdf", partial(pg_arm.inspect, "arm.urdf"))


def commands(sizes: slice) -> None:
    quick = partial(pg_arm.train, TrainSettings(budget="quick"), quiet=True)
    evaluate, play = partial(pg_arm.evaluate, "run"), partial(pg_arm.play, "run", "a.mp4")
    timed("`--help`", "--help")
    timed("quick `train`", "train --budget quick --out run", quick)
    timed("`export`", "export run", partial(pg_arm.export, "run"))
    generate = partial(pg_arm.export, "run", "c", format="c")
    timed("`export --format c`", "export run --format c --out c", generate)
    for count in (100, 1000)[sizes]:
        command = f"eval run --episodes {count}"
        timed(f"`eval`, {count:,} episodes", command, partial(evaluate, count))
    reported = partial(evaluate, 100, report="a.html")
    timed("`eval --report`, 100 episodes", "eval run --episodes 100 --report a.html", reported)
    for seconds in (1, 10)[sizes]:
        command = f"play run --video a.mp4 --seconds {seconds}"
        timed(f"`play`, {seconds} s of video", command, partial(play, seconds))
    flight = partial(pg_arm.run, "run", seconds=2, options=LoopOptions(log="b.jsonl"))
    timed("`run`, 2 s", "run run --seconds 2 --log a.jsonl", flight)
    for cache in ("compiling", "cached"):
        timed(f"`run --engine c`, 2 s, {cache}", "run run --seconds 2 --engine c")
    timed("`log --plot`", "log a.jsonl --plot a.png", partial(pg_arm.plot_log, "a.jsonl", "a.png"))
    compared = partial(pg_arm.compare, ["a2c", "ppo"], 1, "called", quiet=True)
    timed("`compare`, two quick runs", "compare --algos a2c ppo --seeds 1", compared)


def scenes(sizes: slice) -> None:
    timed(f"`train --task scene`, {STEPS[1]:,} steps", f"train {SCENE_RUN} --out scene")
    timed("`export --format c`", "export scene --format c --out c")
    for count in (32, 320)[sizes]:
        timed(f"`eval`, {count} episodes", f"eval scene --episodes {count}")
    for count in (3, 32)[sizes]:
        angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
        ring = (
            POST.format(n=n, x=0.8 * np.cos(a), y=0.8 * np.sin(a)) for n, a in enumerate(angles)
        )
        Path("posts.toml").write_text("".join(ring))
        given = "scene --scene posts.toml"
        timed(f"`eval --scene`, {count} shapes", f"eval {given} --episodes 32")
        command = f"run {given} --goal 0.4 0.1 0.4 --seconds 2 --engine c"
        timed(f"`run --engine c`, {count} shapes", command)


def training(sizes: slice) -> None:
    names = [name for name in tasks.names() if name != "scene"]  # It has a part of its own.
    for flag in [*(f"--task={t}" for t in names), *(f"--algo={a}" for a in ALGOS)]:
        runs = [measure([flag, f"--steps={n}", "--out", f"run{flag}{n}"]) for n in STEPS[sizes]]
        cells = (f"{run['training_s']} s, {run['peak_gb']} GB" for run in runs)
        print(f"| {flag} | {' | '.join(cells)} |", flush=True)


def environments(sizes: slice) -> None:
    """Memory is what each adds. The largest comes last, as the allocator keeps what is freed."""
    arm, parent = pg_arm.inspect(), psutil.Process()
    usual = [("reach", 1), ("reach", 64), *((task, 256) for task in tasks.names())]
    before = resident_bytes(parent)
    for task, count in itertools.chain.from_iterable((usual, [("reach", 4096)])[sizes]):
        began = time.perf_counter()
        env = gymnasium.make_vec(f"PgArm/{task.title()}-v0", count, robot=arm, workers=2)
        rate = stepping(env)
        env.step(env.action_space.sample())  # The first step also places every arm.
        made, steps = time.perf_counter() - began, rate()
        memory = (resident_bytes(parent) - before) / 1e9
        print(f"| {task}, {count} arms | {steps:,.0f} /s | {made:.1f} s | {memory:.2f} GB |")
        env.close()


if __name__ == "__main__":
    every = (environments, descriptions, commands, scenes, training)
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--quick", action="store_true")
    flags = parser.parse_args()
    if unknown := set(flags.parts) - set(parts):
        parser.error(f"There is no part {min(unknown)}.")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for name in flags.parts or parts:
            parts[name](slice(1 if flags.quick else 2))
