"""One run of a comparison, in a process of its own: train, score, and store the result."""

import contextlib
import itertools
import os
import threading
import typing
import warnings
from statistics import fmean

import msgspec

from pg_arm.comparing.results import RESULT_NAME, Result
from pg_arm.evaluation.evaluate import evaluate
from pg_arm.evaluation.gym import GymScore
from pg_arm.extensions import short_name
from pg_arm.learning.estimators import action_weights, gradient_variance
from pg_arm.learning.method import choose_method
from pg_arm.methods import reinforce
from pg_arm.runs.folder import RunFolder, settled_settings
from pg_arm.runs.runner import Runner, repeatable
from pg_arm.runs.stored_arm import read_arm
from pg_arm.settings import Baseline, Returns, TrainSettings
from pg_arm.training import make_vec_env, train
from pg_arm_deploy.base.files import write_file

ARM_EPISODES, OTHER_EPISODES = 128, 30
VARIANCE_EPISODES = 256


def run_job(settings: TrainSettings) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    warnings.simplefilter("ignore")  # Each run would repeat them, across the progress bar.
    trained = train(settings, resume=True, quiet=True)
    episodes = OTHER_EPISODES if settings.env else ARM_EPISODES
    score = evaluate(
        trained.policy, episodes, workers=1, task=None if settings.env else settings.task
    )
    if isinstance(score, GymScore):
        figures = {"return": score.mean_return}
    else:
        figures = {
            "success": score.success,
            "error_mm": score.error_mm["p50"],
            "collided": score.collided,
        }
    variances = gradient_variances(settings) if settings.algo == "reinforce" else {}
    result = Result(
        short_name(settings.algo), settings.seed, trained.steps, trained.seconds, figures, variances
    )
    write_file(trained.folder / RESULT_NAME, msgspec.json.encode(result))


def gradient_variances(job: TrainSettings) -> dict[str, float]:
    """Each estimator's variance at a reinforce run's last policy, all on the same episodes."""
    folder = RunFolder.at(str(job.out))
    settings = settled_settings(job, folder, resume=True)
    arm = None if settings.env else read_arm(folder.arm)
    with repeatable(settings.seed), contextlib.closing(make_vec_env(settings, arm)) as env:
        runner = Runner(choose_method(settings), env, folder, settings.seed)
        learner = runner.learner
        assert isinstance(learner, reinforce.Learner)
        count = -(-VARIANCE_EPISODES // env.count)
        batches = [runner.collector.episodes(learner.actor.sample) for _ in range(count)]
        variances = {}
        for returns, baseline in itertools.product(*map(typing.get_args, (Returns, Baseline))):
            weights = [
                action_weights(b, returns, baseline, learner.actor, learner.critic) for b in batches
            ]
            each = map(gradient_variance, itertools.repeat(learner.actor), batches, weights)
            variances[f"{returns} {baseline}"] = fmean(each)
    return variances


def _end_with_parent() -> None:
    """A busy worker reads no request, and so would not notice that its input has closed."""
    while os.read(0, 1):
        pass
    os._exit(1)
