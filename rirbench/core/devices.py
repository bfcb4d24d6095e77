"""Which processor a method runs on."""

import platform
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

from ..errors import InputError


def gpus(device: str) -> list[str]:
    """The CUDA devices that "auto", "cpu" or "cuda" allows. Only "cpu" spares importing torch."""
    if device == "cpu":
        return []
    cuda = import_module("torch").cuda
    count = cuda.device_count() if cuda.is_available() else 0  # Too old a driver counts cards too.
    if device != "auto" and not count:
        raise InputError(f"The device '{device}' was asked for, but torch finds no GPU.")
    return [device] if ":" in device else [f"cuda:{index}" for index in range(count)]


def one_device(device: str) -> str:
    return next(iter(gpus(device)), "cpu")


@cache
def hardware(device: str) -> str:
    if device.startswith("cuda"):
        return import_module("torch").cuda.get_device_name(device)
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        return next(line for line in lines if line.startswith("model name")).partition(": ")[2]
    return platform.machine()
