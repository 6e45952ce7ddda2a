from hullsight.evaluation.eval_set import EvalSet
from hullsight.evaluation.weather import WEATHERS, with_weather
from hullsight.studies.plan import Variant
from hullsight.studies.results import Comparison, ScoredRun, VariantResult
from hullsight.studies.tables import tables_of
from tests.support.coco_cases import CLASSES, found, sample

BOX = (0, 0, 40, 40, 0)


def finding(count):
    """An evaluation set in which `count` of 20 ships are found."""
    return EvalSet(
        [sample(BOX)] * 20, [found((*BOX, 0.9))] * count + [found()] * (20 - count), CLASSES
    )


def row(name, in_bad_weather):
    clear, eval_sets = finding(20), dict.fromkeys(WEATHERS, finding(in_bad_weather))
    run = ScoredRun(
        name, clear, with_weather(clear.score(0.25), eval_sets), (), list(eval_sets.values())
    )
    return VariantResult(Variant(name=name, model="fast"), [run], None, None, None)


def test_a_gain_that_shows_only_in_bad_weather_is_found_there():
    comparison = Comparison("port", "", [row("without", 5), row("with", 15)])
    record = comparison.records()[1]
    assert (record["map50_verdict"], record["weather_map50_verdict"]) == ("within noise", "gain")
    assert record["weather_map50_gain_low"] < 50 / 101 < record["weather_map50_gain_high"]
    assert "small_map50" not in record
    assert tables_of(comparison)[-1].rows[1] == ("fog 0.3", "25.7", "75.2")  # 26 and 76 of 101.
