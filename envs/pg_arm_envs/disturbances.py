"""How a real arm differs from the ideal one."""

from dataclasses import dataclass, replace

from pg_arm_deploy.base.checks import require

Range = tuple[float, float]
STOCK_HZ, STOCK_GAIN = 240, 0.1  # PyBullet's own
FINE_RESOLUTION = 5e-4  # rad; the coarsest encoder that holds a millimetre with no special care
SLIDING_SHARE = 0.5  # of the friction at rest, which is left once a joint has broken loose
SERVO_FLAWS = ("dead_band", "backlash", "friction", "sag")
_BOUNDS = {
    "delay_ms": (0, 500),
    "jitter_ms": (0, 100),
    "noise": (0, 0.05),
    "resolution": (0, 0.05),
    "gain": (0.01, 1),
    "payload": (0, 10_000),
    "dropped": (0, 0.9),
    **dict.fromkeys(SERVO_FLAWS, (0, 0.1)),
}


@dataclass(frozen=True)
class Disturbances:
    """What a real arm adds. Each episode draws each of these from its lowest to its highest."""

    delay_ms: Range = (0.0, 100.0)
    """How late commands reach the servos."""
    jitter_ms: Range = (0.0, 10.0)
    """Up to this much more, drawn anew at each tick."""
    noise: Range = (0.0, 5e-4)
    """The encoders' standard deviation [rad]."""
    resolution: Range = (0.0, FINE_RESOLUTION)
    """The encoders' step [rad]."""
    gain: Range = (0.06, 0.15)
    """The share of its error that a servo removes in 1/240 s; PyBullet's own is 0.1."""
    payload: Range | None = None
    """Mass added to the last link [kg]; by default, up to cell.spare_payload."""
    dropped: Range = (0.0, 0.05)
    """The share of readings that repeat the last one."""
    dead_band: Range = (0.0, 0.0)
    """The error, either way, that a servo ignores [rad]."""
    backlash: Range = (0.0, 0.0)
    """The whole play of a joint's gears [rad]."""
    friction: Range = (0.0, 0.0)
    """The further error at which a joint breaks loose; it then slips by half of it [rad]."""
    sag: Range = (0.0, 0.0)
    """How far gravity bends the most loaded joint in its worst pose [rad]."""

    def __post_init__(self) -> None:
        for name, (least, most) in _BOUNDS.items():
            ends = getattr(self, name)
            holds = ends is None or (len(ends) == 2 and least <= ends[0] <= ends[1] <= most)
            require(holds, name, ends, f"a lowest and a highest, from {least:g} to {most:g}")

    @property
    def has_flaws(self) -> bool:
        """Whether a joint may come to rest away from its target, even with no payload."""
        return any(getattr(self, name)[1] > 0 for name in SERVO_FLAWS)

    @property
    def lost_motion(self) -> float:
        """The most that a target can turn back before its joint follows [rad]."""
        return 2 * (self.dead_band[1] + self.friction[1]) + self.backlash[1]

    def for_payload(self, spare_payload: float) -> "Disturbances":
        return replace(self, payload=self.payload or (0.0, spare_payload))


NO_DISTURBANCES = Disturbances(
    **dict.fromkeys(_BOUNDS, (0.0, 0.0)) | {"gain": (STOCK_GAIN, STOCK_GAIN)}
)
