"""Writes the settings and the label map that Frigate needs to use a model in YOLO's layout."""

import logging
import re
from pathlib import Path

import yaml

from hullsight.core.card import ModelCard
from hullsight.core.files import write_file
from hullsight.core.size import canvas_shape

log = logging.getLogger(__name__)

FOLDER = "/config/model_cache"
LOWEST_SCORE = 0.4
"""Frigate's decoder drops weaker boxes, whatever its filters say."""


def frigate_files(model: Path) -> tuple[Path, Path]:
    """The settings and the label map."""
    return model.with_suffix(".frigate.yml"), model.with_suffix(".labels.txt")


def write_frigate_files(model: Path, card: ModelCard) -> None:
    settings_path, labels_path = frigate_files(model)
    # Frigate puts labels into MQTT topics and addresses.
    labels = [re.sub(r"\W+", "_", name) for name in card.classes]
    tracked, score = list(dict.fromkeys(labels)), round(max(card.conf, LOWEST_SCORE), 2)
    width, height = canvas_shape(1, 1, card.size)
    if width != height:
        log.warning("Frigate stretches square regions to fit. For it, export with --size 320x320.")
    settings = {
        "detectors": {"onnx": {"type": "onnx"}},
        "model": {
            "model_type": "yolo-generic",
            "path": f"{FOLDER}/{model.name}",
            "labelmap_path": f"{FOLDER}/{labels_path.name}",
            "width": width,
            "height": height,
            "input_tensor": "nchw",
            "input_dtype": "float",
            "input_pixel_format": "rgb",
        },
        "detect": {"enabled": True},
        "objects": {
            "track": tracked,
            "filters": {label: {"min_score": score, "threshold": score} for label in tracked},
        },
    }
    advice = (
        f"# Merge this into Frigate's config.yml, and put the model and its labels in {FOLDER}.\n"
    )
    write_file(
        settings_path, advice + yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)
    )
    # Numbered, or Frigate would misread a first label that is itself a number.
    write_file(labels_path, "".join(f"{index} {label}\n" for index, label in enumerate(labels)))
    log.info("Frigate's settings are in %s, and its label map in %s.", settings_path, labels_path)
