"""Runs on the one-machine Slurm of tools/local-slurm."""

import os
import pickle
import re
import shlex
import sys
from pathlib import Path

import pytest

from rirbench import InputError
from rirbench.bench.running import slurm
from rirbench.bench.running.slurm import parse_options


def test_options_may_hold_commas():
    assert parse_options("partition=a,b,time=1:00:00") == {"partition": "a,b", "time": "1:00:00"}
    assert parse_options("partition=a,exclusive,--test-only") == {
        "partition": "a",
        "exclusive": "",
        "test-only": "",
    }
    with pytest.raises(InputError, match="Cannot read"):
        parse_options("time=1\nreboot")


def test_the_users_options_reach_slurm_and_an_allocations_do_not(toy, shell):
    Path("bin").mkdir()
    for name, body in {
        "sbatch": 'cp "$1" script; env > variables; echo Submitted batch job 7 on cluster far',
        "squeue": 'echo "$@" > asked; echo CLUSTER: far',
        "srun": "",
        "sacct": "",
    }.items():
        Path("bin", name).write_text(f"#!/bin/sh\n{body}\n")
        Path("bin", name).chmod(0o755)
    given = {"PATH": f"{Path('bin').absolute()}:{os.environ['PATH']}", "SLURM_CONF": "kept"}
    options = "cpus-per-task=8,job-name=mine,nodes=2,clusters=far,exclusive"
    variables = os.environ | given | {"SLURM_MEM_PER_CPU": "1", "SLURM_CPU_BIND": "none"}
    done = shell(*toy.command("mean", "--slurm", options), status=1, env=variables, timeout=120)
    assert "16 results are lacking" in done.stderr
    lines = re.findall(r"#SBATCH --(.*)", Path("script").read_text())
    assert set(lines) >= set(options.split(","))
    assert len({line.partition("=")[0] for line in lines}) == len(lines)
    assert "--clusters=far" in Path("asked").read_text()
    assert re.findall(r"^SLURM_.*", Path("variables").read_text(), re.M) == ["SLURM_CONF=kept"]


@pytest.mark.needs("slurmctld", "slurmd", "sbatch")
def test_a_cancelled_job_is_finished_by_the_same_command(toy, shell, root):
    body = """
        if problem.values.mean() > 2.5 and Path("stall").exists():
            Path("stalled").touch()
            time.sleep(1000)
        return problem.values.mean() + rng.random()
    """
    toy.add("slow", body, "problem, *, rng")
    on_slurm = shlex.join(toy.command("slow", "--slurm", "partition=local,time=5,tasks=2"))
    script = f"""
        touch stall
        {on_slurm} & run=$!
        until [ -e stalled ] || ! kill -0 $run; do sleep 0.2; done
        scancel --me
        wait $run; echo $? > first-status
        rm stall
        {on_slurm} --recheck
    """
    done = shell(root / "tools/local-slurm", "bash", "-c", script, timeout=300)
    assert Path("first-status").read_text() == "1\n"
    assert done.stderr.count(" 0 in the store") == 1
    shell(*toy.command("slow", "--out", "local", recheck=True))
    assert (
        toy.results()
        .drop(columns=["seconds", "cpu_seconds"])
        .equals(toy.results("local").drop(columns=["seconds", "cpu_seconds"]))
    )


@pytest.mark.parametrize(
    ("limit", "minutes"),
    [("90", 90), ("1:30", 2), ("4:00:00", 240), ("2-3", 3060), ("1-0:30", 1470), ("1-1:1:0", 1501)],
)
def test_time_limits_are_read_as_sbatch_reads_them(limit, minutes):
    assert slurm._minutes(limit) == minutes < slurm._minutes("UNLIMITED") == slurm._minutes("0")


def test_a_task_that_is_started_again_keeps_its_finished_cases(toy, shell):
    Path("bin").mkdir()
    for name in ("sbatch", "squeue", "srun", "sacct"):
        Path("bin", name).write_text("#!/bin/sh\necho Submitted batch job 7\n")
        Path("bin", name).chmod(0o755)
    variables = os.environ | {"PATH": f"{Path('bin').absolute()}:{os.environ['PATH']}"}
    run = toy.command("mean", "--limit", "2", "--slurm", "tasks=1,time=4:00:00")
    shell(*run, status=1, env=variables)
    assert pickle.loads(Path("results/slurm/7_submitted.pkl").read_bytes())._timeout_min == 240
    variables |= {"SLURM_JOB_ID": "7", "SUBMITIT_EXECUTOR": "slurm"}
    task = [sys.executable, "-m", "submitit.core._submit", "results/slurm"]
    assert [shell(*task, env=variables).stdout.count(" ok\n") for _ in range(2)] == [4, 0]
