"""The report's sections on the goals that failed."""

from collections.abc import Callable, Iterable, Sequence
from html import escape

from pg_arm.evaluation import charts
from pg_arm.evaluation.cell_chart import cell
from pg_arm.evaluation.episodes import EpisodeResults
from pg_arm.evaluation.evaluator import Evaluator
from pg_arm.evaluation.score import Score

LISTED_FAILURES = 20  # of each kind


def where_it_fails(evaluator: Evaluator, results: EpisodeResults, score: Score) -> str:
    if not evaluator.scene:
        return charts.workspace(results)
    rows = [
        (name, str(region.episodes), str(region.failed), f"about {region.reachable:.0%}")
        for name, region in score.regions.items()
    ]
    heading = ["goal region", "episodes", "failed", "share in which the arm has room"]
    by_region = table(heading, rows) if rows else ""
    return by_region + cell(results, evaluator.scene, evaluator.arm.rig)


def failures_by_kind(replay: Callable[[int], str], score: Score) -> str:
    """`replay` gives the command that shows an episode."""
    sections = []
    for kind, count in score.failures.items():
        rows = [
            (
                str(goal.episode),
                "{:.3f}, {:.3f}, {:.3f}".format(*goal.position),
                *[goal.region or ""] * bool(score.regions),
                f"{goal.error_mm:.1f}",
                replay(goal.episode),
            )
            for goal in [goal for goal in score.failed_goals if goal.kind == kind][:LISTED_FAILURES]
        ]
        shown = f" (the first {len(rows)} are listed)" * (len(rows) < count)
        heading = ["episode", "goal [m]", *["region"] * bool(score.regions), "error [mm]"]
        listed = table([*heading, "to watch it"], rows, "commands")
        sections.append(f"<h3>{kind.capitalize()}: {count}{shown}</h3>{listed}")
    return "".join(sections) or "<p>No episode failed.</p>"


def table(heading: Sequence[str], rows: Iterable[Sequence[str]], style: str = "") -> str:
    def line(cells: Sequence[str], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    body = "\n".join(line(row, "td") for row in rows)
    return f'<table class="{style}">{line(heading, "th") if heading else ""}\n{body}</table>'
