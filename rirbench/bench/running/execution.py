"""Carrying out a plan: reuse the stored results that are still valid, and solve the other cases.

An outside method is rechecked (see `recheck.py`) before its results are reused, and again after it
has solved new cases. The outcome is stored in its entry as a *mark*, which is empty if it passed.

A method's *generation* is a counter that its entry and each of its records carry. It is raised when
a recheck finds a change that no fingerprint shows, which makes all earlier records stale.
"""

import logging
from collections import Counter
from collections.abc import Iterable
from itertools import product

from ...core.labels import name_of
from ...core.registry import Registry
from ..results.currency import TO_REVIEW, current_results, staleness
from ..results.records import (
    NOT_RECHECKED,
    NOT_REPEATABLE,
    VARIES,
    MethodEntry,
    MethodKey,
    Record,
    Results,
)
from ..results.store import Store
from . import Execution
from .plan import Job, JobKey, Plan
from .present import by_method, carried_over, unasked_entry
from .recheck import ADVICE, Finding, likeliest_to_remember, log_finding, quickest, recheck
from .runner import Runner

log = logging.getLogger(__name__)


def execute(registry: Registry, plan: Plan, store: Store | None, how: Execution) -> Results:
    """Return the results that the plan wants. Without a store, nothing is reused or stored.

    A result is missing if a cluster lost its job, or if its code was edited during the run.
    """
    if how.jobs == 0:  # This process would still run the old code of a module that was edited.
        methods = [method.sources for method in plan.recipe.methods.values()]
        for sources in [plan.recipe.builder, plan.recipe.scorer, *methods]:
            sources.check_loaded()
    return _Run(Runner(registry, plan, store, how)).results()


class _Run:
    """One execution of a plan.

    Attributes:
        entries: The entry of each method that was asked for, with its latest mark and generation.
        outside: The keys of those methods that do not ship with rirbench. Only they are rechecked.
        reusable: The stored records of the methods in `entries` that are still valid.
    """

    def __init__(self, runner: Runner) -> None:
        self.runner, self.plan, self.store, self.how = runner, runner.plan, runner.store, runner.how
        self.suite = self.plan.suite.layout.name
        self.entries = {key: method.entry for key, method in self.plan.recipe.methods.items()}
        self.outside = [key for key, entry in self.entries.items() if not entry.shipped]
        self.reusable: list[Record] = []

    def results(self) -> Results:
        if self.store:
            self._find_reusable(self.store)
        settled = self._recheck_before_reuse()
        missing = self.plan.wanted - {record.key for record in self.reusable}
        pending = self._jobs(self.entries.values(), missing)
        marked = {key for key in self.outside if self.entries[key].recheck}
        for key in {job.method.key for job in pending}.intersection(self.outside) - marked:
            self._update(key, recheck=NOT_RECHECKED)  # The mark stays if the run is killed.
        if self.store:
            reused = len(self.plan.wanted) - len(pending)
            log.info("%s: %d to solve, %d in the store.", self.suite, len(pending), reused)
        solved = self.runner.records(pending)
        unverified = [record for record in self.reusable if record.method_key in marked]
        self._recheck_after([*unverified, *solved], [k for k in self.outside if k not in settled])
        wanted = [record for record in [*self.reusable, *solved] if record.key in self.plan.wanted]
        return current_results(self.plan.suite, self.entries.values(), wanted)

    def _jobs(
        self, entries: Iterable[MethodEntry], keys: set[JobKey], review: bool = False
    ) -> list[Job]:
        """Return the jobs with those keys, case by case, so that a worker builds a case once."""
        pairs = product(self.plan.cases, entries)
        return [Job(case, entry, review) for case, entry in pairs if (case.key, entry.key) in keys]

    def _update(self, key: MethodKey, **fields: object) -> None:
        """Change a method's entry, and store it unless another run has stored another version."""
        old, self.entries[key] = self.entries[key], self.entries[key].model_copy(update=fields)
        if self.store and old != self.entries[key]:
            stored = next(entry for entry in self.store.entries(self.suite) if entry.key == key)
            if (stored.fingerprint, stored.generation) == (old.fingerprint, old.generation):
                self.store.declare_method(self.suite, self.entries[key])

    def _find_reusable(self, store: Store) -> None:
        """Bring the stored suite up to date with the code, and fill `reusable`.

        Methods that were not asked for are reviewed too, or a table would mix old and new scores.
        """
        plan, earlier = self.plan, {entry.key: entry for entry in store.entries(self.suite)}
        stored = {record.key: record for record in store.records(self.suite, earlier.values())}
        groups = by_method(stored.values())
        for entry in store.placed(self.suite, self.entries.values()):
            old, variant = earlier.get(entry.key, entry), plan.variants[entry.key]
            self.entries[entry.key] = carried_over(entry, old, variant, groups[entry.key])
        others = [
            unasked_entry(self.runner.registry, plan.task, self.suite, entry, groups[key])
            for key, entry in earlier.items()
            if key not in self.entries
        ]
        if self.how.fresh:  # Delete first, so that a killed run leaves no old result among the new.
            for record in filter(None, (stored.pop(key, None) for key in plan.wanted)):
                store.record_file(self.suite, record.stem, record.case_key).unlink(missing_ok=True)
        self._warn_of_removed_cases(store, stored.values())
        entries = [*self.entries.values(), *others]
        store.declare(plan.suite, [entry for entry in entries if entry != earlier.get(entry.key)])

        valid = self._valid_records(entries, stored.values())
        self.reusable = [
            record
            for record in valid
            if record.method_key in self.entries
            and (record.key not in plan.wanted or store.is_intact(record))
        ]
        unasked = {r.method for r in valid if not r.shipped and r.method_key not in self.entries}
        if unasked:
            log.info("Not asked for, and so not rechecked: %s.", ", ".join(sorted(unasked)))

    def _valid_records(self, entries: list[MethodEntry], records: Iterable[Record]) -> list[Record]:
        """Return the records that are neither stale nor failed.

        Those whose case or scores came from other code are reviewed first.
        """
        judged = list(staleness(self.plan.suite, entries, records))
        if to_review := {record.key for record, reason in judged if reason == TO_REVIEW}:
            log.info("%s: %d to score again.", self.suite, len(to_review))
            reviewed = self.runner.records(self._jobs(entries, to_review, review=True))
            judged += staleness(self.plan.suite, entries, reviewed)
        return [record for record, reason in judged if not reason and not record.failed]

    def _warn_of_removed_cases(self, store: Store, records: Iterable[Record]) -> None:
        last = store.suite_entry(self.suite)
        gone = set(last.case_keys if last else ()).difference(self.plan.suite.case_keys)
        names = {case.name for case in self.plan.cases}
        dropped = Counter(r.method for r in records if r.case_key in gone and r.case not in names)
        for label, count in sorted(dropped.items()):
            log.warning(
                "%s: %d results are excluded as stale, because %s no longer has their cases.",
                *(label, count, self.suite),
            )

    def _recheck_before_reuse(self) -> set[MethodKey]:
        """Recheck each outside method's quickest stored case, and drop its records if that differs.

        Returns:
            The methods whose mark is settled, so that the recheck after the run leaves them out.
        """
        groups = by_method(self.reusable)
        for key in self.outside:
            if not groups[key]:
                self._update(key, recheck=NOT_RECHECKED)
        marks = {key: self.entries[key].recheck for key in self.outside if groups[key]}
        if not self.how.recheck:
            return {key for key, mark in marks.items() if mark in (NOT_REPEATABLE, VARIES)}
        unrepeatable = [key for key, mark in marks.items() if mark == NOT_REPEATABLE]
        samples = [quickest(groups[key]) for key in marks if key not in unrepeatable]
        findings = recheck(self.runner, samples)
        findings |= dict.fromkeys(unrepeatable, Finding(NOT_REPEATABLE, ""))
        for key, (mark, detail) in findings.items():
            if mark == NOT_RECHECKED:  # A lack of memory, say, is no reason to lose its results.
                log_finding(key[0], findings[key])
                self._update(key, recheck=mark)
            elif mark == VARIES:
                self._discard(key, VARIES, f"nothing can be verified: it varies. {detail} {ADVICE}")
            elif key in unrepeatable:
                self._discard(key, NOT_RECHECKED, "its stored results were not repeatable.")
            else:
                reason = f"something that it depends on has changed. {detail}"
                self._discard(key, NOT_RECHECKED, reason)
        return {key for key, finding in findings.items() if finding.mark != NOT_REPEATABLE}

    def _discard(self, key: MethodKey, mark: str, reason: str) -> None:
        """Make all of a method's stored records stale, by starting its next generation."""
        log.warning("%s is solved again, because %s", key[0], reason)
        self.reusable = [record for record in self.reusable if record.method_key != key]
        self._update(key, generation=self.entries[key].generation + 1, recheck=mark)

    def _recheck_after(self, records: list[Record], methods: list[MethodKey]) -> None:
        """Recheck whether the methods remembered earlier cases, and mark them with the outcome.

        The first case that a process solved cannot depend on a memory, so it needs no recheck. A
        method that has only such records therefore passes, even under `--no-recheck`.
        """
        groups = by_method(record for record in records if record.solved_before)
        task = self.plan.task
        chance = [r for r in [*self.reusable, *records] if r.method == name_of(task.chance)]
        chosen = {key: likeliest_to_remember(self.plan, groups[key], chance) for key in methods}
        if not self.how.recheck:
            chosen = {key: [] for key in methods if not chosen[key]}
        findings = recheck(self.runner, [record for some in chosen.values() for record in some])
        for key in chosen:
            self._update(key, recheck=findings[key].mark if key in findings else "")
        for key, finding in findings.items():
            log_finding(key[0], finding)
