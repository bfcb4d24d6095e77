"""`--sample`, which takes cases evenly from a suite."""

from collections import Counter

import pytest

import rirbench
from rirbench.core.registry import installed


@pytest.mark.parametrize("name", ["reverb", "furnished-errors", "sim-snr", "surface-hard"])
@pytest.mark.parametrize("count", [1, 6, 13])
def test_each_unit_and_each_value_is_taken_about_equally_often(name, count):
    suite, every = installed().suite(name), rirbench.cases(name, split="validation")
    cases = rirbench.cases(name, split="validation", sample=count)
    assert len({case.key for case in cases}) == count
    for names in [suite.unit, suite.columns, *([x] for x in suite.conditions)]:
        taken = Counter(tuple(map(case.conditions.get, names)) for case in cases)
        counts = [taken[tuple(map(case.conditions.get, names))] for case in every]
        assert max(counts) - min(counts) <= 1


def test_it_covers_a_conditions_range_and_a_larger_one_holds_the_smaller():
    few, more = (rirbench.cases("sim-doa", sample=count) for count in (5, 12))
    assert {case.key for case in few} < {case.key for case in more}
    every = sorted({case.conditions["direction"] for case in rirbench.cases("sim-doa")})
    thirds = {3 * every.index(case.conditions["direction"]) // len(every) for case in few}
    assert thirds == {0, 1, 2}


def test_a_run_takes_the_same_cases_from_those_that_are_chosen(cli):
    cli("run", "--task=ssl", "--methods=constant", "--sample=4")
    names = [case.name for case in rirbench.cases("surface-quick", sample=4)]
    assert list(rirbench.load().case) == names
    assert len(rirbench.cases("sim-quick", where="direction=42", sample=4)) == 1
    with pytest.raises(rirbench.InputError, match="not both"):
        rirbench.cases("sim-quick", limit=2, sample=2)
