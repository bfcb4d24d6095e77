"""The tables of a published folder."""

from collections.abc import Sequence
from pathlib import Path

from ..ranking.board import Board, Scoreboard
from . import markdown, wording
from .folder import check_replaceable, write_markdown, write_suite_page

HOW_TO_SUBMIT = """\
## Submitting results

1. Put your method in an installable plugin (`rirbench new NAME --task TASK`), and check it with
   `rirbench verify NAME`. Give it one set of defaults for all suites, and state `trained_on` if it
   has learned anything. Tune on `rirbench.training_cases`, never on a suite.
2. Run whole suites: `rirbench run --suite SUITE --methods NAME --with-published`.
3. In a clone of rirbench, run `rirbench publish PATH/TO/results --to leaderboards --methods NAME`
   and `make tables`.
4. Open a pull request with the changed files and a link to your plugin. Anyone can then confirm the
   figures with `rirbench check --against leaderboards --methods NAME`.

Results from `rirbench score` are welcome too, and are marked as self-reported.
"""


def check_leaderboards(folder: Path, suites: Sequence[str]) -> None:
    for name in ["README", *suites]:
        check_replaceable(folder / f"{name}.md", markdown.SIGNATURE)


def write_leaderboards(folder: Path, scoreboards: Sequence[Scoreboard]) -> None:
    for scoreboard in scoreboards:
        write_suite_page(folder, scoreboard)
    write_markdown(
        folder / "README.md", f"# Leaderboards\n\n{winners(scoreboards)}\n\n{HOW_TO_SUBMIT}"
    )


def leaders(board: Board) -> str:
    """The methods of rank 1, or the first row where there are no ranks."""
    rows = [row for row in board.rows if row.overall.rank == 1] or board.rows[:1]
    return ", ".join(map(wording.method_name, rows))


def winners(scoreboards: Sequence[Scoreboard]) -> str:
    rows = []
    for scoreboard in sorted(scoreboards, key=lambda scoreboard: scoreboard.task.name):
        name, board = scoreboard.layout.name, scoreboard.boards()[0]
        chance = next((row.overall.value for row in board.rows if row.is_chance), None)
        texts = [scoreboard.task.name, board.metric.heading, leaders(board)]
        figures = [
            wording.figure(x, board.metric.decimals) for x in (board.rows[0].overall.value, chance)
        ]
        rows.append([f"[{name}]({name}.md)", *map(markdown.escape, texts), *figures])
    return markdown.grid(
        ["Suite", "Task", "Ranked by", "Best method", "Best", "Chance"], rows, left=4
    )
