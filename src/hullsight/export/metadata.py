"""Putting a card into an ONNX file."""

from pathlib import Path

import onnx

from hullsight.core.card import ModelCard


def save_with_card(model: onnx.ModelProto, card: ModelCard, path: Path) -> None:
    onnx.helper.set_model_props(model, card.to_metadata())
    onnx.save(model, path, format="protobuf")
