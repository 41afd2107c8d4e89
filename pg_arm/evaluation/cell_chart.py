"""The report's picture of a user's cell: its shapes and goal regions, and the goals among them."""

from typing import Any

import numpy as np
import trimesh
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.spatial import ConvexHull

from pg_arm.evaluation.charts import embedded, marked_goals
from pg_arm.evaluation.episodes import EpisodeResults
from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.scene import Pose, Scene
from pg_arm_deploy.shape_rows import CENTRE, KIND, QUATERNION, Kind
from pg_arm_envs.model.workcell import Workcell
from pg_arm_envs.sim.scene import half_sizes

VIEWS = {"Along z": [0, 1], "Along y": [0, 2], "Along x": [1, 2]}
BORDER = 0.06  # of the picture's longest side
# From -1 to 1 along each axis.
UNIT_VERTICES = {
    Kind.BOX: trimesh.creation.box(extents=(2, 2, 2)).vertices,
    Kind.CYLINDER: trimesh.creation.cylinder(radius=1, height=2).vertices,
    Kind.SPHERE: trimesh.creation.icosphere(subdivisions=2).vertices,
}
SHAPE_STYLE = {"facecolor": ("#8a6d3b", 0.12), "edgecolor": "#8a6d3b", "linewidth": 0.7}
REGION_STYLE = {"fill": False, "edgecolor": "C9", "linestyle": "--", "linewidth": 0.9}


def cell(results: EpisodeResults, scene: Scene, workcell: Workcell) -> str:
    shapes = [_vertices(row) for row in scene.rows()]
    fixed = [_vertices(obstacle.row) for obstacle in workcell.obstacles]
    regions = [
        region.pose.apply(UNIT_VERTICES[Kind.BOX] * region.size / 2)
        for region in scene.goal_regions.values()
    ]
    shown = np.vstack([np.zeros(3), results.goal, *shapes]).clip(-workcell.extent, workcell.extent)
    border = BORDER * np.ptp(shown, axis=0).max()
    bounds = np.stack([shown.min(axis=0) - border, shown.max(axis=0) + border], axis=1)

    figure = Figure(figsize=(10, 8.6), layout="constrained")
    *panels, key = figure.subplots(2, 2).flat
    for axes, (title, (across, up)) in zip(panels, VIEWS.items(), strict=True):
        # From above, the table would only tint the whole picture.
        _outline(axes, shapes + fixed * (up == 2), [across, up], "shape", SHAPE_STYLE)
        _outline(axes, regions, [across, up], "goal region", REGION_STYLE)
        axes.plot(0, 0, "k^", label="the arm's root")
        for goals, style in marked_goals(results):
            axes.scatter(goals[:, across], goals[:, up], **style, zorder=3)
        axes.set(title=title, xlabel=f"{'xyz'[across]} [m]", ylabel=f"{'xyz'[up]} [m]")
        axes.set(xlim=bounds[across], ylim=bounds[up], aspect="equal")
    key.legend(*panels[0].get_legend_handles_labels(), loc="center")
    key.set_axis_off()
    return embedded(figure, "The cell's shapes and goals, with the failures marked by kind")


def _vertices(row: Array) -> Array:
    pose = Pose(tuple(row[CENTRE]), tuple(row[QUATERNION]))
    return pose.apply(UNIT_VERTICES[Kind(int(row[KIND]))] * half_sizes(row))


def _outline(
    axes: Axes, solids: list[Array], view: list[int], label: str, style: dict[str, Any]
) -> None:
    for number, vertices in enumerate(solids):
        flat = vertices[:, view]
        axes.fill(*flat[ConvexHull(flat).vertices].T, label=None if number else label, **style)
