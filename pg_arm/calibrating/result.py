"""What a calibration found."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Correction:
    """One parameter. `error` is its standard error; None if it was left at 0, undetermined."""

    name: str
    value: float
    error: float | None
    is_angle: bool

    def in_words(self) -> str:
        if self.error is None:
            return "not determined by these poses, and left at 0"
        scale, unit = (math.degrees(1), "°") if self.is_angle else (1e3, " mm")
        return f"{scale * self.value:+7.2f}{unit} ± {scale * self.error:.2f}"


@dataclass(frozen=True)
class Calibration:
    """Lengths are in metres and angles in radians, unless a name says otherwise.

    Attributes:
        policy: The corrected file.
        zeros: Each joint's true angle, less its reading.
        tool_shift: Added to the tool point, along the tool frame's x, y and z.
        fixed_point: Where it was found to be, if any pose touched it.
        before_mm: The root mean square and the largest error of the touches, by the given file.
        held_out_mm: The same after calibration, each pose by a fit that left it out.
    """

    policy: str
    poses: int
    zeros: list[Correction]
    tool_shift: list[Correction]
    fixed_point: list[float] | None
    before_mm: tuple[float, float]
    held_out_mm: tuple[float, float]

    def in_words(self) -> str:
        rows = [(f"zero of {each.name}", each.in_words()) for each in self.zeros]
        rows += [(f"tool along its {each.name}", each.in_words()) for each in self.tool_shift]
        if self.fixed_point:
            rows.append(("fixed point [m]", " ".join(f"{x:.4f}" for x in self.fixed_point)))
        errors = {"error before": self.before_mm, "after, on poses left out": self.held_out_mm}
        rows += [(n, "{:.2f} mm rms, at most {:.2f}".format(*each)) for n, each in errors.items()]
        width = max(len(name) for name, _ in rows)
        lines = [f"From {self.poses} poses:", *(f"  {n:{width}}  {text}" for n, text in rows)]
        if self.fixed_point and self.zeros[0].error is None:
            lines.append(
                "One fixed point cannot show the first joint's zero, and the errors above leave "
                "it out. Touch a known point too."
            )
        return "\n".join(lines)
