"""benchmarks/checkpoint_parity.py compares with Ultralytics itself, which tests do not install."""

import pathlib

import pytest
import torch

from hullsight.core.errors import InputError
from hullsight.models.ultralytics_checkpoint import _renamed, read_yolo11


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("2.m.0.cv2.bn.bias", "backbone.to_p3.2.units.0.1.norm.bias"),
        ("6.m.0.cv2.conv.weight", "backbone.to_p4.1.units.0.shortcut.conv.weight"),
        ("22.m.0.m.1.cv1.conv.weight", "neck.out5.units.0.units.1.0.conv.weight"),
        ("10.m.0.attn.pe.conv.weight", "backbone.context.1.attention.0.position.conv.weight"),
        ("23.cv3.1.2.bias", "head.levels.1.classify.bias"),
    ],
)
def test_names(theirs, ours):
    assert _renamed(f"model.{theirs}") == ours


def test_code_named_in_a_checkpoint_is_not_run(tmp_path):
    marker = tmp_path / "marker"

    class MakesAFile:
        def __reduce__(self):
            return pathlib.Path.touch, (marker,)

    torch.save({"model": MakesAFile()}, tmp_path / "odd.pt")
    with pytest.raises(InputError, match=r"odd\.pt is not a YOLO11"):
        read_yolo11(tmp_path / "odd.pt")
    assert not marker.exists()


@pytest.mark.parametrize("content", [b"", b"not a checkpoint"])
def test_another_file_is_refused(tmp_path, content):
    (tmp_path / "other.pt").write_bytes(content)
    with pytest.raises(InputError, match="not a YOLO11"):
        read_yolo11(tmp_path / "other.pt")
