"""Offers the machine's own video decoder, through PyAV. It loads PyAV only when it is used."""

from contextlib import suppress
from typing import TYPE_CHECKING, Literal, TypeAlias

from hullsight.core.errors import InputError

if TYPE_CHECKING:
    from av.codec.hwaccel import HWAccel

Hardware: TypeAlias = Literal["cuda", "vaapi", "videotoolbox", "d3d11va"]


def accelerator(hardware: Hardware | None) -> "HWAccel | None":
    """For `av.open`. A codec that the device lacks is decoded on the CPU."""
    from av.codec.hwaccel import HWAccel

    return HWAccel(hardware) if hardware else None


def check_hardware(hardware: Hardware) -> None:
    """Or every recording would pass for damaged, and every camera for lost."""
    import av

    with suppress(av.FFmpegError, RuntimeError, ValueError):
        if av.CodecContext.create("h264", "r", accelerator(hardware)).is_hwaccel:
            return
    raise InputError(
        f"The hardware decoder '{hardware}' cannot be opened. It needs the device, its driver and "
        "a PyAV that was built for it. Without the setting, the CPU decodes."
    )
