"""Put a finished run into the package, with its card.

python -m benchmarks.bundled.pack runs/bundled/final
"""

from dataclasses import replace
from pathlib import Path

import cyclopts

from hullsight.export.onnx_file import export_onnx
from hullsight.jobs.model_files import BUNDLED
from hullsight.models.weights import load_network, save_network


def main(run: Path) -> None:
    network, card = load_network(run / "last.safetensors")
    card = replace(card, conf=0.3, tile_stills=True, scores={}, notes=())
    save_network(BUNDLED.with_suffix(".safetensors"), network.half(), card)
    export_onnx(*load_network(BUNDLED.with_suffix(".safetensors")), BUNDLED)


if __name__ == "__main__":
    cyclopts.run(main)
