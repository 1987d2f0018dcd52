"""One output as CSV, JSON Lines or a workbook."""

import csv
import datetime
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import batchcls
from batchcls.tables import handout
from batchcls.tables.json_text import as_json

TEXTS = ['=HYPERLINK("refund")', "@ann my parcel\nis \x01 läte", "-5", None]
NAMES = ["id", "text", "=day", "tags", "prediction", "confidence", "model_id"]


@pytest.fixture
def source(tmp_path):
    day, tags = [datetime.date(2027, 1, 2)] * 4, [["a", "b"]] * 4
    table = pa.table([[1, 2, 3, 2**60], TEXTS, day, tags], NAMES[:4])
    pq.write_table(table, path := tmp_path / "in.parquet")
    return path


def scored(source, suffix, classifier, **options):
    summary = batchcls.score(
        source, out := source.with_name(f"out.{suffix}"), model=classifier, **options
    )
    assert (summary.rows, summary.rows_unlabelled, summary.files_scored) == (4, 2, 1)
    return out


def test_csv_has_no_formula(source, classifier):
    with scored(source, "csv", classifier).open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == [name.replace("=", "'=") for name in NAMES]
    assert [row[1] for row in rows] == [f"'{TEXTS[0]}", f"'{TEXTS[1]}", "-5", ""]
    assert rows[0][2:5] == ["2027-01-02", "a, b", "billing"]


def test_a_workbook_has_the_texts_as_text_and_rounds_no_id(source, classifier, tmp_path):
    out = scored(source, "xlsx", classifier, top_k=1)
    _, first, *_, last = openpyxl.load_workbook(out).active.rows
    assert [cell.data_type for cell in first] == [*"nssssnss"]
    assert last[0].value == str(2**60)
    batchcls.score(out, again := tmp_path / "again.parquet", model=classifier, keep="text")
    assert pq.read_table(again)["text"].to_pylist() == [*TEXTS[:3], ""]


def test_json_lines_keep_the_types(source, classifier):
    rows = list(map(json.loads, scored(source, "jsonl", classifier).read_text().splitlines()))
    assert [row["text"] for row in rows] == TEXTS
    assert list(rows[3].values()) == [
        2**60,
        None,
        "2027-01-02",
        ["a", "b"],
        None,
        None,
        classifier.model_id,
    ]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx"])
def test_it_is_whole_or_absent_and_replaces_nothing_unasked(source, classifier, suffix, tmp_path):
    before = (out := scored(source, suffix, classifier)).read_bytes()
    with pytest.raises(batchcls.OutputError, match=r"exists.*overwrite"):
        scored(source, suffix, classifier)
    with pytest.raises(batchcls.UsageError, match="both input and output"):
        batchcls.score(out, out, model=classifier, overwrite=True)
    (broken := tmp_path / "broken.csv").write_text("text\n" + "late\n" * 300_000 + 'a,"b\n')
    with pytest.raises(batchcls.InputError, match="line 300002"):
        batchcls.score(broken, out, model=classifier, overwrite=True, keep="text", where="text=x")
    assert out.read_bytes() == before
    assert {path.name for path in tmp_path.iterdir()} == {source.name, out.name, broken.name}
    scored(source, suffix, classifier, overwrite=True, keep="id")
    assert out.read_bytes() != before


def test_what_a_sheet_cannot_hold_is_refused(source, classifier, tmp_path, monkeypatch):
    (long := tmp_path / "long.csv").write_text("text\n" + "late " * 7_000)
    with pytest.raises(batchcls.OutputError, match="Row 1 has over 32,767 characters"):
        batchcls.score(long, out := tmp_path / "out.xlsx", model=classifier)
    monkeypatch.setattr(handout, "SHEET_ROWS", 3)
    with pytest.raises(batchcls.OutputError, match="too much for one sheet"):
        batchcls.score(source, out, model=classifier)
    with pytest.raises(batchcls.UsageError, match="would be read as input"):
        batchcls.score(tmp_path, out, model=classifier)
    assert not out.exists()


def test_a_folder_gives_one_file_with_every_column_and_its_keys(tmp_path, classifier):
    for day, header in (("dt=1", "id,text"), ("dt=a%2Fb", "Text,more")):
        (tmp_path / "in" / day).mkdir(parents=True)
        (tmp_path / "in" / day / "rows.csv").write_text(f"{header}\nrefund,late\n")
    batchcls.score(tmp_path / "in", out := tmp_path / "all.jsonl", model=classifier)
    rows = [list(json.loads(line).items())[:5] for line in out.read_text().splitlines()]
    assert [name for name, _ in rows[0]] == ["id", "text", "dt", "more", "prediction"]
    assert [[value for _, value in row] for row in rows] == [
        ["refund", "late", "1", None, "delivery"],
        [None, "refund", "a/b", "late", "billing"],
    ]


def test_markup_stays_text_in_a_sheet_and_any_time_can_be_written(tmp_path, classifier):
    times = pa.array([[2**58]], pa.list_(pa.timestamp("us")))
    table = pa.table(
        {"text": ["<r>R&D refund</r>"], "far": times, "fine": pa.array([1], "timestamp[ns]")}
    )
    pq.write_table(table, source := tmp_path / "in.parquet")
    batchcls.score(source, sheet := tmp_path / "out.xlsx", model=classifier)
    assert openpyxl.load_workbook(sheet).active["A2"].value == "<r>R&D refund</r>"
    batchcls.score(source, lines := tmp_path / "out.jsonl", model=classifier)
    row = json.loads(lines.read_text())
    assert row["far"][0].startswith("11103-") and row["fine"].endswith(".000000001")


def test_a_condition_on_a_key_does_not_empty_other_partitions(lake):
    ids = lake.add("dt=1/a.parquet", "dt=2/a.parquet")
    lake.score(where="dt=1")
    with pytest.raises(batchcls.OutputError, match=r"no row of dt=1.*`partitions`"):
        lake.score(where="dt=2")
    lake.score(partitions="dt=2")
    assert lake.ids() == ids


TEXT = st.text(st.characters(codec="utf-8"))
NUMBER = st.floats(allow_nan=False, allow_infinity=False)
ROW = st.fixed_dictionaries(
    {'a"': st.none() | TEXT, "b": st.none() | st.lists(st.none() | NUMBER), "c": st.booleans()}
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.none() | ROW, min_size=1))
def test_json_reads_back_as_it_was(rows):
    kind = pa.struct({'a"': pa.string(), "b": pa.list_(pa.float64()), "c": pa.bool_()})
    written = as_json(pa.array(rows, kind)[1:]).to_pylist()
    assert repr([text and json.loads(text) for text in written]) == repr(
        [row and dict(sorted(row.items())) for row in rows[1:]]
    )


def test_what_json_has_no_type_for():
    columns = {
        "nan": [float("nan")],
        "raw": [b"\xff"],
        "none": [None],
        "id": pa.array([bytes(16)], pa.uuid()),
        "map": pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int8())),
    }
    assert json.loads(as_json(pa.record_batch(columns).to_struct_array())[0].as_py()) == {
        "nan": None,
        "raw": "\\xff",
        "none": None,
        "id": "00000000-0000-0000-0000-000000000000",
        "map": [{"key": "k", "value": 1}],
    }
