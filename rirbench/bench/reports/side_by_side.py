"""Pictures of a case: one estimate for a report, or several side by side."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.text import Text

from ...core.method import resolve
from ...core.task import Task
from ...formats.pictures import new_figure
from .request import DrawnCase

_MOST_ACROSS = 3
"""The number of panels in a row."""


class _NotebookFigure(Figure):
    def _repr_png_(self) -> bytes:
        """Let a notebook show it, which shows a plain Figure only once pyplot has drawn."""
        self.savefig(picture := io.BytesIO(), format="png")
        return picture.getvalue()


def main_scores(task: Task, scores: Mapping[str, float]) -> list[str]:
    """Return the scores that `check` compares, each as text such as "NMSE (dB): -3.20"."""
    shown = [m for m in task.metrics if m.name in task.tolerances and m.name in scores]
    return [f"{metric.heading}: {scores[metric.name]:z.{metric.decimals}f}" for metric in shown]


def side_by_side(
    task: Task, problem: Any, truth: Any, panels: Sequence[tuple[str, Any, Mapping[str, float]]]
) -> Figure:
    """Draw several estimates of one case. Each of the `panels` is (name, estimate, scores)."""
    assert task.draw
    across, down = min(len(panels), _MOST_ACROSS), -(-len(panels) // _MOST_ACROSS)
    figure = _NotebookFigure((5.5 * across, 6 * down), layout="constrained")
    parts = figure.subfigures(down, across, squeeze=False).flat
    for part, (name, estimate, scores) in zip(parts, panels, strict=False):
        resolve(task.draw)(part, problem, truth, estimate)
        title = "\n".join(filter(None, [name, "; ".join(main_scores(task, scores)[:2])]))
        part.suptitle(title, fontsize="medium", parse_math=False)
    return figure


def case_figure(task: Task, case: DrawnCase, estimate: Any, inches: float) -> tuple[Figure, str]:
    """Return the task's square picture of an estimate, and its caption.

    No text in it is smaller than matplotlib's current font size.
    """
    assert task.draw
    figure = new_figure(inches, inches)
    caption = resolve(task.draw)(figure, case.problem, case.truth, estimate)
    size = Text().get_fontsize()
    for text in figure.findobj(Text):
        text.set_fontsize(max(text.get_fontsize(), size))
    return figure, caption if isinstance(caption, str) else ""
