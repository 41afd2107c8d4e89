"""The estimators where s′ = s + a, r = −s′² and a ~ N(k s + c, σ), whose J has a closed form."""

import itertools

import numpy as np
import pytest
import torch

from pg_arm.learning.collector import Collector
from pg_arm.learning.policies import GaussianPolicy, SquashedGaussianPolicy
from pg_arm.methods import qac, reinforce, sac, td3
from pg_arm.vec_env.protocol import Spaces
from pg_arm_envs.env.step_result import StepResult

GAMMA, HORIZON, SPACES = 0.9, 3, Spaces(1, 1, discrete=False)


class Linear:
    ticks_per_step, spaces = 1, SPACES

    def __init__(self, count):
        self.count = count

    def restart(self, rng):
        self.state, self.time = np.float32(rng.normal(1, 0.5, (self.count, 1))), 0
        return self.state

    def advance(self, action, rng):
        self.state, self.time = self.state + action, self.time + 1
        ends = np.full(self.count, self.time == HORIZON)
        result = StepResult(self.state, -(self.state[:, 0] ** 2), ends, ends & False, {})
        return result, self.restart(rng) if ends.all() else self.state

    def scores(self, result, row):
        return None


def set_linear(policy):
    policy.mean.layers[0].weight.data.fill_(-0.3)
    policy.mean.layers[0].bias.data.fill_(0.2)
    return policy


def objective(policy, horizon):
    """J, by carrying the state's mean and variance forward."""
    (gain,), (offset,), std = (
        policy.mean.layers[0].weight[0],
        policy.mean.layers[0].bias,
        policy.log_std.exp()[0],
    )
    mean, variance, total = 1.0, 0.25, 0
    for time in range(horizon):
        mean, variance = (1 + gain) * mean + offset, (1 + gain) ** 2 * variance + std**2
        total = total - GAMMA**time * (mean**2 + variance)
    return total


def gradient_of(value, parameters):
    return torch.cat([part.flatten() for part in torch.autograd.grad(value, list(parameters))])


def assert_matches(samples, exact):
    samples = torch.stack(samples)
    standard_error = samples.std(0) / len(samples) ** 0.5
    assert torch.all((samples.mean(0) - exact).abs() < 4 * standard_error)
    assert torch.all(standard_error < 0.07 * exact.abs())  # Else the test could hardly fail.


def states(count):
    return 1 + 0.5 * torch.randn(count, 1)


def one_step_q(observation, action):
    return -((observation + action)[..., 0] ** 2)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(
    ("returns", "baseline"),
    list(itertools.product(["whole", "to-go"], ["none", "mean", "optimal", "value"])),
)
def test_reinforce_matches_the_true_gradient(returns, baseline):
    settings = reinforce.Settings(
        steps=1, envs=1, learning_rate=1, hidden=(), returns=returns, baseline=baseline
    )
    learner = reinforce.Learner(SPACES, settings)
    policy = set_linear(learner.actor)
    collector = Collector(Linear(250 if baseline == "optimal" else 2000), GAMMA, False, 0)
    losses = (learner.actor_loss(collector.episodes(policy.sample)) for _ in range(25))
    samples = [gradient_of(-loss, policy.parameters()) for loss in losses]
    assert_matches(samples, gradient_of(objective(policy, HORIZON), policy.parameters()))


@pytest.mark.parametrize("baseline", ["none", "mean"])
def test_the_q_actor_critics_gradient_with_the_true_q(baseline):
    policy, samples = set_linear(GaussianPolicy(SPACES, (), 0.5)), []
    for _ in range(25):
        draws = policy.draw(seen := states(2000), qac.DRAWS).detach()
        loss = qac.sampled_gradient_loss(
            policy.log_probability(seen, draws), one_step_q(seen, draws), baseline
        )
        samples.append(gradient_of(-loss, policy.parameters()))
    assert_matches(samples, gradient_of(objective(policy, 1), policy.parameters()))


def test_the_deterministic_gradient_with_the_true_q():
    policy = set_linear(GaussianPolicy(SPACES, (), 0.5))
    losses = (
        td3.deterministic_gradient_loss(lambda s, a: one_step_q(s, a)[None], policy, states(500))
        for _ in range(25)
    )
    samples = [gradient_of(-loss, policy.mean.parameters()) for loss in losses]
    assert_matches(samples, gradient_of(objective(policy, 1), policy.mean.parameters()))


def test_the_soft_gradient_matches_quadrature():
    """The density of a = tanh(u) comes from torch's own change of variables."""
    policy = SquashedGaussianPolicy(SPACES, ())
    bias = policy.head.layers[0].bias
    bias.data, seen = torch.tensor([0.4, -0.5]), torch.zeros(4000, 1)
    normal = torch.distributions.Normal(bias[0], bias[1].exp())
    squashed = torch.distributions.TransformedDistribution(
        normal, torch.distributions.TanhTransform()
    )
    grid = torch.linspace(-0.9999, 0.9999, 4001)
    log_density = squashed.log_prob(grid)
    exact = torch.trapezoid(log_density.exp() * (-((1 + grid) ** 2) - 0.3 * log_density), grid)
    samples = []
    for _ in range(25):
        action, log_probability = policy.sample_with_log_probability(seen)
        values = one_step_q(1, action) + torch.tensor([[0], [1]])
        samples.append(gradient_of(sac.soft_value(values, log_probability, 0.3).mean(), [bias]))
    assert_matches(samples, gradient_of(exact, [bias]))
