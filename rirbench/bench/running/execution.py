"""Carrying out a plan: reuse what is stored and still holds, solve the rest, and recheck it."""

import logging
from collections import Counter
from collections.abc import Iterable

from ...core.labels import name_of
from ...core.registry import Registry
from ..results.currency import TO_REVIEW, current_results, staleness
from ..results.records import (
    NOT_RECHECKED,
    NOT_REPEATABLE,
    RECHECK_MARKS,
    VARIES,
    MethodEntry,
    MethodKey,
    Record,
    Results,
)
from ..results.store import Store
from .plan import Job, Plan
from .present import after_edits, by_method, continued
from .recheck import ADVICE, Finding, likeliest_to_remember, quickest, recheck
from .runner import Execution, Runner

log = logging.getLogger(__name__)


def execute(registry: Registry, plan: Plan, store: Store | None, how: Execution) -> Results:
    """The wanted results. One is absent if a cluster lost its job, or an edit overtook it."""
    if how.jobs == 0:  # This process keeps running a module as it was imported.
        methods = [method.sources for method in plan.recipe.methods.values()]
        for sources in [plan.recipe.builder, plan.recipe.scorer, *methods]:
            sources.check_loaded()
    return _Run(Runner(registry, plan, store, how)).results()


def log_finding(label: str, finding: Finding) -> None:
    advice = f" {ADVICE}" if finding.mark == VARIES else ""
    meaning = RECHECK_MARKS[finding.mark]
    log.warning("%s is marked `%s`: %s. %s%s", label, finding.mark, meaning, finding.detail, advice)


class _Run:
    """`entries` are those of the asked methods, and `kept` their current records in the store."""

    def __init__(self, runner: Runner) -> None:
        self.runner, self.plan, self.store, self.how = runner, runner.plan, runner.store, runner.how
        self.suite = self.plan.suite.layout.name
        self.entries = {key: method.entry for key, method in self.plan.recipe.methods.items()}
        self.outside = [key for key, entry in self.entries.items() if not entry.shipped]
        self.kept: list[Record] = []

    def results(self) -> Results:
        if self.store:
            self._resume(self.store)
        judged = self._recheck_before_reuse()
        done = {record.key for record in self.kept}
        pending = self._jobs(self.entries.values(), self.plan.wanted - done)
        unchecked = {key for key in self.outside if self.entries[key].recheck}
        for key in {job.method.key for job in pending}.intersection(self.outside) - unchecked:
            self._update(key, recheck=NOT_RECHECKED)  # Should the run be killed before its end.
        if self.store:
            reused = len(self.plan.wanted) - len(pending)
            log.info("%s: %d to solve, %d in the store.", self.suite, len(pending), reused)
        solved = self.runner.records(pending)
        unverified = [record for record in self.kept if record.method_key in unchecked]
        self._recheck_after([*unverified, *solved], [k for k in self.outside if k not in judged])
        wanted = [record for record in [*self.kept, *solved] if record.key in self.plan.wanted]
        return current_results(self.plan.suite, self.entries.values(), wanted)

    def _jobs(self, entries: Iterable[MethodEntry], keys: set, review: bool = False) -> list[Job]:
        """Case by case, so that a worker can reuse the scene that it has just built."""
        methods = list(entries)
        pairs = ((case, entry) for case in self.plan.cases for entry in methods)
        return [Job(case, entry, review) for case, entry in pairs if (case.key, entry.key) in keys]

    def _update(self, key: MethodKey, **facts: object) -> None:
        old, self.entries[key] = self.entries[key], self.entries[key].model_copy(update=facts)
        # Not if another run has declared another version since.
        if self.store and old != self.entries[key]:
            stored = next(entry for entry in self.store.entries(self.suite) if entry.key == key)
            if (stored.fingerprint, stored.generation) == (old.fingerprint, old.generation):
                self.store.declare_method(self.suite, self.entries[key])

    def _resume(self, store: Store) -> None:
        """Bring the whole stored suite up to date, or a table would set old scores beside new."""
        plan, earlier = self.plan, {entry.key: entry for entry in store.entries(self.suite)}
        stored = {record.key: record for record in store.records(self.suite, earlier.values())}
        groups = by_method(stored.values())
        for entry in store.placed(self.suite, self.entries.values()):
            was, variant = earlier.get(entry.key, entry), plan.variants[entry.key]
            self.entries[entry.key] = continued(entry, was, variant, groups[entry.key])
        others = [
            after_edits(self.runner.registry, plan.task, self.suite, entry, groups[key])
            for key, entry in earlier.items()
            if key not in self.entries
        ]
        if self.how.fresh:  # First, so that a run that is killed leaves no old result among new.
            for record in filter(None, (stored.pop(key, None) for key in plan.wanted)):
                store.record_file(self.suite, record.stem, record.case_key).unlink(missing_ok=True)
        self._name_what_is_dropped(store, stored.values())
        entries = [*self.entries.values(), *others]
        store.declare(plan.suite, [entry for entry in entries if entry != earlier.get(entry.key)])

        judged = list(staleness(plan.suite, entries, stored.values()))
        if to_review := {record.key for record, reason in judged if reason == TO_REVIEW}:
            log.info("%s: %d to score again.", self.suite, len(to_review))
            reviewed = self.runner.records(self._jobs(entries, to_review, review=True))
            judged += staleness(plan.suite, entries, reviewed)
        current = [record for record, reason in judged if not reason and not record.failed]
        self.kept = [
            record
            for record in current
            if record.method_key in self.entries
            and (record.key not in plan.wanted or store.is_intact(record))
        ]
        unasked = {r.method for r in current if not r.shipped and r.method_key not in self.entries}
        if unasked:
            log.info("Not asked for, and so not rechecked: %s.", ", ".join(sorted(unasked)))

    def _name_what_is_dropped(self, store: Store, records: Iterable[Record]) -> None:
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
        """Drops the records that no longer hold. Returns the methods whose mark is final."""
        groups = by_method(self.kept)
        for key in self.outside:
            if not groups[key]:
                self._update(key, recheck=NOT_RECHECKED)
        if not self.how.recheck:
            return {
                key for key in self.outside if self.entries[key].recheck in (NOT_REPEATABLE, VARIES)
            }
        stored = [key for key in self.outside if groups[key]]
        remember = [key for key in stored if self.entries[key].recheck == NOT_REPEATABLE]
        findings = recheck(self.runner, [quickest(groups[k]) for k in stored if k not in remember])
        findings |= dict.fromkeys(remember, Finding(NOT_REPEATABLE, ""))
        for key, (mark, detail) in findings.items():
            if mark == NOT_RECHECKED:  # A lack of memory, say, is no reason to lose its results.
                log_finding(key[0], findings[key])
                self._update(key, recheck=mark)
                continue
            if mark == VARIES:
                reason = f"nothing can be verified: it varies. {detail} {ADVICE}"
            elif key in remember:
                reason = "its stored results were not repeatable."
            else:
                reason = f"something that it depends on has changed. {detail}"
            log.warning("%s is solved again, because %s", key[0], reason)
            self.kept = [record for record in self.kept if record.method_key != key]
            generation = self.entries[key].generation + 1
            self._update(
                key, generation=generation, recheck=mark if mark == VARIES else NOT_RECHECKED
            )
        return {key for key, finding in findings.items() if finding.mark != NOT_REPEATABLE}

    def _recheck_after(self, records: list[Record], methods: list[MethodKey]) -> None:
        """Only a result from a process that had solved another case can rest on a memory."""
        groups = by_method(record for record in records if record.solved_before)
        chance = [r for r in [*self.kept, *records] if r.method == name_of(self.plan.task.chance)]
        chosen = {key: likeliest_to_remember(self.plan, groups[key], chance) for key in methods}
        if not self.how.recheck:
            chosen = {key: [] for key in methods if not chosen[key]}
        findings = recheck(self.runner, [record for some in chosen.values() for record in some])
        for key in chosen:
            self._update(key, recheck=findings[key].mark if key in findings else "")
        for key, finding in findings.items():
            log_finding(key[0], finding)
