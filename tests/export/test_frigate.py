import numpy as np
import pytest
import yaml

import hullsight
from hullsight.inference.backends.engines import OnnxRuntimeEngine
from hullsight.synthetic.scene import harbour_picture


@pytest.mark.slow
def test_the_settings_and_labels_describe_the_file_as_frigate_reads_it(cli, tmp_path):
    path = tmp_path / "ships.onnx"
    assert cli("export", "--out", path, "--layout", "yolo", "--size", "320x320").status == 0
    settings = yaml.safe_load((tmp_path / "ships.frigate.yml").read_text())
    lines = (tmp_path / "ships.labels.txt").read_text().splitlines()
    labels = {int(index): label for index, label in map(str.split, lines)}
    assert settings["model"] == {
        "model_type": "yolo-generic",
        "path": "/config/model_cache/ships.onnx",
        "labelmap_path": "/config/model_cache/ships.labels.txt",
        "width": 320,
        "height": 320,
        "input_tensor": "nchw",
        "input_dtype": "float",
        "input_pixel_format": "rgb",
    }
    assert labels[0] == "vessel" and "small_craft" in labels.values()
    assert settings["objects"]["track"] == list(labels.values())

    pixels = harbour_picture(3, 320, 320)[0]
    [[output]] = OnnxRuntimeEngine(path, 1)(pixels[None].transpose(0, 3, 1, 2) / np.float32(255))
    best = output[:, output[4:].max(axis=0).argmax()]
    corners = [*(best[:2] - best[2:4] / 2), *(best[:2] + best[2:4] / 2)]
    ships = hullsight.Detector(size="320x320")(pixels)
    np.testing.assert_allclose(np.clip(corners, 0, 320), ships.xyxy[0], atol=0.1)
    assert labels[best[4:].argmax()] == ships.labels[0].replace(" ", "_")

    path.unlink()
    assert "ships.frigate.yml" in cli("export", "--out", path, "--layout", "yolo").err
