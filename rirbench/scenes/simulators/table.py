"""A talker and microphones at a table of finite size, in a reverberant room.

The table top is z = 0, as the surface always is, so the floor lies at −`height`.
"""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ...acoustics.positions import as_points
from ...errors import InputError
from ..bearings import MIRROR, direction
from ..points import keep_as_arrays
from ..surface import FS, SPEED_OF_SOUND, Range

SAMPLES = 8192
_ORDER = 3
"""The highest order of the image sources."""

_TAPS = np.arange(-15, 17)
"""The samples around an arrival that its pulse covers."""

_CELLS = np.array(
    [
        cell
        for cell in itertools.product(range(-_ORDER, _ORDER + 1), repeat=3)
        if 0 < np.abs(cell).sum() <= _ORDER
    ]
)
"""The mirrored rooms (image, 3) that hold the image sources."""


@dataclass(frozen=True, kw_only=True)
class Table:
    """A room with a table, microphones on it, and a talker. Lengths are in m, and `t60` in s.

    `size` (3,) is the room's. `edges` (2, 2) holds the table's lowest x and y, and then its
    highest. `reflection` is the share of the amplitude that the table reflects. The talker looks
    along the unit vector `facing`, and `directivity` is the share of the treble that is missing
    behind them.
    """

    size: np.ndarray
    height: float
    edges: np.ndarray
    microphones: np.ndarray
    source: np.ndarray
    facing: np.ndarray
    t60: float
    reflection: float = 0.95
    directivity: float = 0.8
    scattering: float = 0.2

    def __post_init__(self) -> None:
        keep_as_arrays(self, "size", "edges", "microphones", "source", "facing")


def draw_table(rng: np.random.Generator, array: ArrayLike, t60: Range = (0.3, 0.7)) -> Table:
    """Draw a room with a table and a talker.

    Args:
        rng: The NumPy generator to draw from.
        array: The microphones (microphone, 3), in m, with z measured from the table top. They are
            moved to a random place in the middle half of the table.
        t60: The (lowest, highest) reverberation time, in s.

    Returns:
        A `Table`.
    """
    array = as_points(array, "The microphones")
    size, top = rng.uniform([4, 4, 2.5], [9, 7, 3.5]), rng.uniform([1.2, 0.8], [2.8, 1.4])
    middle = rng.uniform(top / 2 + 0.6, size[:2] - top / 2 - 0.6)
    place = middle + top * rng.uniform(-0.25, 0.25, 2)
    table = Table(
        size=size,
        height=0.75,
        edges=np.array([middle - top / 2, middle + top / 2]),
        microphones=array + np.r_[place - array.mean(axis=0)[:2], 0],
        source=np.zeros(3),
        facing=np.zeros(3),
        t60=rng.uniform(*t60),
    )
    return with_talker(table, rng)


def with_talker(table: Table, rng: np.random.Generator) -> Table:
    """Draw a talker within 0.8 m of a table, who faces the array to within 60°.

    Args:
        table: A `Table`, as `draw_table` returns it.
        rng: The NumPy generator to draw from.

    Returns:
        The same `Table`, with that talker.
    """
    centre = table.microphones.mean(axis=0)
    for _ in range(10_000):
        place = rng.uniform(table.edges[0] - 0.8, table.edges[1] + 0.8)
        is_beside = ((place < table.edges[0]) | (place > table.edges[1])).any()
        is_inside = ((place > 0.3) & (place < table.size[:2] - 0.3)).all()
        if is_beside and is_inside and np.linalg.norm(place - centre[:2]) > 0.5:
            x, y = centre[:2] - place
            facing = direction(np.degrees(np.arctan2(y, x)) + rng.uniform(-60, 60), 0)
            return replace(table, source=np.r_[place, rng.uniform(0.35, 0.95)], facing=facing)
    raise InputError("There is no room for a talker beside the table.")


def echo_strength(table: Table, wavenumbers: ArrayLike) -> np.ndarray:
    """Return the table's echo of the direct sound, relative to that of an endless rigid plane.

    Kirchhoff's approximation for a rectangle is a product of one Fresnel integral for each axis.

    Args:
        table: A `Table`, as `draw_table` returns it.
        wavenumbers: The wavenumbers (wavenumber,), in rad/m.

    Returns:
        The complex ratios, (microphone, wavenumber).
    """
    from scipy.special import fresnel

    images, wavenumbers = table.microphones * MIRROR, np.atleast_1d(wavenumbers)
    points = _crossing(table.source, images)
    strength = np.full((len(images), len(wavenumbers)), table.reflection, complex)
    for axis in (0, 1):
        limits = []
        for edge in table.edges[:, axis]:
            # The shortest path past an edge is straight once its two legs are unfolded about it.
            ends = np.array([np.broadcast_to(table.source, images.shape), images])
            legs = np.hypot(ends[..., axis] - edge, ends[..., 2]).sum(axis=0)
            detour = np.hypot(legs, np.subtract(*ends[..., 1 - axis]))
            detour -= np.linalg.norm(np.subtract(*ends), axis=1)
            zones = np.sqrt(2 / np.pi * np.outer(detour.clip(0), wavenumbers))
            sine, cosine = fresnel(np.sign(edge - points[:, axis, None]) * zones)
            limits.append(cosine - 1j * sine)
        strength *= (limits[1] - limits[0]) / (1 - 1j)
    return strength


def table_responses(
    table: Table,
    rng: np.random.Generator,
    speed_of_sound: float = SPEED_OF_SOUND,
    fs: float = FS,
    samples: int = SAMPLES,
) -> np.ndarray:
    """Simulate a talker at a table.

    Args:
        table: A `Table`, as `draw_table` returns it.
        rng: The NumPy generator to draw from.
        speed_of_sound: The speed of sound, in m/s.
        fs: The sampling rate, in Hz.
        samples: The length of each response, in samples.

    Returns:
        Two parts that add up to the responses, (part, microphone, time). The first has the direct
        sound and the reflections up to order 3, and the second the diffuse rest.
    """
    from scipy import fft

    frequencies = np.fft.rfftfreq(samples, 1 / fs)
    wavenumbers = 2 * np.pi * frequencies / speed_of_sound
    # This filter picks out the treble, which a head shades and which dies away sooner.
    high_pass = 1j * frequencies / (1j * frequencies + 1500)
    sampling = speed_of_sound, fs, samples
    parts = [_reflections(table, *sampling), _tail(table, rng, *sampling)]
    early, late = (bass + high_pass * (treble - bass) for bass, treble in fft.rfft(parts))
    early += _first_arrivals(table, wavenumbers, high_pass)
    late = np.einsum("fmn,nf->mf", _diffuse_mixing(table, wavenumbers), late)
    return fft.irfft([early, late], samples)


def _crossing(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the x and y (..., 2) at which lines between points on both sides cross z = 0."""
    share = np.abs(targets[..., 2:]) / (np.abs(targets[..., 2:]) + np.abs(sources[..., 2:]) + 1e-12)
    return (targets + share * (sources - targets))[..., :2]


def _treble_gain(table: Table, paths: np.ndarray, facing: np.ndarray) -> np.ndarray:
    """Return the talker's gain in the treble, for sound that leaves along `paths` (..., 3)."""
    cosine = np.sum(paths * facing, axis=-1) / np.linalg.norm(paths, axis=-1)
    return 1 - table.directivity * (1 - cosine) / 2


def _first_arrivals(table: Table, wavenumbers: np.ndarray, high_pass: np.ndarray) -> np.ndarray:
    """Return the spectra (microphone, frequency) of the direct sound and the table's echo."""
    paths = np.array([table.microphones, table.microphones * MIRROR]) - table.source
    distances = np.linalg.norm(paths, axis=-1, keepdims=True)
    direct, echo = (
        np.exp(-1j * wavenumbers * distances)
        / distances
        * (1 + high_pass * (_treble_gain(table, paths, table.facing)[..., None] - 1))
    )
    return direct + echo * echo_strength(table, wavenumbers)


def _decay_rate(table: Table) -> float:
    """Return the rate at which the amplitude decays, in 1/s."""
    return 3 * np.log(10) / table.t60


def _time_between_walls(table: Table, speed_of_sound: float) -> float:
    return 2 / np.sum(1 / table.size) / speed_of_sound


def _reflections(table: Table, speed_of_sound: float, fs: float, samples: int) -> np.ndarray:
    """Return the walls' reflections, (bass or treble, microphone, time).

    The table mirrors or blocks the rays that meet it.
    """
    lift = np.array([0, 0, table.height])
    source, is_odd = table.source + lift, _CELLS % 2 == 1
    images = _CELLS * table.size + np.where(is_odd, table.size - source, source) - lift
    bounce = np.exp(-_decay_rate(table) * _time_between_walls(table, speed_of_sound))
    gains = (bounce * np.sqrt(1 - table.scattering)) ** np.abs(_CELLS).sum(axis=1)
    points = _crossing(images, table.microphones[:, None])
    meets = ((points > table.edges[0]) & (points < table.edges[1])).all(axis=-1)
    is_above = images[:, 2] > 0
    paths = np.array([table.microphones, table.microphones * MIRROR])[:, :, None] - images
    distances = np.linalg.norm(paths, axis=-1)
    gains = gains / distances * [is_above | ~meets, table.reflection * (is_above & meets)]
    arrivals = (distances / speed_of_sound * fs)[..., None]
    taps = arrivals.astype(int) + _TAPS
    values = gains[..., None] * np.sinc(taps - arrivals) * np.cos((taps - arrivals) * np.pi / 32)
    shade = _treble_gain(table, paths, np.where(is_odd, -table.facing, table.facing))[..., None]
    count = len(table.microphones)
    places = taps.clip(0, samples - 1) + samples * np.arange(count)[:, None, None]
    sums = [
        np.bincount(places.ravel(), x.ravel(), count * samples) for x in (values, values * shade)
    ]
    return np.reshape(sums, (2, count, samples))


def _tail(
    table: Table, rng: np.random.Generator, speed_of_sound: float, fs: float, samples: int
) -> np.ndarray:
    """Return noise (bass or treble, microphone, time) with the energy that reflections omit."""
    time = np.arange(samples) / fs
    arrival = np.linalg.norm(table.source - table.microphones.mean(axis=0)) / speed_of_sound
    bounces = time / _time_between_walls(table, speed_of_sound)
    specular = (1 - table.scattering) ** np.maximum(bounces, 1) * np.clip(
        _ORDER + 1 - bounces, 0, 1
    )
    # A sphere of radius ct meets 4π(ct)²c/V images a second, each with an energy of 1/(ct)².
    energy = 4 * np.pi * speed_of_sound / table.size.prod() / fs * (1 - specular)
    envelope = np.sqrt(energy) * (time > arrival + 0.003) * np.exp(-_decay_rate(table) * time)
    bass = rng.standard_normal((len(table.microphones), samples)) * envelope
    fading = np.exp(-0.3 * _decay_rate(table) * time)
    return np.array([bass, bass * fading * (1 - table.directivity / 2)])


def _diffuse_mixing(table: Table, wavenumbers: np.ndarray) -> np.ndarray:
    """Return matrices (frequency, microphone, microphone) that make independent noise diffuse.

    Above the table, each wave that meets it comes with its mirror image.
    """
    centre = table.microphones.mean(axis=0)
    half_width = np.abs(table.edges - centre[:2]).mean()
    mirrored = table.reflection * (1 - centre[2] / np.hypot(centre[2], half_width))
    direct, image = (
        np.sinc(wavenumbers[:, None, None] / np.pi * np.linalg.norm(gaps, axis=-1))
        for gaps in [table.microphones[:, None] - table.microphones * side for side in (1, MIRROR)]
    )
    return np.linalg.cholesky(direct + mirrored * image + 1e-6 * np.eye(len(table.microphones)))
