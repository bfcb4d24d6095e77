"""The suite `meshrir`, on a simulated archive of MeshRIR's layout that is served on loopback."""

import hashlib
import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import rirbench
from rirbench import InputError, scenes
from rirbench.acoustics import onset
from rirbench.core.registry import installed
from rirbench.formats import downloads

GRID, CENTRE = scenes.grid((21, 21), 0.05), np.array([3, 3, 1.4])
FS, LATENCY = 12_000, 1400
"""The real files have 48 kHz, and 20 times the bytes."""


def npy(array):
    np.save(content := io.BytesIO(), array)
    return content.getvalue()


@pytest.fixture(scope="module")
def archive():
    """Only sources 1 and 29 hold sound."""
    sources, rirs = scenes.circle(32, 1.5), np.zeros((441, 32, 3200), np.float32)
    for number in (0, 28):
        scene = [7, 6.4, 2.7], 0.3, CENTRE + sources[number], CENTRE + GRID
        facts = {"fs": FS, "samples": 1800, "speed_of_sound": 341.5, "facing": CENTRE}
        rirs[:, number, LATENCY:] = scenes.furnished_room(*scene, **facts)
    with zipfile.ZipFile(
        content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as file:
        for number, responses in enumerate(rirs):
            file.writestr(f"S32-M441_npy/ir_{number}.npy", npy(responses))
        file.writestr("S32-M441_npy/pos_mic.npy", npy(GRID))
        file.writestr("S32-M441_npy/pos_src.npy", npy(sources))
        file.writestr("S32-M441_npy/data.json", json.dumps({"samplerate": FS, "temperature": 17.1}))
    return content.getvalue()


@pytest.fixture
def served(server, archive, monkeypatch):
    """The standard suite, but for the address and the hash of its download."""
    url, md5 = f"http://127.0.0.1:{server.server_port}", f"md5:{hashlib.md5(archive).hexdigest()}"
    server.files["S32-M441_npy.zip"] = archive
    suite, name = installed().suite("meshrir"), "meshrir/S32-M441_npy.zip"
    declared = suite.downloads["meshrir"].model_copy(deep=True, update={"url": url})
    declared.files["S32-M441_npy.zip"].hash = md5
    monkeypatch.setitem(suite.downloads, "meshrir", declared)
    download = replace(downloads.downloads()[name], url=f"{url}/S32-M441_npy.zip", hash=md5)
    monkeypatch.setattr(downloads, "downloads", lambda: {name: download})


def test_it_is_downloaded_only_on_request_and_then_runs(served, cli):
    with pytest.raises(InputError, match=r"about 3\.5 GB.*`rirbench data fetch meshrir`"):
        rirbench.run(None, "kernel", "meshrir")
    cli("data", "fetch")
    assert not [path for path in Path("cache").rglob("*") if path.is_file()]
    assert "about 3.5 GB" in cli("data", "fetch", "meshrir").stderr

    assert len(rirbench.cases("meshrir")) == 8 * 3
    for case in rirbench.cases("meshrir", where="source=1,29,known=18"):
        whole = np.r_[case.problem.rirs, case.truth]
        assert whole.shape == (441, 512) and case.problem.fs == 4000
        assert onset(np.abs(whole).max(axis=0)) == 40
    results = rirbench.run(None, "kernel", "meshrir", where="source=29")
    errors = results.set_index("known").nmse_pooled
    assert errors[64] < errors[36] < errors[18] < -1
