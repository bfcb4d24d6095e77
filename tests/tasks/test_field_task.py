"""The task `field`: its suites, users' arrays, files for other languages, and pictures."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
import soundfile
from matplotlib.figure import Figure

import rirbench
from rirbench import FieldEstimate, InputError, InvalidEstimate, acoustics, scenes
from rirbench.scenes.measured import r3vival
from rirbench.tasks.field.figures import draw_case

POINTS = scenes.grid((4, 3), 0.05, (2, 1.5, 1.2))
ROOM = {"room_size": [4, 3, 2.5], "t60": 0.3, "source": [3.2, 2, 1.5], "fs": 8000, "samples": 400}


def first(suite, **where):
    return next(iter(rirbench.cases(suite, where=where or None)))


def own_case(**settings):
    return first(rirbench.Suite(name="own", task="field", case=settings, conditions={"mask": [0]}))


@pytest.fixture(scope="module")
def rirs():
    size, t60, source = ROOM["room_size"], ROOM["t60"], np.array(ROOM["source"])
    return scenes.image_method(size, t60, source, POINTS, fs=8000, samples=400)


@pytest.fixture
def files(rirs):
    soundfile.write("array.wav", rirs.T, 8000, "DOUBLE")
    np.savetxt("mics.csv", POINTS, delimiter=",", header="x,y,z", comments="")


@pytest.mark.parametrize(
    ("suite", "count", "fs", "known", "wanted"),
    [
        ("field-quick", 6, 8000, 32, (32, 256)),
        ("sim-uneven", 20, 8000, 19, (45, 2048)),
        ("sim-arc", 20, 8000, 32, (32, 1024)),
        ("sim-plane", 20, 4000, 36, (405, 512)),
        pytest.param("r3vival", 144, 16000, 5, (1, 1600), marks=pytest.mark.data),
    ],
)
def test_the_suites_have_the_protocols_cases(suite, count, fs, known, wanted):
    cases = list(rirbench.cases(suite))
    problem = cases[0].problem
    assert (len(cases), problem.fs, cases[0].truth.shape) == (count, fs, wanted)
    assert (problem.rirs.shape, problem.positions.shape) == ((known, wanted[1]), (known, 3))
    assert acoustics.nearest(problem.targets, problem.positions)[0].min() > 0.003
    assert np.allclose(np.r_[problem.positions, problem.targets].mean(axis=0), 0)


@pytest.mark.data
@pytest.mark.parametrize("angle", [30, 150, 270])
def test_r3vival_arrives_as_its_geometry_says(angle):
    case = first("r3vival", source=angle, panels=100, hidden=6)
    points = np.r_[case.problem.positions, case.problem.targets]
    direct = np.r_[case.problem.rirs, case.truth][:, 144:176]
    arrivals = np.fft.irfft(np.fft.rfft(direct), 32 * 32).argmax(axis=1) / 32 / 16000
    paths = np.linalg.norm(points - r3vival.source(angle), axis=1)
    assert np.std(343 * arrivals - paths) < 0.003 < 0.02 < np.std(paths)


def test_each_target_has_its_own_truth(rirs, files):
    lists = {"dead_channels": [[2, 7]]}
    given = own_case(**ROOM, positions=POINTS.tolist(), **lists)
    measured = own_case(file="array.wav", positions="mics.csv", **lists)
    for case in (given, measured):
        assert np.array_equal(case.problem.targets, POINTS[[1, 6]])
        assert np.array_equal(case.truth, rirs[[1, 6]])
        assert np.array_equal(case.problem.rirs, np.delete(rirs, [1, 6], axis=0))


def test_a_dead_channel_is_neither_given_nor_wanted(rirs, files):
    soundfile.write("array.wav", (rirs * (np.arange(12) > 1)[:, None]).T, 8000, "DOUBLE")
    problem = own_case(file="array.wav", positions="mics.csv", dead_channels=[[2, 7]]).problem
    assert np.array_equal(problem.targets, POINTS[[6]]) and len(problem.positions) == 9


def test_ones_own_array_in_random_rooms(files):
    case = own_case(positions="mics.csv", random_room=4, fs=8000, samples=200, kept=5, snr=0)
    points = np.r_[case.problem.positions, case.problem.targets]
    assert acoustics.nearest(points + POINTS.mean(axis=0), POINTS)[0].max() < 1e-9
    assert np.abs(case.truth[:, :20]).max() < 0.1 * np.abs(case.problem.rirs[:, :20]).max()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"file": "array.wav"}, "does not say where its microphones are"),
        ({"file": "array.wav", "array": "arc"}, "'array' does not apply to a file"),
        ({"file": "array.wav", "positions": POINTS[1:].tolist()}, "11 points, but there are 12"),
        ({"file": "array.wav", "positions": [[0, 0]]}, "positions = "),
        ({"file": "array.wav", "positions": "mics.csv", "samples": 10}, "holds no sound"),
        (ROOM, "needs the key 'positions'"),
        (ROOM | {"positions": (POINTS + 2).tolist()}, "not inside the room"),
        (ROOM | {"positions": "mics.csv", "samples": 20}, "holds no sound"),
        ({"random_room": 0, "fs": 8000, "samples": 99}, "one of the keys array, positions"),
        ({"random_room": 0, "array": "arc", "fs": 8000, "samples": 30}, "holds no sound"),
        ({"random_room": 0, "array": "arc", "fs": 8000, "samples": 99, "t60": 1}, "'t60' does not"),
        ({"r3vival_angle": 31, "r3vival_panels": 0}, "steps of 30"),
    ],
)
def test_a_mistake_in_a_suite_is_named(files, settings, cause):
    with pytest.raises(InputError, match=cause):
        _ = own_case(**settings, kept=1).problem


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (100 * POINTS, "centimetres"),
        (100 * scenes.line(12, 0.01), "centimetres"),
        (100 * scenes.line(12, 0.03), "centimetres"),
        (1000 * scenes.circle(12, 0.02), "millimetres"),
        (POINTS[[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 3]], "points 4 and 12"),
        (np.where(np.eye(12, 3, -4), np.nan, POINTS), "NaN or infinity in point 5"),
        (POINTS[:5], "5 points, but there are 12 channels"),
        (POINTS.T, "transposed"),
        (POINTS[:, :2], "x, y and z"),
        ([[0, 0, 0], [1, 1]], "in every row"),
        ("mics.csv", "real numbers"),
    ],
)
def test_wrong_positions_are_refused_with_the_cause(points, cause):
    with pytest.raises(InputError, match=cause):
        acoustics.check_positions(points, 12)


def test_sparse_arrays_and_targets_pass():
    spread = np.random.default_rng(0).uniform(0, [6, 5, 3], (20, 3))
    for points in (spread, scenes.line(4, 0.9), scenes.line(64, 0.001), POINTS + 1000):
        assert np.array_equal(acoustics.check_positions(points), points)
    for targets in ([2, 1.5, 1.2], spread, POINTS[[0, 0]]):
        assert acoustics.check_targets(targets, POINTS).shape[1] == 3
    for microphones in (POINTS, r3vival.MICROPHONES):
        with pytest.raises(InputError, match="centimetres"):
            acoustics.check_targets(100 * microphones[:2], microphones)


def test_a_field_method_runs_on_interp_and_nothing_is_pasted_back():
    case = first("sim-quick")

    def doubled(problem):
        assert np.allclose(np.diff(problem.targets, axis=0), [0.03, 0, 0])
        assert np.array_equal(problem.positions, problem.targets[case.problem.observed])
        rirs = 2 * problem.rirs[acoustics.nearest(problem.targets, problem.positions)[1]]
        return FieldEstimate(rirs=rirs, variance=rirs**2)

    estimate = rirbench.solve(rirbench.Method("doubled", task="field", solve=doubled), case)
    kept = case.problem.observed
    assert np.array_equal(estimate.rirs[kept], 2 * case.truth[kept])
    assert np.array_equal(estimate.variance, estimate.rirs**2)


def test_the_baselines():
    problem = rirbench.FieldProblem(
        rirs=np.eye(3), positions=scenes.line(3, 0.1), targets=scenes.line(5, 0.05), fs=8000
    )
    assert list(rirbench.solve("nearest-neighbour", problem).rirs.argmax(axis=1)) == [0, 0, 1, 1, 2]
    case = first("field-quick")
    scores = rirbench.score(case, rirbench.solve("zero", case))
    assert [scores[name] for name in ("nmse", "nmse_pooled", "one_minus_cos")] == [0, 0, 1]
    with pytest.raises(InvalidEstimate, match="one row for each target"):
        case.task.check(case.problem, np.zeros((64, 256)))


def scores_from(cli, *data):
    out = f"results-{len(list(Path().glob('results-*')))}"
    options = ["--methods", "nearest-neighbour", "--keep", 8, "--out", out]
    cli("run", "--task", "field", *options, "--limit", 2, "--data", *data)
    table = pd.read_csv(f"{out}/results.csv").query("method != 'zero'").sort_values("case")
    return list(table.nmse_pooled)


def test_ones_own_data_from_a_table_or_a_meshrir_folder(cli, rirs, files):
    Path("mesh").mkdir()
    for number, rir in enumerate(rirs):
        np.save(f"mesh/ir_{number}.npy", [0 * rir, rir])
    np.save("mesh/pos_mic.npy", POINTS)
    Path("mesh/data.json").write_text(json.dumps({"samplerate": 8000}))
    expected = scores_from(cli, "array.wav", "--positions", "mics.csv")
    assert len(set(expected)) == 2
    assert scores_from(cli, "mesh", "--variable", "source2") == expected
    np.savetxt("mics.csv", 100 * POINTS, delimiter=",")
    data = ["--data", "array.wav", "--positions", "mics.csv"]
    refusal = cli("run", "--task", "field", "--methods", "zero", *data, status=2)
    assert "centimetres" in refusal.output and not Path("results").exists()


def test_a_sofa_file_gives_its_own_positions(rirs):
    import sofar

    sofa = sofar.Sofa("GeneralFIR")
    sofa.Data_IR, sofa.Data_SamplingRate, sofa.Data_Delay = rirs[None], 8000, np.zeros((1, 12))
    sofa.ReceiverPosition = POINTS
    sofar.write_sofa("array.sofa", sofa)
    case = own_case(file="array.sofa", dead_channels=[[2, 7]])
    assert np.allclose(case.problem.targets, POINTS[[1, 6]]) and np.allclose(
        case.truth, rirs[[1, 6]]
    )


@pytest.mark.parametrize("lists", ["dead_channels", "kept_channels"])
def test_export_and_score_with_a_single_target_or_microphone(cli, files, lists):
    Path("one.toml").write_text(
        'task = "field"\n[conditions]\nmask = [0]\n'
        f'[case]\nfile = "array.wav"\npositions = "mics.csv"\n{lists} = [[5]]\n'
    )
    cli("export", "--suite", "one.toml", "work")
    (file,) = Path("work/problems").iterdir()
    problem, case = scipy.io.loadmat(file), first("one.toml")
    for name in ("rirs", "positions", "targets"):
        assert np.array_equal(problem[name], getattr(case.problem, name))
    answer = {"rirs": 0.9 * case.truth, "variance": case.truth**2}
    scipy.io.savemat(f"work/estimates/{file.name}", answer)
    cli("score", "--suite", "one.toml", "work", "--name", "outside")
    scores = pd.read_csv("results/results.csv").set_index("method").nmse_pooled
    assert scores["outside"] == pytest.approx(-20)


@pytest.mark.parametrize(
    ("points", "kept", "images"),
    [
        (scenes.arc(40, 0.3), 20, (150, 20)),
        (scenes.sphere(30, 0.1), 10, (150, 20)),
        (scenes.grid((7, 7), 0.05), 9, (210, 210)),
        (scenes.grid((7, 7), 0.05) @ [[0.6, 0.8, 0], [0, 0, 1], [0, 0, 0]], 9, (210, 210)),
        (scenes.line(2, 0.05), 1, None),
    ],
)
def test_pictures_suit_the_shape_and_take_their_scale_from_the_truth(points, kept, images):
    case = own_case(positions=points.tolist(), random_room=0, fs=8000, samples=300, kept=kept)
    figure = Figure((6.8, 3.4), layout="constrained")
    scales = []
    for part, gain in zip(figure.subfigures(1, 2), (0, 50), strict=True):
        before = len(figure.axes)
        draw_case(part, case.problem, case.truth, FieldEstimate(rirs=gain * case.truth))
        panels = figure.axes[before:]
        shown = [image for axes in panels for image in axes.images]
        assert {image.get_array().shape for image in shown} == ({images} if images else set())
        scales.append([image.get_clim() for image in shown] or panels[-1].get_ylim())
    assert scales[0] == scales[1] and tuple(figure.get_size_inches()) == (6.8, 3.4)
    for image in shown[:1]:
        grey = image.get_cmap()(np.linspace(0, 1, 20))[:, :3] @ [0.3, 0.59, 0.11]
        assert (np.diff(grey) > 0).all()
