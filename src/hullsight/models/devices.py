"""Chooses where a network runs and in what precision, and tunes the process for it."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial

import torch

from hullsight.core.arrays import Pixels
from hullsight.core.errors import InputError


def choose_device(name: str = "auto") -> torch.device:
    """Find the named device. `auto` takes CUDA, then Apple's GPU, then the CPU."""
    counts = {
        "cuda": torch.cuda.device_count(),
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    if name == "auto":
        return torch.device(next(kind for kind, count in counts.items() if count))
    kind, _, index = (f"cuda:{name}" if name.isdecimal() else name.lower()).partition(":")
    if not (index or "0").isdecimal() or int(index or 0) >= counts.get(kind, 0):
        present = ", ".join(kind for kind, count in counts.items() if count)
        raise InputError(f"There is no device '{name}' here. Choose auto or one of: {present}.")
    return torch.device(kind, int(index)) if index else torch.device(kind)


def training_precision(device: torch.device, bfloat16_on_cpu: bool = False) -> torch.dtype:
    """Choose bfloat16 where the card has it, since it needs no loss scaling."""
    if device.type != "cuda":
        return torch.bfloat16 if bfloat16_on_cpu and device.type == "cpu" else torch.float32
    return torch.bfloat16 if torch.cuda.is_bf16_supported(False) else torch.float16


def keep_depthwise_in_float32(network: torch.nn.Module) -> None:
    """On a CPU, a depthwise convolution's gradients take up to five times as long in bfloat16."""
    for layer in network.modules():
        if isinstance(layer, torch.nn.Conv2d) and layer.groups == layer.in_channels > 1:
            layer.forward = partial(_in_float32, layer)  # type: ignore[method-assign]


def _in_float32(layer: torch.nn.Conv2d, x: torch.Tensor) -> torch.Tensor:
    with torch.autocast("cpu", enabled=False):
        return type(layer).forward(layer, x.float()).to(x.dtype)


def send(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """Copy from the host without waiting for the work that is queued on a CUDA card."""
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def staging(shape: tuple[int, ...], device: torch.device) -> torch.Tensor:
    """Bytes on the host, which `send` need not copy first."""
    return torch.empty(shape, dtype=torch.uint8, pin_memory=device.type == "cuda")


def send_pixels(pixels: Pixels, device: torch.device) -> torch.Tensor:
    """As `send`, for an array that may be read-only or a reversed view."""
    staged = staging(pixels.shape, device)
    staged.numpy()[...] = pixels
    return send(staged, device)


M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX = -1, -3, -4


def tuned_for(device: torch.device) -> AbstractContextManager[None]:
    if device.type == "cuda":
        return _one_thread()
    return _keeping_freed_memory() if platform.libc_ver()[0] == "glibc" else nullcontext()


@contextmanager
def _one_thread() -> Iterator[None]:
    """Beside a card the host's tensors are tiny, and more threads only wait on one another."""
    usual = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(usual)


@contextmanager
def _keeping_freed_memory() -> Iterator[None]:
    """glibc hands each large tensor back to the kernel, and a fifth of a step is page faults."""
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_MAX, 0)
    libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
    try:
        yield
    finally:
        # Where glibc's own adjustment, which any mallopt ends, would have taken them.
        libc.mallopt(M_MMAP_MAX, 65536)
        libc.mallopt(M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(M_TRIM_THRESHOLD, 64 << 20)
        libc.malloc_trim(0)
