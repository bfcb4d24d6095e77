"""The choice of devices, with a stand-in for torch's view of the GPUs."""

import pytest

import rirbench
from rirbench.bench.running import runner


@pytest.fixture(autouse=True)
def _one_card(monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)


def test_a_card_on_which_cuda_cannot_start_is_not_used(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    (case,) = rirbench.cases("sim-quick", limit=1)
    assert rirbench.solve(
        lambda problem, *, device: problem.rirs * (device == "cpu"), case
    ).rirs.any()
    with pytest.raises(rirbench.InputError, match="no GPU"):
        rirbench.run("interp", "li", device="cuda")


def test_only_a_method_that_takes_a_device_is_held_to_the_cards(cli, monkeypatch):
    pools = {}

    def workers(pool, jobs, devices, *rest):
        pools[tuple(devices)] = {job.method.label for job in jobs}
        return []

    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("rirbench.bench.run.Execution", runner.Execution)
    monkeypatch.setattr(runner, "available_cores", lambda: 3)
    monkeypatch.setattr(runner.Pool, "run", workers)
    cli("run", "--task", "interp", "--methods", "dp,plane-waves,li", status=1)
    assert pools == {("cuda:0",): {"dp"}, ("auto",) * 3: {"plane-waves", "li", "zero"}}
