"""The real-time loop, as its users meet it."""

import contextlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from numpy.typing import ArrayLike

from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.termination import SignalTrap
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.drivers.protocol import Driver, has_gripper
from pg_arm_deploy.loop.goal_checks import GoalChecker
from pg_arm_deploy.loop.goal_queue import GoalQueue, Status
from pg_arm_deploy.loop.options import LoopOptions
from pg_arm_deploy.loop.rehearsal import require_playable
from pg_arm_deploy.loop.report import RunReport
from pg_arm_deploy.loop.servo_loop import ServoLoop
from pg_arm_deploy.loop.waypoint import GoalSource
from pg_arm_deploy.scene import Pose, Scene, Shape


class Loop:
    """Steers an arm in the background for as long as its `with` block lasts, then brakes it.

    The arm must be at rest. In the main thread, Ctrl-C and the signals that would end the process
    leave the block; further signals wait until the arm has stopped.

    Args:
        goals: Visited in turn. Each is a point, a `Waypoint` or a `Goal`, or a function of the
            seconds run that gives one.
        obstacles: Those at the start, as for `set_obstacles`.
        scene: The one at the start, for a policy of the task `scene`; by default an empty one.
        is_done: Ends the run early; it is given the seconds run and the status.

    Raises:
        PgArmError: If the run cannot begin. Nothing has been sent then.
    """

    def __init__(
        self,
        controller: Controller,
        driver: Driver,
        *goals: GoalSource,
        obstacles: ArrayLike | None = None,
        scene: Scene | None = None,
        options: LoopOptions | None = None,
        is_done: Callable[[float, Status], bool] = lambda *_: False,
    ) -> None:
        options = options or LoopOptions()
        checker = GoalChecker(controller, has_gripper(driver))
        self._goal_queue = GoalQueue(
            checker, goals, checker.surroundings(obstacles, scene), options.dry_run
        )
        self._setup = (controller, driver, self._goal_queue, options)
        self._controller, self._is_done, self._has_begun = controller, is_done, False

    def __enter__(self) -> "Loop":
        self._servo = ServoLoop(*self._setup, lambda seconds: self._is_done(seconds, self.status))
        self._has_begun = True
        self._trap = SignalTrap(lambda name: self._servo.end("interrupted", f"It received {name}."))
        self._leaving = contextlib.ExitStack()
        self._leaving.enter_context(self._trap.installed())
        watchdog = self._leaving.enter_context(ThreadPoolExecutor(1, "pg_arm watchdog"))
        self._report = watchdog.submit(self._servo.run)
        self._trap.armed = True  # No signal may raise before the block is there to brake.
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._trap.armed = False
        self._servo.end("interrupted" if kind else "finished", "The caller ended the run.")
        self._leaving.close()

    @property
    def status(self) -> Status:
        return self._goal_queue.status

    def set_goal(self, goal: GoalSource) -> None:
        """From any thread, at any rate. A goal that is refused raises here, and changes nothing."""
        self._goal_queue.follow(self._goal_queue.checked([goal]))

    def follow(self, waypoints: Sequence[GoalSource]) -> None:
        """Visit each in turn. The status is `moving` until the last, or until one is blocked.

        A program with a straight move or joint angles is first played offline, from where the
        arm is, and refused unless every waypoint is reached.
        """
        queue = self._goal_queue
        moves = queue.checked(waypoints)
        if self._has_begun:
            require_playable(self._controller, moves, self._servo.command, queue.surroundings)
        queue.follow(moves)

    def set_obstacles(self, obstacles: ArrayLike) -> None:
        """Replace the spheres, rows of x, y, z and radius [m], and keep the goals."""
        checked = self._goal_queue.checker.obstacles(obstacles)
        self._goal_queue.change_surroundings(lambda now: replace(now, obstacles=checked))

    @property
    def scene(self) -> Scene:
        """As it is now. Any thread may change it. A refused change raises, and is not made."""
        return self._goal_queue.surroundings.require_scene()

    def set_scene(self, scene: Scene) -> None:
        """Replace all shapes at once. The carried part stays, unless `scene` has one."""
        require(isinstance(scene, Scene), "scene", scene, "a Scene, such as Scene.load gives")
        self._edit(lambda now: scene if scene.carried else replace(now, shapes=scene.shapes))

    def add_shape(self, name: str, shape: Shape) -> None:
        self._edit(lambda now: now.added(name, shape))

    def move_shape(
        self,
        name: str,
        position: ArrayLike,
        quaternion: ArrayLike | None = None,
        rpy: ArrayLike | None = None,
    ) -> None:
        """With neither `quaternion` nor `rpy`, the shape stays turned as it is."""
        self._edit(lambda now: now.moved(name, position, quaternion, rpy))

    def remove_shape(self, name: str) -> None:
        """`name` may also be the carried part's."""
        self._edit(lambda now: now.removed(name))

    def pick_up(self, name: str) -> None:
        """Make the shape the carried part, held where it is now. The gripper does not move."""
        tool = self._tool_pose()
        self._goal_queue.change_surroundings(lambda now: now.picked_up(name, tool))

    def put_down(self) -> None:
        """Make the carried part a shape, where it is now. The gripper does not move."""
        tool = self._tool_pose()
        self._goal_queue.change_surroundings(lambda now: now.put_down(tool))

    def set_speed(self, speed: float) -> None:
        """Change to this share of the speed, as quickly as the limits allow. Waypoints' own
        speeds are shares of it."""
        self._servo.set_speed(speed)

    def wait(self, timeout: float | None = None) -> Status:
        """Until the arm is no longer `moving`, or for `timeout` seconds."""
        return self._goal_queue.wait(timeout)

    def stop(self) -> None:
        """From any thread: brake, and end the run."""
        self._servo.end("interrupted", "The caller stopped the run.")

    def report(self) -> RunReport:
        """Waits for the run to end."""
        return self._report.result()

    def _edit(self, edit: Callable[[Scene], Scene]) -> None:
        self._goal_queue.change_surroundings(lambda now: now.with_scene(edit(now.require_scene())))

    def _tool_pose(self) -> Pose:
        if not self._has_begun:
            raise PgArmError("The loop has not begun, so it does not know where the tool is.")
        return self._goal_queue.checker.probe.tool_pose(self._servo.position)
