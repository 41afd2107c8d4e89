"""What the first half of a tick hands to the second."""

from typing import NamedTuple

from pg_arm_deploy.base.arrays import Tensor
from pg_arm_envs.collision.clearance import Clearances
from pg_arm_envs.collision.guard import Margins
from pg_arm_envs.control.request import Request
from pg_arm_envs.control.state import LawState


class Observed(NamedTuple):
    """The observation, and what `act` and the reward need besides.

    Attributes:
        way: From the arm to the solution of its inverse kinematics, (batch, joints) [joint units].
        heading: Likewise to where it is heading, which in a scene may be the goal's door.
        freedom: For the network to make small detours, from 0 to 1, (batch, 1).
        full_step: What a scaled action of 1 asks for, (batch, joints) [rad or m].
        error: The task's, once the arm has caught up, (batch, 1) [reaches].
    """

    observation: Tensor
    way: Tensor
    heading: Tensor
    freedom: Tensor
    full_step: Tensor
    feedforward: Tensor
    error: Tensor
    near: Clearances
    margins: Margins
    state: LawState


class Computed(NamedTuple):
    """The rows (batch, 1) whose step is not the network's, and that step."""

    rows: Tensor
    step: Tensor


class Extras(NamedTuple):
    """What else `observe` found. `computed` is None if the optional inputs are left out."""

    parts: dict[str, Tensor]
    request: Request
    computed: Computed | None
