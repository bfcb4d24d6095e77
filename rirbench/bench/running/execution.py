"""Carrying out plans: reuse the stored results that are still valid, and solve the other cases.

An outside method is rechecked (see `recheck.py`) before its results are reused, and again after it
has solved new cases. The outcome is stored in each of its rows' entries as a *mark*, which is empty
if it passed.

A row's *generation* is a counter that its entry and each of its records carry. It is raised when a
recheck finds a change that no fingerprint shows, which makes all earlier records stale.
"""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from ...core.registry import Registry
from ..results.currency import TO_REVIEW, current_results, staleness
from ..results.records import NOT_RECHECKED, NOT_REPEATABLE, VARIES, Record, Results, RowKey, by_row
from ..results.store import Store
from . import Execution
from .memory import note_file, write_note
from .plan import Action, Job, JobKey, Plan
from .present import declare
from .recheck import (
    ADVICE,
    Finding,
    likeliest_to_remember,
    log_findings,
    memory_on_disk,
    recheck,
    recheck_each_row,
    spread_sample,
)
from .runner import Runner
from .workers import Spare

log = logging.getLogger(__name__)


def execute(
    registry: Registry,
    plans: Sequence[Plan],
    store: Store | None,
    how: Execution,
    spare: Spare | None = None,
) -> list[Results]:
    """Return the results that each plan wants. Without a store, nothing is reused or stored.

    A result is missing if a cluster lost its job, or if its code was edited during the run.
    """
    for code in (plan.recipe for plan in plans) if how.jobs == 0 else ():
        # This process would still run the old code of a module that was edited.
        methods = [method.sources for method in code.methods.values()]
        for sources in [code.builder, code.scorer, *methods, *code.added.values()]:
            sources.check_loaded()
    with Runner(registry, plans, store, how, spare) as runner:
        return _Run(runner).results()


class _Run:
    """One execution of some plans.

    Attributes:
        entries: The entry of each row that was asked for or is stored, with its latest mark.
        outside: The rows that were asked for and do not ship with rirbench. They are rechecked.
        valid: The records that are current, by their keys.
    """

    def __init__(self, runner: Runner) -> None:
        self.runner, self.store, self.how = runner, runner.store, runner.how
        self.plans = runner.plans
        self.entries = {
            (name, key): method.entry
            for name, plan in self.plans.items()
            for key, method in plan.recipe.methods.items()
        }
        self.outside = [row for row, entry in self.entries.items() if not entry.shipped]
        self.wanted = {key for plan in self.plans.values() for key in plan.wanted}
        self.valid: dict[JobKey, Record] = {}

    def results(self) -> list[Results]:
        if self.store:
            self._find_reusable(self.store)
        doubts = self._recheck_before_reuse()
        unverified = [r for r in self._of(self.outside) if self.entries[r.row].recheck]
        missing = self.wanted - self.valid.keys()
        for name, plan in self.plans.items() if self.store else ():
            count = len(plan.wanted & missing)
            log.info("%s: %d to solve, %d in the store.", name, count, len(plan.wanted) - count)
        self._recheck_after([*unverified, *self._solve(missing)], doubts)
        if self.store:
            self._add_scores()
        return [
            current_results(
                plan.suite,
                [self.entries[name, key] for key in plan.variants],
                [self.valid[key] for key in plan.wanted if key in self.valid],
            )
            for name, plan in self.plans.items()
        ]

    def _of(self, rows: Iterable[RowKey]) -> list[Record]:
        chosen = set(rows)
        return [record for record in self.valid.values() if record.row in chosen]

    def _jobs(self, keys: Iterable[JobKey], action: Action = "solve") -> list[Job]:
        """Return the jobs with those keys, case by case, and within a case row by row."""
        cases = self.runner.cases
        places = {key: index for index, key in enumerate([*cases, *self.entries])}
        pairs = [(case, (cases[case].suite, method)) for case, method in keys]
        pairs.sort(key=lambda pair: (places[pair[0]], places[pair[1]]))
        return [self.runner.job(cases[case], self.entries[row], action) for case, row in pairs]

    def _update(self, row: RowKey, **fields: object) -> None:
        """Change a row's entry, and store it unless another run has stored another version."""
        old, self.entries[row] = self.entries[row], self.entries[row].model_copy(update=fields)
        if self.store and old != self.entries[row]:
            stored = self.store.entry(row[0], old.stem)
            if (stored.fingerprint, stored.generation) == (old.fingerprint, old.generation):
                self.store.declare_method(row[0], self.entries[row])

    def _solve(self, keys: Collection[JobKey]) -> list[Record]:
        jobs = self._jobs(keys)
        counts = Counter(job.row for job in jobs if not job.method.shipped)
        for row in counts:  # The mark stays if the run is killed.
            self._update(row, recheck=self.entries[row].recheck or NOT_RECHECKED)
        groups = Counter(self.runner.group_of(row) for row in counts.elements())
        rechecked = [group for group, count in groups.items() if count > 1 and self.how.recheck]
        solved = self.runner.solve(jobs, rechecked)
        self.valid |= {record.key: record for record in solved}
        return solved

    def _find_reusable(self, store: Store) -> None:
        """Bring the stored suites up to date with the code, and fill `valid`.

        Rows that were not asked for are reviewed too, or a table would mix old and new scores.
        """
        stored = []
        for name, plan in self.plans.items():
            entries, records = declare(self.runner.registry, plan, store, fresh=self.how.fresh)
            self.entries |= {(name, entry.key): entry for entry in entries}
            stored += records
        judged = self._judged(stored)
        to_review = [record for record, reason in judged if reason == TO_REVIEW]
        for name, count in Counter(record.suite for record in to_review).items():
            log.info("%s: %d to score again.", name, count)
        jobs = self._jobs([record.key for record in to_review], "review")
        judged += self._judged(self.runner.records(jobs, later=[self.runner.clean]))
        self.valid = {
            record.key: record
            for record, reason in judged
            if not (reason or record.failed)
            and (record.key not in self.wanted or store.is_intact(record))
        }
        unasked = {r.row for r in self.valid.values() if not r.shipped}.difference(self.outside)
        if labels := sorted({key[0] for _, key in unasked}):
            log.info("Not asked for, and so not rechecked: %s.", ", ".join(labels))

    def _judged(self, records: Iterable[Record]) -> list[tuple[Record, str]]:
        """Return each record with the reason why it is stale, or with "" if it is current."""
        return [
            pair
            for row, own in by_row(records).items()
            for pair in staleness(self.plans[row[0]].suite, [self.entries[row]], own)
        ]

    def _recheck_before_reuse(self) -> dict[RowKey, Finding]:
        """Recheck a sample of each outside row's stored cases, and drop the row if they differ.

        Returns:
            The findings that stand even if the row passes the recheck after the run.
        """
        rows, standing = by_row(self._of(self.outside)), {}
        for row in self.outside:
            mark = NOT_REPEATABLE if memory_on_disk(rows[row]) else self.entries[row].recheck
            if not rows[row]:
                self._update(row, recheck=NOT_RECHECKED)
            elif not self.how.recheck and mark in (NOT_REPEATABLE, VARIES):
                standing[row] = Finding(mark, "An earlier run found so.")
            elif mark == NOT_REPEATABLE:
                self._discard(row, NOT_RECHECKED, "its stored results were not repeatable.")
        sample = spread_sample(self.runner, self._of(self.outside)) if self.how.recheck else []
        cases = self.runner.cases
        missing = {(cases[case].suite, method) for case, method in self.wanted - self.valid.keys()}
        later = set(map(self.runner.group_of, missing))
        for row, finding in recheck_each_row(self.runner, sample, later).items():
            if finding.mark == NOT_REPEATABLE:
                reason = f"something that it depends on has changed. {finding.detail}"
                self._discard(row, NOT_RECHECKED, reason)
                continue
            standing[row] = finding  # A lack of memory, say, is no reason to lose its results.
            if finding.mark == VARIES:
                reason = f"nothing can be verified: it varies. {finding.detail} {ADVICE}"
                self._discard(row, VARIES, reason)
        return standing

    def _discard(self, row: RowKey, mark: str, reason: str) -> None:
        """Make all of a row's stored records stale, by starting its next generation."""
        log.warning("%s: %s is solved again, because %s", row[0], row[1][0], reason)
        self.valid = {key: record for key, record in self.valid.items() if record.row != row}
        self._update(row, generation=self.entries[row].generation + 1, recheck=mark)

    def _recheck_after(self, records: list[Record], standing: dict[RowKey, Finding]) -> None:
        """Recheck whether the outside methods remembered earlier cases, and mark their rows."""
        findings = self._memories(records, self.outside)
        # Rows may have met in a global of their common workers, through no fault of any one.
        suspects = [r for r, x in findings.items() if x.mark == NOT_REPEATABLE]
        on_disk = self._memories_on_disk(records, suspects)
        apart = self.runner.separate(row for row in suspects if row not in on_disk) - on_disk.keys()
        again = sorted(apart.intersection(record.row for record in records))
        if again and self.how.jobs != 0:
            for row in again:
                self._discard(row, NOT_RECHECKED, "it needs workers of its own.")
                findings.pop(row, None)
            findings |= self._memories(self._solve(self.wanted - self.valid.keys()), again)
        worst_last = [NOT_RECHECKED, VARIES, NOT_REPEATABLE]
        found = [*standing.items(), *findings.items(), *on_disk.items()]
        findings = dict(sorted(found, key=lambda pair: worst_last.index(pair[1].mark)))
        for row in self.outside:
            self._update(row, recheck=findings[row].mark if row in findings else "")
        log_findings({row: finding for row, finding in findings.items() if finding.detail})

    def _memories(self, records: list[Record], rows: Sequence[RowKey]) -> dict[RowKey, Finding]:
        """Recheck those rows on the records that a memory is likeliest to have helped.

        A method that solved only one case, and that first in its process, had nothing to remember.
        """
        chosen = set(rows)
        records = [r for r in records if r.row in chosen and r.status == "ok"]
        own = by_row(records)
        if not self.how.recheck:
            unsure = [row for row in own if any(record.solved_before for record in own[row])]
            return dict.fromkeys(unsure, Finding(NOT_RECHECKED, ""))
        counts = Counter(self.runner.group_of(record.row) for record in records)
        open_to_doubt = [
            record
            for record in records
            if record.solved_before or counts[self.runner.group_of(record.row)] > 1
        ]
        chance = [record for record in self.valid.values() if record.shipped]
        return recheck(self.runner, likeliest_to_remember(self.runner, open_to_doubt + chance))

    def _memories_on_disk(
        self, records: list[Record], suspects: list[RowKey]
    ) -> dict[RowKey, Finding]:
        """Return a finding for each row whose method has a memory that outlasts its process.

        Python may have seen its file. If not, it shows in that a case which was solved first in its
        process now gives other scores, first in another.
        """
        own = by_row(records)
        findings = {row: x for row in self.outside if (x := memory_on_disk(own[row]))}
        groups = {self.runner.group_of(row) for row in suspects if row not in findings}
        firsts = {
            self.runner.group_of(record.row): record
            for record in reversed(records)
            if record.status == "ok" and not (record.shipped or record.solved_before)
        }
        unseen = recheck(self.runner, [firsts[group] for group in groups if group in firsts])
        shown = {row: x.detail for row, x in unseen.items() if x.mark == NOT_REPEATABLE}
        for row, detail in shown.items():
            write_note(self.entries[row], detail)
        for row in self.outside:
            if self.runner.group_of(row) in map(self.runner.group_of, shown):
                findings[row] = Finding(NOT_REPEATABLE, "It keeps a memory outside its process.")
            if (note := note_file(self.entries[row])).exists():
                detail = "It keeps a memory outside its process. If it no longer does, delete"
                findings[row] = Finding(NOT_REPEATABLE, f"{detail} '{note}'.")
        return findings

    def _add_scores(self) -> None:
        """Score the stored estimates by the metrics that plugins have added or changed."""
        lacking = [
            record.key
            for record, stale in self._judged(self.valid.values())
            if not stale and record.lacks(self.plans[record.suite].recipe.added_fingerprints)
        ]
        scored = self.runner.records(self._jobs(lacking, "add scores"))
        self.valid |= {record.key: record for record in scored}
