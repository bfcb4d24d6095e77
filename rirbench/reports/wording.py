"""The words and numbers that every format of report shares, as plain text."""

from ..ranking.board import Board, Cell, Row, Scoreboard

DASH = "–"


def figure(value: float | None, decimals: int) -> str:
    return DASH if value is None else f"{value:z.{decimals}f}"


def interval(board: Board, cell: Cell) -> str:
    """What follows a figure: its interval, or its count where the method lacks cases."""
    if cell.count < cell.total:
        return f"{cell.count}/{cell.total} cases"
    if cell.low is None or cell.high is None:
        return ""
    decimals = board.metric.decimals
    if board.metric.combine is None:
        return f"± {(cell.high - cell.low) / 2:.{decimals}f}"
    return f"[{figure(cell.low, decimals)}, {figure(cell.high, decimals)}]"


def seconds(value: float | None) -> str:
    if value is None:
        return DASH
    return "< 0.001" if value < 0.001 else f"{value:.0f}" if value >= 10 else f"{value:.2g}"


def method_name(row: Row) -> str:
    marks = " (chance)" * row.is_chance + " (self-reported)" * row.method.self_reported
    return row.method.label + f" ({len(row.labels)} seeds)" * (len(row.labels) > 1) + marks


def suite_title(scoreboard: Scoreboard) -> str:
    layout = scoreboard.layout
    return f"{layout.name}: {layout.title}" if layout.title else layout.name


def suite_summary(scoreboard: Scoreboard) -> str:
    shown, total = len(scoreboard.conditions), len(scoreboard.results.suite.case_keys)
    count = f"{shown} cases." if shown == total else f"{shown} of its {total} cases."
    return f"{scoreboard.layout.description} {count}".strip()


def board_title(board: Board) -> str:
    by = f" by {' and '.join(board.by)}" if board.by else ""
    return f"{board.metric.heading}{by}, {board.metric.better} is better"


def statistics_note(board: Board) -> str:
    if board.units < 2:
        return f"With a single {board.unit_name} there are no intervals and no ranks."
    return (
        f"95% {board.interval} intervals, with the {board.unit_name} as the unit of replication "
        f"(n = {board.units}). "
        "A rank is 1 plus the number of methods that are significantly better."
    )


def source_notes(scoreboard: Scoreboard) -> list[str]:
    """Where the data and the methods come from, what failed, and what the times were taken on."""
    results = scoreboard.results
    notes = [f"Data: {results.layout.citation}."] if results.layout.citation else []
    notes = [*results.set_aside, *notes]
    hardware = set()
    for label, entry in results.methods.items():
        records = [record for record in results.records if record.method == label]
        facts = [entry.citation] if entry.citation else []
        facts += [f"trained on {entry.trained_on}"] if entry.trained_on else []
        facts += [entry.caveat.rstrip(".")] if entry.caveat else []
        facts += ["self-reported: scored from files, not run by the harness"] * entry.self_reported
        for status in sorted({record.status for record in records} - {"ok"}):
            reasons = [record.reason for record in records if record.status == status]
            facts.append(f"{len(reasons)} {status}, as in “{reasons[0].partition(chr(10))[0]}”")
        if facts:
            notes.append(f"{label}: {'; '.join(facts)}.")
        for environment in [*entry.environments, *(record.environment for record in records)]:
            if environment:
                hardware.add(f"{environment['hardware']} ({environment['threads']} thread(s))")
    if hardware:
        timed = [record for record in results.records if record.seconds is not None]
        by_clock = sorted({record.method for record in timed if record.cpu_seconds is None})
        kind = "CPU time" + f" (wall time for {', '.join(by_clock)})" * bool(by_clock)
        notes.append(f"Seconds are the mean {kind} of a case, on {', '.join(sorted(hardware))}.")
    return notes
