"""Choosing the device, a CPU or a GPU, that a method runs on."""

import inspect
import platform
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

from ..errors import InputError
from .method import Method, resolve


def gpus(device: str) -> list[str]:
    """Return the GPUs, such as "cuda:0", that the choice "auto", "cpu", "cuda" or "cuda:N" allows.

    Any choice but "cpu" imports torch, which is slow.
    """
    if device == "cpu":
        return []
    cuda = import_module("torch").cuda
    # `device_count` also counts cards that cannot be used, as when their driver is too old.
    count = cuda.device_count() if cuda.is_available() else 0
    if device != "auto" and not count:
        raise InputError(f"The device '{device}' was asked for, but torch finds no GPU.")
    return [device] if ":" in device else [f"cuda:{index}" for index in range(count)]


def one_device(device: str) -> str:
    """Return the first GPU that the choice allows, or else "cpu"."""
    return next(iter(gpus(device)), "cpu")


def takes_device(method: Method) -> bool:
    """Return whether the method's `solve` or `setup` has a parameter `device`. This imports it."""
    return any("device" in inspect.signature(resolve(f)).parameters for f in method.functions)


@cache
def hardware(device: str) -> str:
    """Return the model name of the GPU or the CPU, or else the machine's architecture."""
    if device.startswith("cuda"):
        return import_module("torch").cuda.get_device_name(device)
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        return next(line for line in lines if line.startswith("model name")).partition(": ")[2]
    return platform.machine()
