"""Each benchmark runs in a new process, so that its peak memory is its own.

Its CPU time is listed too, since that holds on a busy machine.
"""

import multiprocessing
import resource
import time

import pytest

_usage = {}


def _serve(prepare, pipe):
    work = prepare()
    pipe.send(0)
    while pipe.recv():
        start = time.process_time()
        work()
        seconds = time.process_time() - start
        pipe.send((seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6))


@pytest.fixture
def measure(benchmark, request):
    """Time the function that `prepare` returns, under the heading `group`."""

    def run(group, prepare, rounds=2, warmups=1):
        benchmark.group = group
        context = multiprocessing.get_context("fork")
        pipe, other_end = context.Pipe()
        process = context.Process(target=_serve, args=(prepare, other_end))
        process.start()
        other_end.close()
        pipe.recv()
        seconds, peak = benchmark.pedantic(
            lambda: pipe.send(True) or pipe.recv(), rounds=rounds, warmup_rounds=warmups
        )
        pipe.send(False)
        process.join()
        benchmark.extra_info.update(cpu_seconds=seconds, peak_gb=peak)
        _usage[request.node.name] = seconds, peak

    return run


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("CPU time and peak memory")
    for name, (seconds, peak) in _usage.items():
        terminalreporter.line(f"{seconds:8.3f} s {peak:5.2f} GB  {name}")
