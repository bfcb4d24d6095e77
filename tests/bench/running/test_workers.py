"""Plugins that misbehave, and runs that are cut short."""

import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

FAULTS = {
    "raises": ("1 / 0", "error", "raises.py, line 7"),
    "hangs": ("time.sleep(1000)", "timeout", "hangs.py, line 7"),
    "holds-the-gil": ("ctypes.PyDLL(None).sleep(1000)", "timeout", "--timeout"),
    "segfaults": ("ctypes.string_at(0)", "crashed", "SIGSEGV"),
    "exits": ("sys.exit(3)", "error", "exit(3)"),
    "vanishes": ("os._exit(0)", "crashed", "status 0"),
    "is-killed": ("os.kill(os.getpid(), 9)", "crashed", "SIGKILL"),
    "writes": ("problem.values[0] = 0", "error", "work on a copy"),
    "sneaks": ("ctypes.memset(problem.values.ctypes.data, 0, 8)", "invalid", "problem.values"),
    "gives-nan": ("return np.nan", "invalid", "finite"),
    "skips": ("raise rirbench.Unsupported('not made for it')", "skipped", "not made for it"),
    "prints": ("print('CHATTER'); os.write(1, b'CHATTER')", "ok", ""),
}


def test_a_fault_costs_its_own_case_only(toy, shell):
    for name, (fault, _, _) in FAULTS.items():
        toy.add(
            name,
            f"if round(problem.values.mean()) == 1:\n    {fault}\nreturn problem.values.mean()",
        )
    Path("broken.py").write_text("import no_such_library\n")
    command = toy.command(
        ",".join(FAULTS),
        "--plugin",
        "broken.py",
        "--where",
        "spread=1",
        "--timeout",
        "2",
        "--jobs",
        "2",
    )
    done = shell(*command, status=1)
    assert "CHATTER" not in done.stdout
    assert "broken.py" in done.stderr and "no_such_library" in done.stderr
    results = toy.results().fillna({"reason": ""})
    assert (results[results.draw != 1].status == "ok").all()
    assert len(results) == 4 * (len(FAULTS) + 1)
    hit = results[results.draw == 1].set_index("method")
    for name, (_, status, reason) in FAULTS.items():
        assert (hit.status[name], reason in hit.reason[name]) == (status, True), hit.loc[name]


def test_setup_runs_once_and_outside_the_time_out(toy, shell):
    setup = "setup=lambda: (open('setups', 'a').write('x'), time.sleep(1.5), 7)[-1]"
    toy.add("slow-start", "return state", "problem, *, state", setup)
    shell(*toy.command("slow-start", "--timeout", "1", "--jobs", "1"))
    assert Path("setups").read_text() == "x"
    assert set(toy.results().query("method == 'slow-start'").miss) == {7, 6, 5, 4}


def test_skips_do_not_change_the_exit_status(toy, shell):
    toy.add("picky", "raise rirbench.Unsupported('never')")
    assert "does not apply" in shell(*toy.command("picky")).stdout


def test_scores_do_not_depend_on_the_number_of_workers(toy, shell):
    toy.add("dice", "return rng.random() + np.random.random()", "problem, *, rng")
    for jobs in "12":
        shell(*toy.command("dice", "--jobs", jobs, "--out", jobs))
    one, two = (toy.results(jobs).query("method == 'dice'").miss for jobs in "12")
    assert list(one) == list(two) and one.nunique() == 8


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_leaves_no_worker_and_resumes(toy, shell, stop):
    body = """
        open("calls", "a").write("x")
        if problem.values.mean() > 1.5 and Path("stall").exists():
            Path("stalled").touch()
            ctypes.PyDLL(None).sleep(1000)
        return problem.values.mean() + rng.random()
    """
    toy.add("slow", body, "problem, *, rng")
    Path("stall").touch()
    default_handler = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    run = subprocess.Popen(toy.command("slow", "--jobs", "2"), preexec_fn=default_handler)
    while not Path("stalled").exists():
        assert run.poll() is None
        time.sleep(0.05)
    workers = psutil.Process(run.pid).children(recursive=True)
    run.send_signal(stop)
    assert run.wait(30) == (130 if stop == signal.SIGINT else -9)
    for _ in range(300):
        if not (alive := [worker for worker in workers if _is_alive(worker)]):
            break
        time.sleep(0.1)
    assert len(workers) >= 2 and not alive

    Path("stall").unlink()
    done = len(list(Path("results/records/toy-quick/slow").glob("[0-9a-f]*.npz")))
    Path("calls").unlink()
    shell(*toy.command("slow"))
    assert done >= 3 and len(Path("calls").read_text()) == 8 - done
    shell(*toy.command("slow", "--out", "unbroken"))
    assert (
        toy.results()
        .drop(columns=["seconds", "cpu_seconds"])
        .equals(toy.results("unbroken").drop(columns=["seconds", "cpu_seconds"]))
    )


@pytest.mark.parametrize("end", ["time.sleep(1000)", "os._exit(1)"])
def test_the_processes_that_a_method_starts_end_with_it(toy, shell, end):
    body = f"""
        import subprocess
        quiet = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        started = [subprocess.Popen(["sleep", "90"], start_new_session=s, **quiet) for s in (0, 1)]
        if not (forked := os.fork()):
            time.sleep(90)
        Path("pids").write_text(" ".join(map(str, [forked, *(p.pid for p in started)])))
        {end}
    """
    toy.add("parent", body)
    shell(*toy.command("parent", "--limit", "1", "--timeout", "2"), status=1, timeout=60)
    pids = [pid for pid in map(int, Path("pids").read_text().split()) if psutil.pid_exists(pid)]
    assert not [pid for pid in pids if _is_alive(psutil.Process(pid))]


def test_cpu_seconds_leave_out_waiting(toy, shell):
    toy.add("idle", "time.sleep(0.3)\nreturn 0")
    shell(*toy.command("idle", "--limit", "1"))
    (row,) = toy.results().query("method == 'idle'").itertuples()
    assert row.cpu_seconds < 0.1 < 0.3 <= row.seconds


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
