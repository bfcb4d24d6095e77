"""Data sets that a suite's file declares, served on loopback."""

import hashlib
import io
import tarfile
import zipfile
from pathlib import Path

import pytest
import soundfile

import rirbench
from rirbench import InputError
from rirbench.formats import downloads


@pytest.fixture
def wav(array):
    soundfile.write(content := io.BytesIO(), array.T, 8000, format="WAV")
    return content.getvalue()


def suite(server, name, content, member="", hash=None):
    server.files[name] = content
    Path("lab.toml").write_text(
        f'task = "interp"\nconditions.mask = [0]\n'
        f'case = {{ file = "rirbench:lab/{name}{member}", spacing = 0.03, kept = 6 }}\n'
        f'[downloads.lab]\nurl = "http://127.0.0.1:{server.server_port}"\n'
        f'files."{name}".hash = "{hash or hashlib.sha256(content).hexdigest()}"\n'
    )
    return "lab.toml"


def archive(name, members):
    content = io.BytesIO()
    if name.endswith(".zip"):
        with zipfile.ZipFile(content, "w") as file:
            for path, data in members.items():
                file.writestr(path, data)
    else:
        with tarfile.open(fileobj=content, mode="w:gz") as file:
            for path, data in members.items():
                (info := tarfile.TarInfo(path)).size = len(data)
                file.addfile(info, io.BytesIO(data))
    return content.getvalue()


def cached():
    return sorted(
        path.name for path in Path("cache").rglob("*") if path.is_file() and path.suffix != ".lock"
    )


@pytest.mark.parametrize("fault", [503, 429, "cut"])
def test_a_download_is_tried_again(server, wav, array, fault):
    server.faults = [fault]
    assert (rirbench.cases(suite(server, "a.wav", wav))[0].truth == array).all()
    assert cached() == ["a.wav"]


def test_a_wrong_hash_leaves_nothing(server, wav):
    with pytest.raises(InputError, match="SHA256"):
        rirbench.run(None, "li", suite(server, "a.wav", wav, hash="0" * 64))
    assert not cached()


@pytest.mark.parametrize("name", ["all.zip", "all.tar.gz"])
def test_a_member_of_an_archive_is_run_in_workers(server, wav, name):
    content = archive(name, {"rooms/a.wav": wav})
    md5 = f"md5:{hashlib.md5(content).hexdigest()}"
    results = rirbench.run(None, "zero", suite(server, name, content, "/rooms/a.wav", md5), jobs=1)
    assert list(results.nmse) == pytest.approx([-3.0103], abs=1e-4)
    with pytest.raises(InputError, match=r"holds no 'b\.wav'"):
        rirbench.run(None, "zero", suite(server, name, content, "/b.wav", md5))


@pytest.mark.parametrize("name", ["all.zip", "all.tar.gz"])
def test_an_archive_writes_nothing_outside_its_folder(server, wav, name):
    content = archive(name, {"../../../../escaped.wav": wav})
    with pytest.raises(InputError, match=r"unpack|holds no"):
        rirbench.run(None, "zero", suite(server, name, content, "/escaped.wav"))
    assert not list(Path().rglob("escaped.wav"))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (".hash =", ".sha256 =", r"downloads\.lab\.files\.a\.wav\.hash"),
        ('hash = "', 'hash = "x', "pattern"),
        ("http:", "file:", r"downloads\.lab\.url"),
        ('files."a.wav"', 'files."../a.wav"', "pattern"),
        ("lab/a.wav", "lab/a.wav/../../x", "no plain path"),
        ("lab/a.wav", "lab/b.wav", "Unknown data file"),
    ],
)
def test_a_mistake_in_a_download_is_named(server, wav, old, new, cause):
    file = Path(suite(server, "a.wav", wav))
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        rirbench.cases(file)


def test_a_download_that_is_always_cut_off_leaves_nothing(server, wav):
    server.faults = ["cut"] * 4
    with pytest.raises(InputError, match="Could not download"):
        rirbench.run(None, "li", suite(server, "a.wav", wav))
    assert not cached()


def test_a_damaged_archive_leaves_nothing_unpacked(server, wav):
    content = bytearray(archive("all.zip", {"a.wav": wav, "b.wav": wav}))
    content[len(content) * 3 // 4] ^= 1
    with pytest.raises(InputError, match="Could not unpack"):
        rirbench.run(None, "li", suite(server, "all.zip", bytes(content), "/a.wav"))
    assert cached() == ["all.zip"]


def test_a_data_set_on_request_waits_for_it(server, wav, cli):
    file = Path(suite(server, "a.wav", wav))
    file.write_text(file.read_text() + "on_request = true\n")
    with pytest.raises(InputError, match=r"only on request.*data fetch SUITE\.toml"):
        rirbench.run(None, "li", file)
    assert not cached()
    cli("data", "fetch", str(file))
    assert list(rirbench.run(None, "li", file).status) == ["ok"]


@pytest.mark.parametrize(("made_as", "name"), [("a.zip", "ROOMS.ZIP"), ("a.tar.gz", "rooms.bin")])
def test_an_archive_is_known_by_its_content(server, wav, made_as, name):
    file = suite(server, name, archive(made_as, {"a.wav": wav}), "/a.wav")
    assert rirbench.cases(file)[0].truth.any()


def test_a_compressed_file_is_kept_as_it_is_whatever_its_server_calls_it(server, wav):
    server.headers = {"Content-Encoding": "gzip"}
    file = suite(server, "a.tar.gz", archive("a.tar.gz", {"a.wav": wav}), "/a.wav")
    assert rirbench.cases(file)[0].truth.any()


@pytest.mark.parametrize("mishap", ["lost", "cut", "added"])
def test_an_unpacked_folder_that_has_changed_is_unpacked_again(server, wav, mishap):
    members = {"hall/a.wav": wav, "hall/b.wav": wav}
    (case,) = rirbench.cases(
        suite(server, "all.zip", archive("all.zip", members), "/hall"), limit=1
    )
    folder = downloads.fetch(reference := case._spec.settings.file)
    if mishap == "lost":
        (folder / "b.wav").unlink()
    else:
        (folder / ("b.wav" if mishap == "cut" else "c.wav")).write_bytes(wav[:100])
    found = {
        f"hall/{file.name}": file.read_bytes() for file in downloads.fetch(reference).iterdir()
    }
    assert found == members
