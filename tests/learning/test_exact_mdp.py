"""The estimators on an MDP small enough to list every trajectory, so expectations are exact.

Two states, two actions and at most two steps; the first step may end the episode. The true
gradient comes from differentiating the Bellman recursion, which uses no log-probability.
"""

import itertools

import gymnasium
import numpy as np
import pytest
import torch

from pg_arm import estimate_objective
from pg_arm.learning import estimators
from pg_arm.learning.advantages import generalised_advantages
from pg_arm.learning.collector import Trajectories, Transitions
from pg_arm.methods import qac, reinforce
from pg_arm.vec_env.protocol import Spaces

GAMMA = 0.8
REWARD = torch.tensor([[4.0, 6.0], [9.0, 3.0]])
MOVES = torch.tensor([[[0.5, 0.3], [0.1, 0.9]], [[0.0, 1.0], [0.6, 0.2]]])  # The rest ends it.
STATES = torch.eye(2)
ESTIMATORS = list(itertools.product(["whole", "to-go"], ["none", "mean", "optimal", "value"]))


def make_learner(returns="whole", baseline="none"):
    settings = reinforce.Settings(
        steps=1, envs=2, learning_rate=1, hidden=(), returns=returns, baseline=baseline
    )
    learner = reinforce.Learner(Spaces(2, 2, discrete=True), settings)
    learner.actor.scores.layers[0].weight.data = torch.tensor([[1.2, -0.4], [-0.3, 0.5]])
    learner.critic.layers[0].weight.data = torch.tensor([[8.0, 5.0]])  # Wrong, on purpose.
    return learner


def gradient_of(value, policy):
    return torch.cat(
        [part.flatten() for part in torch.autograd.grad(value, list(policy.parameters()))]
    )


def true_values(policy):
    """J, the first step's Q, and the last step's V."""
    chances = policy.scores(STATES).softmax(1)
    last_value = (chances * REWARD).sum(1)
    first_q = REWARD + GAMMA * MOVES @ last_value
    return chances[0] @ first_q[0], first_q, last_value


def all_paths(policy):
    """Each trajectory, as (state, action) pairs, and its probability."""
    chances = policy.scores(STATES).softmax(1).detach()
    for first in range(2):
        yield [(0, first)], chances[0, first] * (1 - MOVES[0, first].sum())
        for state, second in itertools.product(range(2), repeat=2):
            yield (
                [(0, first), (state, second)],
                chances[0, first] * MOVES[0, first, state] * chances[state, second],
            )


def as_batch(paths):
    alive = torch.tensor([[time < len(path) for path in paths] for time in range(2)])
    state, action = torch.tensor([(path + path)[:2] for path in paths]).permute(2, 1, 0)
    goes_on = torch.stack([alive[1], torch.zeros_like(alive[1])])
    steps = (STATES[state], action, REWARD[state, action] * alive, STATES[state.flip(0)])
    return Trajectories(Transitions(*steps, GAMMA * goes_on, ~goes_on), alive)


def expectation(policy, count, estimate):
    """The exact mean of `estimate` over all batches of `count` trajectories."""
    total = 0
    for chosen in itertools.product(all_paths(policy), repeat=count):
        paths, chances = zip(*chosen, strict=True)
        total = total + torch.stack(chances).prod() * estimate(as_batch(paths))
    return total


@pytest.fixture
def exact():
    policy = make_learner().actor
    gradient = gradient_of(true_values(policy)[0], policy)
    assert gradient.abs().min() > 0.05
    return gradient


@pytest.mark.parametrize(("returns", "baseline"), ESTIMATORS)
def test_each_of_reinforces_estimators_is_unbiased(exact, returns, baseline):
    learner = make_learner(returns, baseline)
    mean = expectation(
        learner.actor, 2, lambda batch: gradient_of(-learner.actor_loss(batch), learner.actor)
    )
    assert torch.allclose(mean, exact, atol=1e-5)


def test_the_mean_of_the_same_batch_would_shrink_the_gradient(exact):
    policy = make_learner().actor

    def naive(batch):
        returns = estimators.trajectory_return(batch)
        weight = (returns - returns.mean()) * batch.alive
        return gradient_of(
            -estimators.policy_gradient_loss(estimators.log_probabilities(policy, batch), weight),
            policy,
        )

    assert torch.allclose(expectation(policy, 3, naive), exact * 2 / 3, atol=1e-5)


@pytest.mark.parametrize("returns", ["whole", "to-go"])
def test_the_optimal_baseline_has_the_least_variance_of_any_constant(returns):
    learner = make_learner()
    paths, chances = zip(*all_paths(learner.actor), strict=True)
    batch, chances = as_batch(paths), torch.stack(chances)
    plain = estimators.action_weights(batch, returns, "none", learner.actor, learner.critic)
    score, gradient = (
        estimators.episode_gradients(learner.actor, batch, w) for w in (batch.alive.float(), plain)
    )

    def variance(baseline):
        estimates = gradient - baseline * score
        return chances @ (estimates - chances @ estimates).square().sum(1)

    # A batch that holds each trajectory in proportion to its probability.
    copies = (200_000 * chances).round().long()
    optimal = estimators.optimal_baseline(
        *(x.repeat_interleave(copies, 0) for x in (score, gradient))
    )[0]
    mean_return = chances @ estimators.trajectory_return(batch)
    for other in (0, mean_return, optimal - 0.05, optimal + 0.05):
        assert variance(optimal) < variance(other)


def test_the_policy_gradient_theorem_with_the_true_q(exact):
    policy = make_learner().actor
    _, first_q, _ = true_values(policy)
    visits = GAMMA * policy.scores(STATES).softmax(1)[0].detach() @ MOVES[0]
    terms = [(1, 0, first_q.detach()), (visits[0], 0, REWARD), (visits[1], 1, REWARD)]
    loss = sum(
        weight * qac.exact_gradient_loss(policy.log_probabilities(STATES[[state]]), q[[state]])
        for weight, state, q in terms
    )
    assert torch.allclose(gradient_of(-loss, policy), exact, atol=1e-5)


@pytest.mark.parametrize("gae_lambda", [0, 0.6, 1])
def test_advantages_from_the_true_v_are_unbiased(exact, gae_lambda):
    policy = make_learner().actor
    objective, _, last_value = (value.detach() for value in true_values(policy))

    def estimate(batch):
        second = batch.steps.observation[1] @ last_value
        value, next_value = (
            torch.stack([objective.expand(1), second]),
            torch.stack([second, 0 * second]),
        )
        advantage = generalised_advantages(batch.steps, value, next_value, gae_lambda)
        weight = estimators.discounts_from_start(batch) * advantage
        return gradient_of(
            -estimators.policy_gradient_loss(estimators.log_probabilities(policy, batch), weight),
            policy,
        )

    assert torch.allclose(expectation(policy, 1, estimate), exact, atol=1e-5)


class Mdp(gymnasium.Env):
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.time = 0, 0
        return 0, {}

    def step(self, action):
        reward, moves = REWARD[self.state, action], MOVES[self.state, action].cumsum(0).numpy()
        self.state, self.time = int(np.searchsorted(moves, self.np_random.random())), self.time + 1
        return self.state, reward, self.state == 2 or self.time == 2, False, {}


def test_the_monte_carlo_objective_and_its_standard_error():
    policy = make_learner().actor
    objective = true_values(policy)[0].item()
    spread = expectation(
        policy, 1, lambda batch: (estimators.trajectory_return(batch) - objective) ** 2
    ).sqrt()
    torch.manual_seed(0)
    estimate = estimate_objective(lambda s: policy.sample(STATES[[s]]).item(), Mdp(), 3000, GAMMA)
    assert estimate.standard_error == pytest.approx(spread.item() / 3000**0.5, rel=0.05)
    assert estimate.mean == pytest.approx(objective, abs=3 * estimate.standard_error)
