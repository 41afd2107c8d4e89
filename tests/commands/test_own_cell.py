"""Scoring a scene file in a user's own cell, and specialising it for that."""

import shutil
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import trimesh

import pg_arm
from pg_arm import training
from pg_arm.evaluation import report_failures
from pg_arm.evaluation.evaluator import Evaluator
from pg_arm.evaluation.score import Score, evaluated
from pg_arm.evaluation.settings import EvalSettings
from pg_arm.runs import specialising
from pg_arm.runs.folder import RunFolder
from pg_arm.runs.stored_scene import scene_toml
from pg_arm_deploy import Controller, PgArmError
from pg_arm_deploy.scene import Scene, Shape
from pg_arm_envs.env import given_scene

EXAMPLE = Path(__file__).parents[2] / "examples" / "cells" / "bin_and_shelf.toml"
CELL = """
[[shapes]]
name = "post"
kind = "cylinder"
radius = 0.02
length = 0.2
position = [0.2, 0, 0.1]

[[goal_regions]]
name = "<b>$left"
size = [0.05, 0.05, 0.05]
position = [0.2, 0.15, 0.1]
"""


@pytest.fixture
def cell(monkeypatch):
    monkeypatch.setattr(given_scene, "BLOCKS", 1)
    monkeypatch.setattr(given_scene, "BLOCK_SIZE", 8)
    (path := Path("my cell.toml")).write_text(CELL)
    return path


def test_failed_goals_are_listed_by_region(trained_for, desk, cell):
    trial = EvalSettings(episodes=3, scene=cell, tolerance_mm=1e-9)
    evaluator = Evaluator.of(Controller(trained_for("scene")), desk, trial)
    results = evaluated(evaluator)
    score = Score.of(results, evaluator.tolerance).in_cell(results, desk, evaluator.scene)
    assert evaluator.seconds == 8 and trial.flags().endswith("'my cell.toml' --tolerance-mm 1e-09")
    assert "in your cell" in score.in_words() and score.regions["<b>$left"].failed == 3
    assert [(x.episode, x.region) for x in score.failed_goals] == [
        (n, "<b>$left") for n in range(3)
    ]
    assert np.allclose([x.position for x in score.failed_goals], (0.2, 0.15, 0.1), atol=0.025)
    page = report_failures.where_it_fails(evaluator, results, score)
    page += report_failures.failures_by_kind(str, score)
    assert page.count("&lt;b&gt;$left") == 4 and "<b>" not in page and "<img" in page


def test_a_specialised_run_needs_its_scene_file_no_more(trained_for, desk, cell, monkeypatch):
    monkeypatch.setattr(specialising, "STEPS", 64)
    monkeypatch.setattr(training, "_finish", lambda *_: None)
    general, scene = trained_for("scene"), Scene.load(cell)
    tuning = pg_arm.Tuning(envs=8, rollout=8, batch=64, coarse_share=0, model_share=1)
    settings = pg_arm.TrainSettings(
        robot="desk4", task="scene", init=general.parent, scene=cell, out="run", tuning=tuning
    )
    assert pg_arm.train(settings, quiet=True).steps == 64
    afresh = training.choose_method(pg_arm.TrainSettings(task="scene")).settings.learning_rate
    assert RunFolder.at("run").stored_settings().tuning.learning_rate < afresh

    cell.write_text(CELL.replace("0.02", "0.03"))
    with pytest.raises(PgArmError, match="other settings: scene"):
        pg_arm.train(settings, resume=True)
    cell.unlink()
    for given in (cell, scene, None):
        assert training._prepared(replace(settings, scene=given), True, True, None)[3] == scene

    controller = Controller(shutil.copy(general, "run"))
    assert Evaluator.of(controller, desk, EvalSettings()).scene == scene
    assert Evaluator.of(controller, desk, EvalSettings(scene="generated")).scene is None


def test_the_environment_stays_in_the_scene_given(desk, cell):
    with gymnasium.make("PgArm/Scene-v0", robot=desk, scene=cell) as env:
        env.reset(seed=0)
        inputs = env.unwrapped.episodes.local.goal
    assert np.array_equal(inputs["shapes"][0], Scene.load(cell).rows())


def test_another_task_refuses_a_scene_and_writes_nothing(trained, cell, cli):
    for command in (["eval", trained.policy], ["train", "--init", trained.folder]):
        status, _, errors = cli(*command, "--scene", cell, "--workers", 1)
        assert status == 1 and "The task 'reach' takes no scene" in errors
    assert not Path("runs").exists()


def test_the_stored_copy_holds_meshes_the_carried_part_and_the_regions():
    apart = [trimesh.creation.box(bounds=[[x, 0, 0], [x + 0.1, 0.1, 0.2]]) for x in (0, 0.5)]
    trimesh.util.concatenate(apart).export("two.stl")
    scene = Scene.load(EXAMPLE).added("two", Shape.mesh("two.stl", (1, 0, 0), rpy=(0.1, 0.2, 0.3)))
    scene = replace(scene, carried=Shape.sphere(0.02, (0, 0, 0.01)))
    Path("copy.toml").write_bytes(scene_toml(scene))
    copy = Scene.load("copy.toml")
    assert len(copy.shapes) > len(scene.shapes) and copy.goal_regions == scene.goal_regions
    assert np.allclose(copy.rows(), scene.rows()) and copy.carried == scene.carried
