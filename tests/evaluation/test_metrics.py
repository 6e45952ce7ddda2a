import tracemalloc

import numpy as np
import pytest

from hullsight.evaluation.errors import ErrorAnalysis
from hullsight.evaluation.history import Epoch, read_history, write_history
from hullsight.evaluation.matching import IOU_THRESHOLDS, Matcher, draw_pictures, resampled_map
from hullsight.evaluation.metrics import score
from tests.support.coco_cases import CLASSES, found, sample

A, B, C = (0, 0, 40, 40), (50, 50, 90, 90), (100, 100, 140, 140)


def random_scene(seed, pictures=15):
    rng = np.random.default_rng(seed)

    def rows(count):
        corners = rng.uniform(0, 30, (count, 2))
        return np.column_stack([corners, corners + 50, rng.integers(2, size=count)])

    samples = [sample(*rows(rng.integers(4)), crowd=[2]) for _ in range(pictures)]
    return samples, [found(*np.column_stack([rows(6), rng.random(6)])) for _ in samples]


def test_scores_of_a_hit_a_false_alarm_and_a_hit():
    detections = [found((*A, 0, 0.9), (*C, 0, 0.6), (*B, 0, 0.3))]
    scores = score([sample((*A, 0), (*B, 0))], detections, CLASSES, conf=0.5)
    assert scores.map50 == pytest.approx((51 + 50 * 2 / 3) / 101)
    assert (scores.precision, scores.recall, scores.false_alarms_per_image) == (0.5, 0.5, 1)
    assert scores.best_conf < 0.3  # F1 is 0.8 there, against 0.5 and 0.67 above.
    assert scores.classes["tug"].map50 is None
    assert scores.sizes["small"].map50 is None
    assert scores.sizes["medium"].map50 == scores.map50


@pytest.mark.parametrize(("hit", "false_alarm"), [(0.9, 0.2), (0.02, 0.01), (0.52, 0.5)])
def test_the_recommended_threshold_parts_hits_from_false_alarms(hit, false_alarm):
    scores = score([sample((*A, 0))], [found((*A, 0, hit), (*B, 0, false_alarm))], CLASSES)
    assert false_alarm < scores.best_conf <= hit
    assert scores.f1 == 1


def test_a_class_that_is_never_detected_earns_no_precision():
    scores = score([sample((*A, 0), (*B, 1))], [found((*A, 0, 0.9))], CLASSES)
    assert (scores.precision, scores.recall, scores.map50) == pytest.approx((0.5, 0.5, 0.5))


def test_each_kind_of_error_is_counted_once():
    far, crowd = (0, 150, 40, 190), (150, 0, 200, 100)
    truth = sample((*A, 0), (*B, 0), (*C, 1), (*far, 1), (*crowd, 0), crowd=[4])
    detections = found(
        (*A, 0, 0.9),
        (1, 0, 41, 40, 0, 0.8),  # A again.
        (*B, 1, 0.7),
        (100, 100, 140, 112, 1, 0.7),  # Three tenths of C.
        (60, 150, 80, 170, 1, 0.6),
        (160, 10, 170, 20, 0, 0.6),  # In the crowd.
        (*far, 1, 0.1),
    )
    scores = score([truth], [detections], CLASSES, conf=0.5)
    errors = ErrorAnalysis.of([truth], [detections], scores)
    assert errors.kinds() == dict.fromkeys(
        ["wrong class", "loose box", "duplicate", "background", "missed"], 1
    )
    assert errors.confusion().tolist() == [[1, 1, 0], [0, 0, 2], [1, 2, 0]]
    assert errors.ious() == pytest.approx([1, 0, 0.3, 0])


@pytest.mark.parametrize("seed", range(8))
def test_error_analysis_counts_the_same_hits_as_coco(seed):
    samples, detections = random_scene(seed)
    scores = score(samples, detections, CLASSES, conf=0.3, max_detections=2)
    counts = ErrorAnalysis.of(samples, detections, scores).to_json()
    assert counts["hits"] == sum(round(c.recall * c.boxes) for c in scores.classes.values())
    assert counts["hits"] + counts["misses"] == scores.boxes
    assert counts["false_alarms"] == round(scores.false_alarms_per_image * len(samples))


def test_a_bootstrap_draw_scores_as_its_pictures_would():
    samples, detections = random_scene(0)
    counts = draw_pictures(len(samples))[:, :6]
    maps = resampled_map(Matcher(samples, detections, CLASSES).matches(IOU_THRESHOLDS), counts)
    for draw, times in enumerate(counts.T):
        chosen = np.repeat(np.arange(len(samples)), times)
        scores = score([samples[i] for i in chosen], [detections[i] for i in chosen], CLASSES)
        assert (maps[0, draw], maps[:, draw].mean()) == pytest.approx(
            (scores.map50, scores.map50_95)
        )


def test_a_history_reads_back(tmp_path):
    epochs = [Epoch(1, 2.0, 0.01, {"box": 1.5}), Epoch(2, 2.0, 0.01, {"box": 1.0}, {"box": 2}, 0.5)]
    write_history(tmp_path / "history.json", epochs)
    assert read_history(tmp_path / "history.json") == epochs


def test_a_wrong_class_beside_a_hit_is_booked_on_its_ship():
    truth, detections = (
        [sample((*A, 0), (*B, 0))],
        [found((*A, 0, 0.9), (*A, 1, 0.8), (*B, 1, 0.7))],
    )
    errors = ErrorAnalysis.of(truth, detections, score(truth, detections, CLASSES, conf=0.5))
    assert errors.confusion().tolist() == [[1, 2, 0], [0, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize("seed", range(8))
def test_the_confusion_matrix_shows_every_error_by_its_kind(seed):
    samples, detections = random_scene(seed)
    errors = ErrorAnalysis.of(samples, detections, score(samples, detections, CLASSES, conf=0.1))
    counts, kinds = errors.confusion(), errors.kinds()
    assert counts[0, 1] + counts[1, 0] == kinds["wrong class"] > 0
    assert counts[2].sum() == kinds["duplicate"] + kinds["loose box"] + kinds["background"]


def test_a_crowded_picture_needs_no_table_of_all_pairs():
    corners = np.random.default_rng(0).uniform(0, 2000, (1000, 2))
    rows = np.column_stack([corners, corners + 20, np.zeros(1000)])
    truth, detections = [sample(*rows)], [found(*np.column_stack([rows, np.full(1000, 0.5)]))]
    loaded = Matcher(truth, detections, CLASSES, 1000)._evaluate([0.5], [(0, 1e10)]).eval_imgs
    assert sum(len(e["dtScores"]) * len(e["gtIgnore"]) for e in filter(None, loaded)) < 120_000
    scores = score(truth, detections, CLASSES, 0.5, 1000)
    tracemalloc.start()
    errors = ErrorAnalysis.of(truth, detections, scores)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (scores.recall, errors.pictures[0].hits) == (1, 1000)
    assert peak < 1_000_000  # One table would take eight times that.
