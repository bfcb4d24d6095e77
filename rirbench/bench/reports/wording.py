"""The words and numbers that all formats of report share, as plain text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ...core.labels import without_seed
from ...core.selection import TEST
from ...core.suite import Level, SuiteLayout
from ...core.task import Metric
from ...errors import abridged
from ..ranking.board import DOES_NOT_APPLY, Board, Cell, Row, Scoreboard
from ..ranking.overall import Overall
from ..results.records import RECHECK_MARKS, MethodEntry, Record
from .style import PLAIN, Style

DASH = "–"
CAVEAT = "†"
MARKS = {"caveat", "recheck", "self_reported"}
"""The fields of a method's entry that mark its name in a table, and that are columns in CSV."""
RANKS = (
    "A rank is 1 plus the number of methods that are significantly better, or the rank of a better "
    "figure if that is larger. The tests are paired, so overlapping intervals can rank apart."
)
PARTIAL = "A partial octave ends at the Nyquist frequency."
_MOST_SUITES_NAMED = 4
"""The number of suites that a caveat names before it abridges the list."""
_LONGEST_SUBJECT = 60
"""A title counts its metrics once their names would take this many characters."""


def figure(value: float | None, decimals: int) -> str:
    """Return a number with that many decimals, or a dash for None."""
    return DASH if value is None else f"{value:z.{decimals}f}"


def reason(cell: Cell) -> str:
    """Return the commonest reason why a cell lacks cases, or has no value."""
    return next(iter(cell.gaps), DOES_NOT_APPLY)


def value(board: Board, cell: Cell) -> str:
    """Return a cell's value, or the reason why it has none."""
    return reason(cell) if cell.value is None else figure(cell.value, board.metric.decimals)


def interval(board: Board, cell: Cell) -> str:
    """Return "± half" for a mean and "[low, high]" otherwise, or "" if the cell lacks cases."""
    if not cell.is_whole or cell.low is None or cell.high is None:
        return ""
    decimals = board.metric.decimals
    if board.metric.combine is None:
        return f"± {(cell.high - cell.low) / 2:.{decimals}f}"
    return f"[{figure(cell.low, decimals)}, {figure(cell.high, decimals)}]"


def gaps(cell: Cell) -> str:
    """Return on how many cases a cell's value rests, and what became of the others."""
    if cell.value is None:
        return ""
    parts = [f"{cell.behind}/{cell.cases} cases"] if cell.behind < cell.cases else []
    for cause, count in cell.gaps.items():
        words = "do not apply" if cause == DOES_NOT_APPLY and count > 1 else cause
        parts.append(f"{count} {words}")
    return ", ".join(parts)


def seconds(value: float | None) -> str:
    """Return a time in seconds with two significant digits, or whole from 10 s on."""
    if value is None:
        return DASH
    return "< 0.001" if value < 0.001 else f"{value:.0f}" if value >= 10 else f"{value:.2g}"


def sentence(text: str) -> str:
    """Return the text with a full stop, unless it is empty or already ends a sentence."""
    text = text.strip()
    return text if not text or text.endswith((".", "!", "?")) else f"{text}."


def listed(names: Sequence[str]) -> str:
    """Join names as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def is_merged_by_name(row: Row) -> bool:
    """Return whether a row's repeats differ in more than their seeds."""
    return len(set(map(without_seed, row.labels))) > 1


def method_name(row: Row, style: Style = PLAIN, *, mark_own: bool = True) -> str:
    """Return the name of a row's method with its marks, such as "(chance)" and the dagger."""
    kind = "repeats" if is_merged_by_name(row) else "seeds"
    marks = [f"{len(row.labels)} {kind}"] if row.labels[1:] else []
    marks += ["chance"] if row.is_chance else []
    marks += ["self-reported"] if row.method.self_reported else []
    marks += [row.method.recheck] if row.method.recheck else []
    marks += ["yours"] if row.is_own and mark_own else []
    name = " ".join([style.name(row.method.label), *(f"({mark})" for mark in marks)])
    return name + (CAVEAT if row.method.caveat else "")


def caveats(rows: Iterable[Row], style: Style = PLAIN) -> list[str]:
    """Return the caveats of these rows, each once, with the methods that it concerns.

    A caveat also names its suites, unless it concerns all on which those methods are shown.
    """
    shown, concerned = defaultdict(set), defaultdict[str, dict[str, dict[str, None]]](dict)
    for row in rows:
        name, suite = style.name(row.method.label), style.name(row.suite)
        shown[name].add(suite)
        if row.method.caveat:
            concerned[sentence(row.method.caveat)].setdefault(name, {})[suite] = None
    lines = []
    for text, methods in concerned.items():
        suites = list(dict.fromkeys(suite for some in methods.values() for suite in some))
        is_everywhere = all(shown[name] == some.keys() for name, some in methods.items())
        where = "" if is_everywhere else f", on {abridged(suites, _MOST_SUITES_NAMED)}"
        lines.append(f"{CAVEAT} {', '.join(methods)}{where}: {text}")
    return lines


def heading(metric: Metric, style: Style = PLAIN) -> str:
    """Return the user's name for a metric, or else its label and unit."""
    return style.names.get(metric.name, metric.heading)


def arrow(metric: Metric) -> str:
    """Return an arrow towards the better values, or "" if neither end is better."""
    return {"lower": "↓", "higher": "↑"}.get(metric.better, "")


def conditions(layout: SuiteLayout, names: Sequence[str], style: Style = PLAIN) -> str:
    """Return those conditions in words, as in "room and channels kept"."""
    return " and ".join(style.names.get(name, layout.headings.get(name, name)) for name in names)


def title(metric: Metric, across: str = "", style: Style = PLAIN) -> str:
    """Return the title of a metric's table. `across` says in words what the columns are."""
    name = f"{heading(metric, style)} by {across}" if across else heading(metric, style)
    return f"{name}, {metric.better} is better" if arrow(metric) else name


def joint_title(metrics: Sequence[Metric], style: Style = PLAIN) -> str:
    """Return the title of a table whose headings name its metrics, each with its arrow."""
    if len(metrics) == 1:
        return title(metrics[0], style=style)
    names = listed([heading(metric, style) for metric in metrics])
    arrows = dict.fromkeys(f"{arrow(x)} {x.better}" for x in metrics if arrow(x))
    subject = names if len(names) < _LONGEST_SUBJECT else f"{len(metrics)} metrics"
    return f"{subject}, {' or '.join(arrows)} is better" if arrows else subject


def suite_title(scoreboard: Scoreboard, style: Style = PLAIN) -> str:
    layout, split = scoreboard.layout, scoreboard.results.suite.split
    title = style.names.get(layout.name, ": ".join(filter(None, [layout.name, layout.title])))
    return title if split == TEST else f"{title} (split {split})"


def case_count(scoreboard: Scoreboard) -> str:
    """Return "20 cases" or, if only a part is shown, "5 of its 20 cases"."""
    shown, total = len(scoreboard.conditions), len(scoreboard.results.suite.case_keys)
    count = str(total) if scoreboard.is_whole else f"{shown} of its {total}"
    return f"{count} case{'s' if total > 1 else ''}"


def suite_summary(scoreboard: Scoreboard) -> str:
    """Return a suite's description and its number of cases, with a note on any other split."""
    summary = f"{sentence(scoreboard.layout.description)} {case_count(scoreboard)}.".strip()
    if scoreboard.results.suite.split == TEST:
        return summary
    return f"{summary} In this split, every room is a random simulated one that the test lacks."


def intervals_note(boards: Sequence[Board]) -> str:
    """Return a sentence on the intervals of some boards of one suite.

    Their numbers of units differ only where a metric does not apply to every case.
    """
    unit, counts = boards[0].unit_name, sorted({board.units for board in boards})
    if not counts[-1]:
        return "No case has a value."
    if counts[-1] < 2:
        return f"With a single {unit} there are no intervals and no ranks."
    kinds = " or ".join(dict.fromkeys(board.interval for board in boards))
    count = (f"{counts[0]} to " if len(counts) > 1 else "") + str(counts[-1])
    return f"95% {kinds} intervals, with the {unit} as the unit of replication (n = {count})."


def core_note(overall: Overall, style: Style = PLAIN) -> str:
    """Return the note that names the suites of an overall table."""
    kinds = {"Simulated": overall.core.simulated, "Measured": overall.core.measured}
    parts = [f"{kind}: {listed(list(map(style.name, x)))}." for kind, x in kinds.items() if x]
    return " ".join(["Each figure is a mean over suites.", *parts])


def grouped(scoreboards: Sequence[Scoreboard]) -> dict[str, list[Scoreboard]]:
    """Sort suites under headings: the two cores, the suites of no group, and then each group."""
    cores = [scoreboard.task.core for scoreboard in scoreboards if scoreboard.task.core]
    kinds = {
        "The measured core": [name for core in cores for name in core.measured],
        "The simulated core": [name for core in cores for name in core.simulated],
    }
    of_core = {name: heading for heading, names in kinds.items() for name in names}
    has_core = any(scoreboard.layout.name in of_core for scoreboard in scoreboards)
    others = "More suites" if has_core else "Suites"
    groups: dict[str, list[Scoreboard]] = {heading: [] for heading in [*kinds, others]}
    for scoreboard in scoreboards:
        heading = of_core.get(scoreboard.layout.name, scoreboard.layout.group or others)
        groups.setdefault(heading, []).append(scoreboard)
    return {heading: group for heading, group in groups.items() if group}


def meanings(scoreboard: Scoreboard, style: Style = PLAIN) -> list[tuple[str, str]]:
    """Return (term, meaning) for each condition and value of the cases that the suite explains."""
    known, explained = scoreboard.layout.meanings, []
    for name in scoreboard.conditions[0]:
        values = dict.fromkeys(str(case[name]) for case in scoreboard.conditions)
        terms = {name: style.name(name)}
        terms |= {f"{name}={x}": f"{style.name(name)} = {style.name(x)}" for x in values}
        explained += [(term, sentence(known[key])) for key, term in terms.items() if key in known]
    return explained


def equations(names: Sequence[str], values: Sequence[Level], style: Style = PLAIN) -> list[str]:
    """Return a text such as "kept = 33" for each of those conditions and its value."""
    return [f"{style.name(name)} = {value}" for name, value in zip(names, values, strict=True)]


def heading_note(board: Board, style: Style = PLAIN) -> str:
    """Return a sentence on how to read a heading that joins several conditions, if any does."""
    if len(board.by) < 2:
        return ""
    pairs = equations(board.by, board.levels[0], style)
    return f"A heading such as “{style.name(board.headings[0])}” means {listed(pairs)}."


def _facts(entry: MethodEntry, records: Sequence[Record]) -> list[str]:
    """Return where a method comes from, what it learned from, its marks, and how it failed."""
    facts = [entry.citation] if entry.citation else []
    sources = {"trained": entry.trained_on, "tuned": entry.tuned_on}
    facts += [f"{verb} on {text.rstrip('.')}" for verb, text in sources.items() if text]
    if entry.self_reported:
        facts.append("self-reported: scored from files, not run by the harness")
    if entry.recheck:
        facts.append(f"{entry.recheck}: {RECHECK_MARKS[entry.recheck]}")
    for status in sorted({record.status for record in records} - {"ok"}):
        reasons = [record.reason for record in records if record.status == status]
        facts.append(f"{len(reasons)} {status}, as in “{reasons[0].partition(chr(10))[0]}”")
    return facts


def source_notes(scoreboard: Scoreboard, style: Style = PLAIN) -> list[str]:
    """Return notes on the data, on each method and its failures, and on the timing hardware."""
    results = scoreboard.results
    notes = [sentence(f"Data: {results.layout.citation}")] if results.layout.citation else []
    notes += [
        f"{style.name(row.method.label)}: each case is the mean of {listed(row.labels)}."
        for row in scoreboard.rows
        if is_merged_by_name(row)
    ]
    hardware, by_label = set(), defaultdict(list)
    for record in results.records:
        by_label[record.method].append(record)
    for label, entry in results.methods.items():
        records = by_label[label]
        if facts := _facts(entry, records):
            notes.append(sentence(f"{style.name(label)}: {'; '.join(facts)}"))
        for environment in [*entry.environments, *(record.environment for record in records)]:
            if environment:
                count = environment["threads"]
                hardware.add(f"{environment['hardware']} ({count} thread{'s' * (count != 1)})")
    if hardware:
        notes.append(f"{_seconds_note(scoreboard, style)}, on {', '.join(sorted(hardware))}.")
    return notes


def _seconds_note(scoreboard: Scoreboard, style: Style = PLAIN) -> str:
    """Return the start of a sentence that says whether times are CPU time or wall time."""
    timed = [record for record in scoreboard.results.records if record.seconds is not None]
    by_clock = sorted({style.name(r.method) for r in timed if r.cpu_seconds is None})
    if all(record.cpu_seconds is None for record in timed):
        return "Seconds are the mean wall time of a case"
    exception = f" (wall time for {', '.join(by_clock)})" if by_clock else ""
    return f"Seconds are the mean CPU time of a case{exception}"
