"""Grids of options."""

import pytest

import rirbench
from rirbench import InputError


def test_a_grid_has_a_row_for_each_combination_and_belongs_on_the_validation_split(cli):
    run = ["run", "--task", "interp", "--limit", "1", "--methods"]
    grid = "cs[iterations=1|2,threshold=.1 | 0.10|0.2]"
    assert "Tuning" not in cli(*run, grid, "--split", "validation").stderr
    labels = {f"cs[iterations={n},threshold={x}]" for n in (1, 2) for x in (0.1, 0.2)}
    table = rirbench.load(split="validation", methods=grid)
    assert set(table.method) == labels and table.nmse.nunique() > 1
    assert "--split validation" in cli(*run, "kernel[ridge=0.1|1]").stderr


def test_a_functions_options_may_be_a_grid_and_its_seeds_are_repeats(caplog):
    def scaled(problem, *, rng, gain: float = 1.0):
        return gain * problem.rirs

    run = {"limit": 1, "recheck": False}
    table = rirbench.run("interp", scaled, options={"gain": [0, 1]}, split=1, **run)
    assert list(table.method) == ["scaled[gain=0.0]", "scaled[gain=1.0]"]
    assert list(table.nmse) == pytest.approx([0, -3.0103], abs=1e-4)
    rirbench.run("interp", scaled, options={"seed": range(3)}, out="results", **run)
    assert "scaled (3 seeds)" in rirbench.report() and "Tuning" not in caplog.text


@pytest.mark.parametrize(
    ("label", "cause"),
    [
        ("kernel[ridge=0.1|]", "empty value"),
        ("kernel[ridge=0.1|much]", "valid number"),
        ("kernel[{}]".format(",".join(f"o{n}=1|2|3" for n in range(40))), "the limit is 256"),
    ],
)
def test_a_wrong_grid_is_refused_before_any_work(label, cause):
    with pytest.raises(InputError, match=cause):
        rirbench.run("interp", label)


def test_only_run_takes_a_grid():
    with pytest.raises(InputError, match="only `run`"):
        rirbench.solve("kernel[ridge=1|2]", rirbench.cases("sim-quick", limit=1)[0])
