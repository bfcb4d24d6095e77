"""Publishing: the tables and the scores behind them, without estimates, which may hold GPL data."""

from collections.abc import Sequence

from ..core.registry import Registry
from ..errors import InputError
from ..formats.atomic import write_text
from ..ranking.board import Board, Scoreboard
from ..results.fingerprint import scorer_fingerprint
from ..results.records import Record, Results
from ..results.store import Store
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


def publish(
    registry: Registry, all_results: Sequence[Results], target: Store, *, replace: bool = False
) -> None:
    """Add the results to those in `target`, and write all of its tables anew."""
    if any(target.folder.glob("records/*/*/*.npz")):
        raise InputError(f"'{target.folder}' holds a run's results. Publish to another folder.")
    for name in ["README", *(results.layout.name for results in all_results)]:
        check_replaceable(target.folder / f"{name}.md", markdown.SIGNATURE)
    for results in all_results:
        scorer = scorer_fingerprint(registry.task(results.layout.task))
        if any(
            record.status == "ok" and record.scorer not in ("", scorer)
            for record in results.records
        ):
            raise InputError(
                f"The metrics have changed since {results.layout.name} was run. Run it again with "
                "any method, which scores the stored estimates anew."
            )
    for results in [_merged(results, target, replace) for results in all_results]:
        _write_records(results, target)
    scoreboards = [Scoreboard(registry.task(r.layout.task), r) for r in target.all_results()]
    for scoreboard in scoreboards:
        write_suite_page(target.folder, scoreboard)
    write_markdown(
        target.folder / "README.md", f"# Leaderboards\n\n{winners(scoreboards)}\n\n{HOW_TO_SUBMIT}"
    )


def _merged(new: Results, target: Store, replace: bool) -> Results:
    """The new results, and the published ones that are of other methods or of the same code."""
    if new.layout.name not in target.suites():
        return new
    old = target.results(new.layout.name)
    methods = old.methods | new.methods
    kept = [
        r for r in old.records if methods[r.method].fingerprint == old.methods[r.method].fingerprint
    ]
    records = {(record.case_key, record.method): record for record in kept + new.records}
    for label in new.methods.keys() & {record.method for record in kept}:
        environments = old.methods[label].environments + new.methods[label].environments
        methods[label] = methods[label].model_copy(update={"environments": environments})
    merged = Results(new.suite, methods, list(records.values()))
    lost = {(r.case, r.method) for r in old.records} - {(r.case, r.method) for r in merged.records}
    if lost and not replace:
        raise InputError(
            f"Publishing {new.layout.name} would drop {len(lost)} published results of "
            f"{', '.join(sorted({method for _, method in lost}))}, which came from other code or "
            "other cases. Run those too, or allow it with --replace."
        )
    return merged


def _line(record: Record) -> str:
    short = {name: float(f"{value:.7g}") for name, value in record.scores.items()}
    seconds = record.seconds and float(f"{record.seconds:.3g}")
    brief = record.model_copy(update={"scores": short, "seconds": seconds})
    return brief.model_dump_json(exclude={"fingerprint", "scorer", "environment"}) + "\n"


def _write_records(results: Results, target: Store) -> None:
    suite, entries = results.layout.name, []
    for label, entry in results.methods.items():
        records = [record for record in results.records if record.method == label]
        write_text(target.published_file(suite, label), "".join(map(_line, records)))
        environments = []
        for environment in [*entry.environments, *(record.environment for record in records)]:
            if environment and environment not in environments:
                environments.append(environment)
        entries.append(
            entry.model_copy(update={"environments": environments, "published_cases": len(records)})
        )
    # The definition holds paths of the machine that ran it.
    target.declare(results.suite.model_copy(update={"definition": None}), entries)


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
