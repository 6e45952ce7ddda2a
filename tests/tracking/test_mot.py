import pytest

from hullsight.core.errors import InputError
from hullsight.tracking.mot import read_detections, write_tracks

CLEAN = "1,-1,10.5,20,30,40,0.9,-1,-1,-1\n2,-1,-3,20,30,40,0.25,-1,-1,-1\n"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "det.txt").write_text(text, encoding, newline="")
        return read_detections(tmp_path / "det.txt")

    return read


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\r\n\r\n") + ",,,,\n", "utf-8-sig"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (CLEAN.replace(",", "  "), "utf-8"),
        (CLEAN.replace(",", ", "), "utf-8"),
        (CLEAN.replace(",", ";").replace(".", ","), "utf-8"),
        ("2024 quay, north\nframe,id,bb_left,bb_top,bb_width,bb_height,conf\n" + CLEAN, "utf-8"),
        ('# by hand\n"1","","10.5","20","30","40","0.9"\n2.0,,-3,20,30,40,2.5e-1', "utf-8"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, text, encoding):
    rows = read(text, encoding)
    assert rows.frames.tolist() == [1, 2]
    assert rows.xyxy.tolist() == [[10.5, 20, 40.5, 60], [-3, 20, 27, 60]]
    assert rows.scores.tolist() == [0.9, 0.25]


@pytest.mark.parametrize(
    ("endings", "scores"),
    [(("", ""), [1, 1]), ((",-1", ",-1"), [1, 1]), ((",0", ",-1.0986123"), [0.5, 0.25])],
)
def test_scores_may_be_absent_or_log_odds(read, endings, scores):
    rows = read("".join(f"1,-1,5,5,9,9{ending}\n" for ending in endings))
    assert rows.scores == pytest.approx(scores)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "3,-1,10,20", "line 3: it has 4 column"),
        (CLEAN + "3,-1,10,20,30,4", "line 3: some rows have a score"),
        (CLEAN + "3,-1,nan,20,30,40,1", "line 3: the left is 'nan'"),
        (CLEAN + "3,-1,1,20,-30,40,1", "line 3: the width is '-30'"),
        (CLEAN + "3.5,-1,1,20,30,40,1", "line 3: the frame is '3.5'"),
        ("frame,id,x1,y1,x2,y2,score\n" + CLEAN, "line 1: the columns are frame, id, x1"),
        ("1,-1,0.2,0.2,0.1,0.1,0.9", "pixels, not fractions"),
        ('{"boxes": []}', "no row of numbers"),
    ],
)
def test_a_fault_is_named(read, text, cause):
    with pytest.raises(InputError, match=f"det.txt.*{cause}"):
        read(text)


def test_rows_are_written_as_motchallenge_has_them(read, tmp_path):
    write_tracks(tmp_path / "out.txt", read(CLEAN)[:1])
    assert (tmp_path / "out.txt").read_text() == "1,-1,10.50,20.00,30.00,40.00,0.9,-1,-1,-1\n"
