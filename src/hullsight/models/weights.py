"""A network and its card, in one safetensors file."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from hullsight.core.card import ModelCard
from hullsight.core.errors import InputError
from hullsight.core.files import write_file
from hullsight.models.network import Network

EXTRA = "training/"
"""The prefix of tensors that a checkpoint holds beside the network's own."""


def write_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str]) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    write_file(path, save(plain, metadata))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    try:
        with safe_open(path, "pt") as stored:
            names = stored.keys()
            return {name: stored.get_tensor(name) for name in names}, stored.metadata() or {}
    except SafetensorError as error:
        raise InputError(
            f"{path} is damaged or is not a safetensors file ({error}). Give a run's "
            "best.safetensors."
        ) from error


def save_network(path: Path, network: Network, card: ModelCard) -> None:
    write_tensors(path, network.state_dict(), card.to_metadata())


def stored_card(metadata: Mapping[str, str], names: Collection[str], path: Path) -> ModelCard:
    """Read the card of a file whose tensors have these `names`.

    Release 0.1.0 always built two parts that are now switches, so its cards do not name them.
    """
    card = ModelCard.from_metadata(metadata, path)
    architecture = card.architecture
    if architecture and "dsam.leave.conv.weight" in names:
        architecture = replace(architecture, dsam_mix=True)
    if architecture and not architecture.cpg and "head.levels.0.classify.classify.bias" in names:
        architecture = replace(architecture, wide_classifier=True)
    return replace(card, architecture=architecture)


def stored_network(card: ModelCard, tensors: Mapping[str, Tensor], path: Path) -> Network:
    """Build the card's network, with the `tensors` that were read from `path`."""
    if card.architecture is None:
        raise InputError(
            f"{path} has a switch that this Hullsight lacks. Use the code that made it, or its "
            ".onnx file."
        )
    network = Network(card.architecture, len(card.classes), tensors)
    try:
        network.load_state_dict({k: v for k, v in tensors.items() if not k.startswith(EXTRA)})
    except RuntimeError as error:
        raise InputError(
            f"The tensors in {path} do not fit the network on its card. Use the code that made it."
        ) from error
    return network.eval()


def load_network(path: Path | str) -> tuple[Network, ModelCard]:
    """Read a network, in evaluation mode and on the CPU, and its card."""
    tensors, metadata = read_tensors(Path(path))
    card = stored_card(metadata, tensors, Path(path))
    return stored_network(card, tensors, Path(path)), card
