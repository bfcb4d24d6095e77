"""The markdown pages of a published folder: a README, and a page for each suite."""

from collections.abc import Sequence
from pathlib import Path

from ..ranking.board import Board, Row, Scoreboard
from ..ranking.overall import overalls
from . import markdown, wording
from .folder import check_replaceable, write_markdown, write_suite_page
from .result_tables import core_table

# Backticks mark code, on the site too.
STEPS_TO_SUBMIT = [
    "Put your method in an installable plugin (`rirbench new NAME --task TASK`), and check it with "
    "`rirbench verify NAME`. Give it one set of defaults for all suites, and state `trained_on` if "
    "it has learned anything. Tune on `--split validation`, never on the test.",
    "Run the core suites, and any others whole: `rirbench run --suite core --methods NAME "
    "--with-published`.",
    "In a clone of rirbench, run `rirbench publish PATH/TO/results --to leaderboards --methods "
    "NAME` and `make tables`.",
    "Open a pull request with the changed files and a link to your plugin. Anyone can then confirm "
    "the figures with `rirbench check --against leaderboards --methods NAME`.",
]
OTHER_LANGUAGES = "Results from `rirbench score` are welcome too, and are marked as self-reported."


def check_leaderboards(folder: Path, suites: Sequence[str]) -> None:
    """Refuse to publish into a folder where a page would replace a file of the user's."""
    for name in ["README", *suites]:
        check_replaceable(folder / f"{name}.md", markdown.SIGNATURE)


def write_leaderboards(folder: Path, scoreboards: Sequence[Scoreboard]) -> None:
    """Write each suite's page, and a README with the overall tables and each suite's winners."""
    for scoreboard in scoreboards:
        write_suite_page(folder, scoreboard)
    steps = "\n".join(f"{number}. {step}" for number, step in enumerate(STEPS_TO_SUBMIT, 1))
    parts = ["# Leaderboards"]
    by_task = sorted(scoreboards, key=lambda scoreboard: scoreboard.task.name)
    if core := [core_table(overall) for overall in overalls(by_task)]:
        parts.append(markdown.core_tables(core))
    for heading, group in wording.grouped(by_task).items():
        parts += [f"## {markdown.escape(heading)}", _winners(group)]
    shown = [row for table in core for row in table.every_row]
    shown += [row for scoreboard in by_task for row in _leaders(scoreboard.boards()[0])]
    parts += [*map(markdown.escape, wording.caveats(shown)), "## Submitting results", steps]
    write_markdown(folder / "README.md", "\n\n".join([*parts, OTHER_LANGUAGES]) + "\n")


def _leaders(board: Board) -> list[Row]:
    """Return the rows of rank 1, or the first row where there are no ranks."""
    return [row for row in board.rows if row.overall.rank == 1] or board.rows[:1]


def _winners(scoreboards: Sequence[Scoreboard]) -> str:
    """Return a table of each suite's best methods, their value, and that of chance."""
    rows = []
    for scoreboard in scoreboards:
        name, board = scoreboard.layout.name, scoreboard.boards()[0]
        best = ", ".join(map(wording.method_name, _leaders(board)))
        texts = map(markdown.escape, [scoreboard.task.name, board.metric.heading, best])
        top = board.rows[0].overall
        value = wording.value(board, top)
        if top.value is not None and top.behind < top.cases:
            value += f" on {wording.gaps(top)}"
        chance = next((row.overall.value for row in board.rows if row.is_chance), None)
        chance_value = wording.figure(chance, board.metric.decimals)
        rows.append([f"[{name}]({name}.md)", *texts, value, chance_value])
    headings = ["Suite", "Task", "Ranked by", "Best method", "Best", "Chance"]
    return markdown.grid(headings, rows, left=4)
