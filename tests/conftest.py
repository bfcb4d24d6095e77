import gc
import http.server
import importlib
import logging
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import settings

from rirbench.bench.running import Execution
from rirbench.cli import main
from rirbench.formats import downloads

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")

gc.set_threshold(100_000)  # As the command does.

ROOT = Path(__file__).parents[1]
if "RIRBENCH_DATA" in os.environ:  # The tests change the working directory.
    os.environ["RIRBENCH_DATA"] = str(Path(os.environ["RIRBENCH_DATA"]).resolve())
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def pytest_configure(config):
    config.addinivalue_line("markers", "data: needs the measured rooms and the speech")
    config.addinivalue_line("markers", "needs(*programs): needs those programs on the PATH")


def pytest_runtest_setup(item):
    if item.get_closest_marker("data") and not all(
        (downloads.data_folder() / x.name).exists() or x.on_request
        for x in downloads.downloads().values()
    ):
        pytest.skip("needs `rirbench data fetch`, or RIRBENCH_DATA")
    for marker in item.iter_markers("needs"):
        for program in marker.args:
            if not shutil.which(program):
                (pytest.fail if os.environ.get("RIRBENCH_TEST_ALL") else pytest.skip)(
                    f"needs {program}"
                )


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    log = logging.getLogger("rirbench")
    log.handlers, log.propagate = [], True


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture
def sweep_trials(root, monkeypatch):
    """tools/sweep_trials.py, whose `scenes` makes the sounds and the odd responses."""
    monkeypatch.syspath_prepend(root / "tools")
    return importlib.import_module("sweep_trials")


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Serves `files` by their names, once it has made each of its `faults`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body, fault = served.files[self.path[1:]], served.faults and served.faults.pop()
            self.send_response(fault if isinstance(fault, int) else 200)
            self.send_header("Content-Length", str(len(body)))
            for header in served.headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body[:10] if fault else body)

        def log_message(self, *message):
            pass

    monkeypatch.delenv("RIRBENCH_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr("pooch.core.time.sleep", lambda seconds: None)
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.files, served.faults, served.headers = {}, [], {}
        threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        yield served
        served.shutdown()


@pytest.fixture
def cli(monkeypatch):
    """Run a command in this process, and check its exit status. Only --jobs gives it workers."""

    def here(jobs=None, **options):
        return Execution(jobs=jobs or 0, **options)

    for verb in ("run", "check"):
        monkeypatch.setattr(f"rirbench.bench.{verb}.Execution", here)

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert status in (None, result.exit_code), result.output
        return result

    return run


FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["rirbench.bench.run", "rirbench.bench.stored", "scipy.special"])
COMMAND = """
import os, sys
os.environ.clear(), os.environ.update(variables), os.chdir(folder)
sys.argv[:], sys.path[:] = arguments, path
for number, file in enumerate(outputs, 1):
    os.dup2(os.open(file, os.O_WRONLY), number)
sys.modules["rirbench.bench.running.runner"].available_cores = lambda: 1
from rirbench.__main__ import main
main()
"""
PATH = list(sys.path)


def forked(arguments, env=None):
    """Run `rirbench` in a process of its own, but spare it the half second of its imports."""
    with tempfile.NamedTemporaryFile("r") as out, tempfile.NamedTemporaryFile("r") as err:
        given = {"variables": dict(env or os.environ), "folder": Path.cwd(), "path": PATH}
        given |= {"arguments": arguments, "outputs": [out.name, err.name]}
        process = FORKS.Process(target=exec, args=(COMMAND, given))
        process.start()
        process.join()
        return subprocess.CompletedProcess(arguments, process.exitcode, out.read(), err.read())


@pytest.fixture
def shell():
    """Run a command as a process of its own, and check its exit status."""

    def run(*arguments, status=0, **options):
        words = list(map(str, arguments))
        if words[0] == "rirbench" and options.keys() <= {"env"}:
            done = forked(words, **options)
        else:
            done = subprocess.run(words, capture_output=True, text=True, **options)
        assert status in (None, done.returncode), done.stdout + done.stderr
        return done

    return run


class Toy:
    """The toy task in the working directory, and plugins of methods for it."""

    def __init__(self):
        for name in ("toy_task.py", "toy_metrics.py"):
            shutil.copy(ROOT / "tests" / name, name)
        self.plugins = ["--plugin", "toy_task.py"]

    def add(self, name, body, parameters="problem", declared=""):
        """Write the plugin `name`.py, whose method has that name and body."""
        Path(f"{name}.py").write_text(
            "import ctypes, os, sys, time\nfrom pathlib import Path\n"
            "import numpy as np\nimport rirbench\n"
            f"def solve({parameters}):\n{textwrap.indent(textwrap.dedent(body), '    ')}\n"
            "@rirbench.hookimpl\ndef rirbench_methods():\n"
            f"    return [rirbench.Method('{name}', task='toy', solve=solve, {declared})]\n"
        )
        if f"{name}.py" not in self.plugins:
            self.plugins += ["--plugin", f"{name}.py"]

    def command(self, methods, *more, recheck=False):
        """Return a run with one worker and no recheck, unless the test is about those."""
        chosen = ["--task", "toy", "--methods", methods, *self.plugins]
        run = ["rirbench", "run", *chosen, "--jobs", "1", *more]
        return run if recheck else [*run, "--no-recheck"]

    def results(self, folder="results"):
        return pd.read_csv(Path(folder, "results.csv"))


@pytest.fixture
def toy():
    return Toy()


@pytest.fixture(scope="session")
def array():
    """(12, 400) at 8 kHz and 3 cm, in whole steps of 16-bit audio."""
    from rirbench import scenes

    microphones = scenes.array_positions([2, 1, 1.2], 12, 0.03)
    rirs = scenes.simulate(
        [4, 3, 2.5],
        0.15,
        np.array([2.7, 2, 1.4]),
        microphones,
        fs=8000,
        samples=400,
        speed_of_sound=343,
    )
    rirs = np.round(rirs / np.abs(rirs).max() * 20_000) / 32768
    rirs.flags.writeable = False
    return rirs


@pytest.fixture(scope="session")
def two_paths():
    """Make (2, time): white noise through a direct path and one echo, with exact delays."""

    def make(microphones, source, *, reflection=0.7, fs=16_000, seconds=1.0, speed_of_sound=343.0):
        count = round(seconds * fs)
        spectrum = np.fft.rfft(np.random.default_rng(0).standard_normal(count))
        frequencies = np.fft.rfftfreq(count, 1 / fs)
        response = 0
        for gain, mirror in [(1, [1, 1, 1]), (reflection, [1, 1, -1])]:
            distances = np.linalg.norm(np.multiply(microphones, mirror) - source, axis=1)[:, None]
            response += (
                gain / distances * np.exp(-2j * np.pi * frequencies * distances / speed_of_sound)
            )
        return 0.1 * np.fft.irfft(spectrum * response, count)

    return make


@pytest.fixture
def room_for():
    """Return a context in which no file grows past so many bytes, as on a disk that fills up."""
    resource = pytest.importorskip("resource")

    @contextmanager
    def limited(size):
        # Python ignores the limit's signal, so that the write fails.
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    return limited
