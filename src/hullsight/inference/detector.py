"""The public detector, and the opening of its back end."""

import os
from collections.abc import Iterable, Iterator
from copy import copy
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from PIL import Image

from hullsight.core.arrays import Pixels
from hullsight.core.detections import Detections
from hullsight.core.errors import InputError, require_extra
from hullsight.core.size import parse_size
from hullsight.core.threads import thread_map, usable_cores
from hullsight.inference.backends.engines import OnnxRuntimeEngine, OpenVinoEngine
from hullsight.inference.backends.onnx_backend import OnnxBackend
from hullsight.inference.model_files import find_model
from hullsight.inference.options import DetectorOptions
from hullsight.inference.predictor import Backend, Predictor, shape_of
from hullsight.inference.promising import detect_where_promising
from hullsight.inference.regions import detect_with_regions
from hullsight.inference.tiling import finer_passes, into_tiles
from hullsight.media.images import Still, from_pillow

if TYPE_CHECKING:
    from hullsight.media.decoding import DecodedFrame

Picture = Pixels | Image.Image | Path | str | Still


class Detector:
    """Finds ships in pictures. It remembers nothing of them, so threads and videos may share it.

    `options` are the fields of `DetectorOptions`, such as `size=640` and `conf=0.4`. If `callers`
    threads will keep it busy, say so, and they share the cores, which gives the best throughput.
    With `every_class`, an object gets a box for each class that reaches `conf`, as in scoring.
    """

    def __init__(
        self,
        model: Path | str | None = None,
        *,
        callers: int = 1,
        every_class: bool = False,
        **options: Any,
    ) -> None:
        self.options = chosen = DetectorOptions(path := find_model(model), **options)
        size = None if chosen.size is None else parse_size(chosen.size)
        backend = open_backend(chosen, callers)
        if size and isinstance(backend, OnnxBackend):
            size = backend.usable_size(size)
        self.card, self.callers = backend.card, callers
        self.model_id = f"{self.card.name}-{sha256(path.read_bytes()).hexdigest()[:8]}"
        """Tells this model from all others, such as those fine-tuned from it."""
        self.predictor = Predictor(
            backend, size, chosen.conf, chosen.iou, chosen.max_detections, every_class, chosen.only
        )
        left_to_card = chosen.tiles is None and size is None
        card_tiles = self.card.tile_stills and not self.card.one_pass
        self._tiles_stills = chosen.asks_for_tiles or (left_to_card and card_tiles)
        # TensorRT would stall a live camera to build an engine for each new shape.
        is_fixed = chosen.backend == "tensorrt" or bool(getattr(backend, "fixed_shape", None))
        self.allows_sharp_pass = left_to_card and not chosen.asks_for_tiles and not is_fixed
        """Whether the finer passes are left open, and the network takes any size."""

    @property
    def conf(self) -> float:
        """The lowest score that it reports."""
        return self.predictor.conf

    @property
    def only(self) -> frozenset[str] | None:
        """The classes that it reports, or None for all."""
        return self.predictor.only

    def with_conf(self, conf: float) -> Self:
        """A detector with another threshold, which shares this one's loaded model."""
        other = copy(self)
        other.predictor = self.predictor.with_conf(conf)
        return other

    def for_tracking(self, conf: float) -> Self:
        """As `with_conf`. It keeps every class, and vessels that overlap at two distances."""
        other = copy(self)
        other.predictor = self.predictor.for_tracking(conf)
        return other

    def __call__(self, picture: Picture) -> Detections:
        """Ships in a still: a path, a PIL image, or an RGB uint8 array."""
        if isinstance(picture, str | os.PathLike):
            picture = Still(Path(picture))
        still = picture if isinstance(picture, Still) else _as_pixels(picture)
        return self._detect(still, self._tiles_stills)

    def in_frame(self, frame: "DecodedFrame") -> Detections:
        """Ships in a frame of video. It gets tiles only if the options ask for them."""
        return self._detect(frame, self.options.asks_for_tiles)

    def in_frames(
        self, frames: Iterable["DecodedFrame"]
    ) -> Iterator[tuple["DecodedFrame", Detections]]:
        """Each frame with its ships, in order. `callers` threads detect while this one decodes."""
        return thread_map(lambda frame: (frame, self.in_frame(frame)), frames, self.callers)

    def _detect(self, picture: "Pixels | Still | DecodedFrame", tiled: bool) -> Detections:
        predictor = self.predictor
        shape = shape_of(picture) if isinstance(picture, np.ndarray) else picture.shape
        if tiled and (regions := finer_passes(shape, predictor.size, self.options.band)):
            pixels = picture if isinstance(picture, np.ndarray) else picture.pixels()
            if self.allows_sharp_pass:
                return detect_where_promising(predictor, pixels, regions)
            return detect_with_regions(predictor, pixels, into_tiles(regions, self.card.size))
        if isinstance(picture, np.ndarray):
            return predictor(picture)
        # It is turned into RGB only at the size that the network needs.
        return predictor(picture.pixels(predictor.input_shape(shape)), shape)


def batch_detector(options: DetectorOptions, callers: int | None = None) -> Detector:
    """A detector kept until its file changes, for long jobs. By default, a caller a core."""
    modified_ns = find_model(options.model).stat().st_mtime_ns
    return _kept_detector(options, callers or options.threads or usable_cores(), modified_ns)


@lru_cache(maxsize=1)
def _kept_detector(options: DetectorOptions, callers: int, modified_ns: int) -> Detector:
    return Detector(callers=callers, **vars(options))


def open_backend(options: DetectorOptions, callers: int = 1) -> Backend:
    path = find_model(options.model)
    if path.suffix.lower() == ".safetensors":
        if options.backend != "onnxruntime":
            raise InputError(f"{options.backend} cannot run {path}. Give the model's .onnx file.")
        require_extra("train")
        from hullsight.inference.backends.torch_backend import TorchBackend

        return TorchBackend.open(path, options.device, options.threads, options.compile)

    if options.compile:
        raise InputError(f"--compile is for PyTorch, not {path}. Give a .safetensors file.")
    threads = max((options.threads or usable_cores()) // callers, 1)
    if options.backend == "openvino":
        if options.device not in ("auto", "cpu"):
            raise InputError(f"OpenVINO cannot run on '{options.device}'. Leave out --device.")
        return OnnxBackend(path, OpenVinoEngine(path, threads, callers))
    tensorrt = options.backend == "tensorrt"
    return OnnxBackend(path, OnnxRuntimeEngine(path, threads, options.device, tensorrt))


def _as_pixels(picture: object) -> Pixels:
    if isinstance(picture, Image.Image):
        return from_pillow(picture)
    if not isinstance(picture, np.ndarray):
        raise InputError(
            f"A {type(picture).__name__} is not a picture. Give one path, PIL image or RGB array."
        )
    if picture.dtype != np.uint8 or picture.shape[2:] != (3,) or not picture.size:
        raise InputError(
            f"The array is {picture.dtype} of shape {picture.shape}. "
            "Give RGB uint8 of shape (height, width, 3)."
        )
    return picture
