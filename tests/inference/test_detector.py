import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from hullsight import Detector, InputError
from hullsight.core.threads import thread_map
from hullsight.media.video import decode_video
from tests.support.clips import write_clip
from tests.support.graphs import CARD, our_model, picture, yolo_model

RED, BLUE = [40, 20, 120, 60], [140, 100, 200, 150]
SCENE = picture(red=RED, blue=BLUE)
BACKENDS = pytest.mark.parametrize("backend", ["onnxruntime", "openvino"])


@pytest.fixture
def model(tmp_path):
    return our_model(tmp_path / "best.onnx")


def test_a_path_a_pillow_image_and_an_array_give_the_same_ships(model, tmp_path):
    Image.fromarray(SCENE).save(tmp_path / "a.png")
    detector = Detector(model.parent)
    reversed_view = np.ascontiguousarray(SCENE[..., ::-1])[..., ::-1]
    for form in (
        SCENE,
        reversed_view,
        Image.fromarray(SCENE),
        tmp_path / "a.png",
        f"{tmp_path}/a.png",
    ):
        ships = detector(form)
        assert (ships.xyxy.tolist(), ships.labels) == ([RED, BLUE], ["red", "blue"])
        assert ships.scores == pytest.approx([1, 0.8])


@BACKENDS
@pytest.mark.parametrize("shape", [("N", "H", "W"), (1, 128, 128), (2, 96, 128)])
@pytest.mark.parametrize("layout", ["ours", "anchors", "rows", "anchors with our card"])
def test_every_layout_gives_the_same_boxes(tmp_path, layout, shape, backend):
    if layout == "ours":
        path = our_model(tmp_path / "m.onnx", shape=shape)
    else:
        metadata = CARD.to_metadata() if "card" in layout else None
        path = yolo_model(tmp_path / "m.onnx", layout.split()[0], shape, metadata)
    detector = Detector(path, backend=backend)
    for ships in [detector(SCENE), *detector.predictor.batch([SCENE] * 3)]:
        assert (ships.xyxy.tolist(), ships.labels) == ([RED, BLUE], ["red", "blue"])
        assert ships.scores == pytest.approx([1, 0.8])


def test_an_ultralytics_model_sees_the_picture_centred_as_in_its_training(tmp_path):
    theirs, ours = (
        Detector(yolo_model(tmp_path / "a.onnx")),
        Detector(our_model(tmp_path / "b.onnx")),
    )
    assert theirs.predictor.placement((256, 160), 128).corner == (0, 8)
    assert ours.predictor.placement((256, 160), 128).corner == (0, 0)


def test_a_fixed_size_takes_its_long_side_or_less_and_refuses_more(tmp_path):
    path = our_model(tmp_path / "m.onnx", shape=(1, 96, 128))
    assert Detector(path, size=128)(picture(96, 192, red=[40, 20, 60, 60])).xyxy.tolist() == [
        [40, 20, 60, 60]
    ]
    assert Detector(path, size=64)(picture(red=RED)).xyxy.tolist() == [RED]
    with pytest.raises(InputError, match="exported for 128x96"):
        Detector(path, size=640)


@pytest.mark.parametrize(
    ("by_card", "options", "is_found"),
    [
        (False, {}, False),
        (True, {}, True),
        (True, {"size": 128}, False),
        (True, {"tiles": False}, False),
        (False, {"size": 128, "tiles": True}, True),
        (False, {"band": (0, 0.2)}, True),
    ],
)
def test_the_card_decides_on_tiles_unless_the_user_does(tmp_path, by_card, options, is_found):
    path = our_model(tmp_path / "m.onnx", replace(CARD, tile_stills=by_card))
    ships = Detector(path, **options)(picture(512, 256, red=[50, 30, 52, 32]))
    assert ships.xyxy.tolist() == ([[50, 30, 52, 32]] if is_found else [])


@BACKENDS
def test_threads_share_one_detector_over_many_shapes(model, backend):
    detector = Detector(model, backend=backend, callers=3)
    boxes = [[step, 0, step + 8, 8] for step in range(40)]
    shapes = [(128, 32), (128, 64), (128, 96), (128, 128), (96, 128), (64, 128)]
    pictures = (picture(*shapes[box[0] % 6], green=box) for box in boxes)
    assert [ships.xyxy[0].tolist() for ships in thread_map(detector, pictures, 3)] == boxes


def test_frames_get_boxes_in_upright_source_pixels(model, tmp_path):
    clip = write_clip(tmp_path / "a.mp4", [picture(red=RED)] * 5, rotation=90)
    results = list(Detector(model, callers=2).in_frames(decode_video(clip)))
    assert [frame.index for frame, _ in results] == [0, 1, 2, 3, 4]
    assert results[4][1].xyxy[0] == pytest.approx([20, 136, 60, 216], abs=2)


def test_a_frame_gets_tiles_only_when_asked(tmp_path):
    model = our_model(tmp_path / "m.onnx", replace(CARD, tile_stills=True), (1, 128, 128))
    clip = write_clip(tmp_path / "a.mp4", [picture(1024, 512, red=[500, 300, 504, 304])])
    [frame] = decode_video(clip)
    assert len(Detector(model).in_frame(frame)) == 0
    [xyxy] = Detector(model, tiles=True).in_frame(frame).xyxy
    assert xyxy == pytest.approx([500, 300, 504, 304], abs=1)


def test_another_threshold_leaves_the_first_detector_as_it_was(model):
    strict = Detector(model, conf=0.9)
    assert strict.with_conf(0.5)(SCENE).labels == ["red", "blue"]
    assert (strict.conf, strict(SCENE).labels) == (0.9, ["red"])


def test_a_key_that_a_later_release_added_to_the_card_is_passed_over(tmp_path):
    stored = {**json.loads(CARD.to_metadata()["hullsight"]), "added_later": [1]}
    path = yolo_model(tmp_path / "m.onnx", metadata={"hullsight": json.dumps(stored)})
    assert Detector(path).card == CARD


@pytest.mark.parametrize("wrong", [SCENE / 255, SCENE[..., 0], SCENE[None], SCENE[:0], [SCENE]])
def test_what_is_not_an_rgb_array_is_refused(model, wrong):
    with pytest.raises(InputError, match="RGB"):
        Detector(model)(wrong)


@BACKENDS
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent.onnx", "no model at"),
        ("empty", "holds no best.onnx"),
        ("best.pt", "Export it to ONNX"),
        ("junk.onnx", "cannot be loaded"),
        ("nameless.onnx", "does not name its classes"),
        ("masks.onnx", "task 'segment'"),
        ("short.onnx", r"shape \[1, 7, 3\]"),
    ],
)
def test_an_unusable_model_is_refused_with_the_cause(tmp_path, backend, name, message):
    (tmp_path / "empty").mkdir()
    (tmp_path / "best.pt").write_text("junk")
    (tmp_path / "junk.onnx").write_text("junk")
    yolo_model(tmp_path / "nameless.onnx", metadata={})
    yolo_model(tmp_path / "masks.onnx", metadata={"task": "segment"})
    yolo_model(tmp_path / "short.onnx", metadata={"names": "{0: 'boat'}"})
    with pytest.raises(InputError, match=message):
        Detector(tmp_path / name, backend=backend)(SCENE)


def test_supervision_gets_boxes_scores_and_names(model):
    import supervision

    handed = Detector(model)(SCENE).to_supervision()
    assert isinstance(handed, supervision.Detections)
    assert (handed.xyxy.tolist(), handed.class_id.tolist()) == ([RED, BLUE], [0, 2])
    assert handed.confidence == pytest.approx([1, 0.8])
    assert handed.data["class_name"].tolist() == ["red", "blue"]
    assert handed[handed.confidence > 0.9].area.tolist() == [80 * 40]
    assert Detector(model)(picture()).to_supervision().is_empty()


@BACKENDS
def test_a_fresh_process_loads_nothing_needless_and_leaves_no_trace(model, tmp_path, backend):
    Image.fromarray(SCENE).save(tmp_path / "a.jpg")
    (home := tmp_path / "home").mkdir()
    script = f"""
import sys
sockets = []
sys.addaudithook(lambda event, _: event.startswith("socket.") and sockets.append(event))
from hullsight.cli.app import main
try:
    main(["detect", "a.jpg", "--model", "best.onnx", "--backend", "{backend}"])
finally:
    print(sockets, {{"torch", "av", "scipy", "matplotlib", "ray", "pydantic"}} & set(sys.modules))
"""
    bare = {"HOME": str(home), "TMPDIR": str(home), "PATH": os.environ["PATH"]}
    ran = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=bare, capture_output=True, text=True
    )
    assert ran.stdout.splitlines() == ["a.jpg: 1 red, 1 blue", "[] set()"]
    assert not list(home.iterdir())
