"""The deep deterministic policy gradient: TD3 without its three guards."""

from dataclasses import dataclass
from typing import ClassVar

from pg_arm.methods import td3


@dataclass(frozen=True, kw_only=True)
class Settings(td3.Settings):
    critics: ClassVar[int] = 1
    actor_delay: ClassVar[int] = 1
    target_noise: ClassVar[float] = 0.0


Learner, REFUSES = td3.Learner, td3.REFUSES
ARM_DEFAULTS = Settings(**vars(td3.ARM_DEFAULTS))
OTHER_DEFAULTS = Settings(**vars(td3.OTHER_DEFAULTS))
