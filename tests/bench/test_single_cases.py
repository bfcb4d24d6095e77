"""The researcher's interface."""

import re

import numpy as np
import pytest

import rirbench


@pytest.mark.parametrize(
    ("suite", "method"), [("sim-quick", "dp[steps=2]"), ("surface-quick", "gcc-phat")]
)
def test_one_case_by_hand_gives_what_run_gives(suite, method):
    (case,) = rirbench.cases(suite, limit=1)
    estimate = rirbench.solve(method, case)
    (row,) = rirbench.run(None, method, suite, limit=1, out="results").to_dict("records")
    scores = rirbench.score(case, estimate)
    assert scores and scores == {name: row[name] for name in scores} and row["case"] == case.name
    assert rirbench.score(case, rirbench.load_estimate("results", case, method)) == scores
    assert rirbench.load("results", methods=method).to_dict("records") == [row]
    assert rirbench.plot(case, {"$a$": estimate, "b": estimate})._repr_png_().startswith(b"\x89PNG")


def test_a_case_cannot_be_spoiled_and_a_problem_needs_none():
    (case,) = rirbench.cases("sim-quick", where={"direction": 42})
    assert case.conditions == {"direction": 42}
    with pytest.raises(ValueError, match="read-only"):
        case.truth[0] = 0
    assert rirbench.score(case, case.truth)["nmse"] == -100
    assert np.array_equal(rirbench.solve("li", case.problem).rirs, rirbench.solve("li", case).rirs)
    with pytest.raises(rirbench.InvalidEstimate, match="transposed"):
        rirbench.score(case, case.truth.T)
    with pytest.raises(rirbench.InputError, match="InterpProblem"):
        rirbench.solve("li", case.truth)


def test_the_guide_runs(root):
    text = (root / "docs/notebook.md").read_text(encoding="utf-8")
    notebook = {"__name__": "__main__"}
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.S)), notebook)
    assert set(notebook["results"].status) == {"ok"}
