"""Rows and labels as people keep them give what a clean file gives."""

import csv
import datetime
import json

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import batchcls
from batchcls.tables.label_column import LabelSource
from batchcls.tables.labelled import read_labelled
from batchcls.tables.options import ReadOptions
from batchcls.training.data.dataset import prepare
from batchcls.training.settings import Settings
from tests.synthetic import make_tickets

TICKETS = make_tickets(60).to_pylist()
CLEAN = [(row["text"], row["label"]) for row in TICKETS]


def pairs(data, text="text", label="label", separator=None, **options):
    rows = read_labelled(data, [text], LabelSource(label, separator), ReadOptions(**options))
    return list(zip(rows.texts.to_pylist(), rows.labels.to_pylist(), strict=True))


def labels(cells, separator=None):
    table = pa.table({"text": ["a text"] * len(cells), "label": cells})
    return [label for _, label in pairs(table, separator=separator)]


def save_csv(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def prepared(texts, cells, **settings):
    rows = read_labelled(pa.table({"text": texts, "label": cells}), ["text"], "label")
    return prepare(rows, None, Settings(**settings))


def test_the_only_filled_sheet_is_read_and_of_several_one_is_named(tmp_path):
    rows = [(), ("Text", "label"), *CLEAN[:9], (), *CLEAN[9:]]
    assert pairs(save_workbook(tmp_path / "one.xlsx", Tickets=rows)) == CLEAN
    several = save_workbook(tmp_path / "two.xlsx", Notes=[["hello"]], Tickets=rows)
    with pytest.raises(batchcls.InputError, match="`sheet` with one of: 'Notes', 'Tickets'"):
        pairs(several)
    assert pairs(several, sheet="tickets") == CLEAN


def test_a_sheets_cells_are_strings(tmp_path, read_file):
    cells = [7, 2.5, True, datetime.date(2027, 1, 2), None, "007_x000D_"]
    found = read_file(save_workbook(tmp_path / "a.xlsx", Rows=[cells]), header=False)
    assert found.rows == [("7", "2.5", "true", "2027-01-02", "", "007\r")]


@pytest.mark.parametrize(
    ("name", "advice"), [("cut.xlsx", "not a whole .xlsx"), ("old.ods", "save it as .xlsx")]
)
def test_another_kind_of_workbook_is_named(tmp_path, read, name, advice):
    with pytest.raises(batchcls.InputError, match=advice):
        read(name, save_workbook(tmp_path / "a.xlsx", Rows=CLEAN).read_bytes()[:900])


@pytest.mark.parametrize("indent", [None, 1])
def test_a_json_array_is_its_items(tmp_path, any_block_size, indent):
    rows = [*TICKETS, {"text": '北京 "]},\n', "label": "odd"}]
    (path := tmp_path / "rows.json").write_text(json.dumps(rows, indent=indent, ensure_ascii=False))
    assert pairs(path) == [*CLEAN, ('北京 "]},\n', "odd")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[{"a": 1}, {"a": 2}', "item 2 is not valid JSON, is cut off"),
        ('[{"a": 1}, {"a": 2} {"a": 3}]', "item 2 is not valid"),
        ('[{"a": 1}, 5]', "item 2: .* one JSON object"),
        ('[{"a": 1}]\n[{"a": 2}]', "text after its array"),
        ('{\n "rows": [{"a": 1}]\n}', "one object over several lines"),
    ],
)
def test_json_that_is_not_rows_is_refused_whatever_may_be_set_aside(read, content, cause):
    with pytest.raises(batchcls.InputError, match=cause):
        read("rows.json", content, max_bad_rows=0 if "5" in content else 99)


def test_a_file_without_a_header_loses_no_row_by_the_advice(tmp_path):
    for path in (save_csv(tmp_path / "a.csv", CLEAN), save_workbook(tmp_path / "a.xlsx", A=CLEAN)):
        with pytest.raises(batchcls.InputError, match="header=False"):
            pairs(path)
        assert pairs(path, "column_1", "column_2", header=False) == CLEAN


def test_a_folder_for_each_class_holds_a_text_in_each_file(tmp_path, caplog):
    for row in TICKETS:
        (folder := tmp_path / row["label"]).mkdir(exist_ok=True)
        (folder / str(row["id"])).write_text(row["text"].replace(" ", "\n", 1) + "\n")
    (tmp_path / "README").write_text("About these files")
    for layout in (None, "class-files"):
        with pytest.raises(batchcls.InputError, match="class-folders"):
            pairs(tmp_path, format=layout)
    found = pairs(tmp_path, format="class-folders")
    assert sorted((text.replace("\n", " "), label) for text, label in found) == sorted(CLEAN)
    assert "Left out 1 files" in caplog.text


def test_fields_have_dotted_names_and_lists_are_text(tmp_path, classifier):
    rows = [
        {
            "ticket": {"id": n, "body": text, "team": label},
            "notes": [{"said": w} for w in text.split()],
        }
        for n, (text, label) in enumerate(CLEAN)
    ]
    (path := tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for data in (path, pd.DataFrame(rows)):
        assert pairs(data, "ticket.body", "ticket.team") == CLEAN
        assert pairs(data, "notes.said", "ticket.team") == CLEAN
    with pytest.raises(batchcls.InputError, match=r"one of: .*'ticket\.body'"):
        pairs(path, "ticket.text", "ticket.team")
    options = {"text_columns": "notes.said", "keep": "ticket.id", "model": classifier}
    batchcls.score(path, out := tmp_path / "out.parquet", **options)
    expected = classifier.predict([text for text, _ in CLEAN]).add_column(
        0, "ticket.id", [range(60)]
    )
    assert pq.read_table(out).equals(expected)
    framed = classifier.predict_frame(pd.DataFrame(rows), "ticket.body")
    assert framed["prediction"].tolist() == expected["prediction"].to_pylist()


def test_a_repeated_name_matters_only_if_it_is_used(tmp_path, classifier):
    rows = [("text", "tag", "tag", "label"), *((text, "a", "b", label) for text, label in CLEAN)]
    path = save_csv(tmp_path / "jira.csv", rows)
    assert pairs(path) == CLEAN
    with pytest.raises(batchcls.InputError, match=r"one of: 'tag_1', 'tag_2'"):
        pairs(path, label="tag")
    batchcls.score(path, out := tmp_path / "out.parquet", model=classifier)
    assert pq.read_schema(out).names[:4] == ["text", "tag_1", "tag_2", "label"]
    pq.write_table(
        pa.table([["late"], [1], [2]], ["text", "tag", "tag"]), path := tmp_path / "a.parquet"
    )
    with pytest.raises(batchcls.InputError, match=r"2 columns named 'tag'.*`keep`"):
        batchcls.score(path, tmp_path / "all.parquet", model=classifier)
    assert batchcls.score(path, tmp_path / "some.parquet", model=classifier, keep="text").rows == 1


@pytest.mark.parametrize(
    "cells",
    [
        ["a,b", " b", "", "[]"],
        ["['a', 'b']", "['b']", None, "[]"],
        ['["a","b"]', '["b"]', " ", "{}"],
    ],
)
def test_a_cell_may_hold_several_labels(cells):
    assert labels(cells, ",") == [["a", "b"], ["b"], []]


@pytest.mark.parametrize(("both", "one"), [("a;b", "a"), ("a | b", "b"), ("['a', 'b']", "['a']")])
def test_without_the_separator_such_cells_are_refused_unless_meant(both, one):
    cells = [both, one, one.translate({97: 98, 98: 97})] * 20
    texts = [text for text, _ in CLEAN]
    with pytest.raises(batchcls.InputError, match=r"`label_separator='[,;|]'`"):
        prepared(texts, cells)
    assert len(prepared(texts, cells, label_separator="").labels) == 3
    assert len(prepared(texts, ["Food, Drink", "Food, Fast", "Cars"] * 20).labels) == 3


def test_a_column_for_each_label_is_multi_label(tmp_path):
    rows = [
        ("text", "a", "b"),
        ("w", 1, 1),
        ("x", "FALSE", "True"),
        ("y", "0.0", ""),
        ("z", "", ""),
    ]
    path = save_csv(tmp_path / "a.csv", rows)
    assert pairs(path, label=["a", "b"]) == [("w", ["a", "b"]), ("x", ["b"]), ("y", [])]
    with pytest.raises(batchcls.InputError, match="'text' holds 'w'"):
        pairs(path, text="a", label=["text", "b"])


def test_lists_of_ones_and_zeros_are_labels_by_their_place():
    assert (
        labels([[0, 1, 0], [1, 0, 1]]) == labels(["[0, 1, 0]", "[1, 0, 1]"], ",") == [[1], [0, 2]]
    )
    assert labels([[0, 1], [1]]) == [[0, 1], [1]]


def test_one_and_one_point_zero_are_one_label(tmp_path):
    assert labels(["1", "1.0", "2.0", "2.5"]) == ["1", "1", "2", "2.5"]
    pq.write_table(pa.table({"text": ["a"], "label": [1]}), first := tmp_path / "a.parquet")
    second = save_csv(tmp_path / "b.csv", [("label", "text"), ("1.0", "b"), ("", "c")])
    assert pairs([first, second]) == [("a", 1), ("b", 1)]


def test_labels_that_are_slips_texts_or_disputed_are_not_taken_in_silence(caplog):
    texts, cells = (list(column) for column in zip(*CLEAN, strict=True))
    prepared(texts, cells)
    assert not any(word in caplog.text for word in ("slip", "repeated", "longer"))
    prepared([*texts, *texts[:2]], [*cells, "biling", "Delivery"])
    assert "'biling', 'billing'" in caplog.text and "'Delivery', 'delivery'" in caplog.text
    assert "2 texts are repeated with different labels" in caplog.text
    with pytest.raises(batchcls.InputError, match="holds texts, not labels"):
        prepared(cells, texts)


def test_where_takes_rows_by_value_and_by_partition_and_counts_the_rest(tmp_path, classifier):
    for day in (1, 2):
        (folder := tmp_path / f"in/dt={day}").mkdir(parents=True)
        pq.write_table(pa.Table.from_pylist(TICKETS), folder / "part.parquet")
    wanted = [pair for pair in CLEAN if pair[1] in ("billing", "account")]
    where = ["label=billing", "label = account", "dt=2"]
    assert pairs(tmp_path / "in", where=where) == wanted
    assert pairs(pd.DataFrame(TICKETS), where={"id": [3, 1]}) == [CLEAN[1], CLEAN[3]]
    for message, where in {
        "takes none of the 120": "label=Billing",
        "cannot equal": "id=x",
    }.items():
        with pytest.raises(batchcls.InputError, match=message):
            pairs(tmp_path / "in", where=where)
    options = {"model": classifier, "keep": "text"}
    done = batchcls.score(tmp_path / "in", tmp_path / "out", where="id=3", **options)
    assert (done.rows, done.rows_filtered) == (2, 118)
    assert batchcls.score(tmp_path / "in", tmp_path / "out", **options).rows == 120


def test_a_model_remembers_how_its_labels_were_kept(run, tmp_path):
    rows = [(text, f"{label}; urgent" if "?" in text else label) for text, label in CLEAN]
    first, second = (save_csv(tmp_path / f"{n}.csv", rows[n::2]) for n in range(2))
    flags = ["--no-header", "--model", tmp_path / "model"]
    columns = ["--text-column", "column_1", "--label-column", "column_2"]
    assert "--label-separator ';'" in run("train", first, second, *flags, *columns).stderr
    done = run("train", first, second, *flags, *columns, "--label-separator", ";", "--epochs", 1)
    assert (done.summary["rows"], len(done.summary["labels"])) == (60, 5)
    assert run("evaluate", first, *flags).summary["unseen_labels"] == []


def test_a_dictionary_of_conditions_takes_any_value():
    table = pa.table(
        {"text": ["a", "b"], "label": ["x", "y"], "team": ["", "z"], "open": [True] * 2}
    )
    assert pairs(table, where={"team": "", "open": True}) == [("a", "x")]


def test_rows_of_markup_alone_are_skipped_and_not_validated_on(tmp_path):
    pictures = pa.table({"id": [-1, -2], "text": ["<img src=a>", "<br>"], "label": ["billing"] * 2})
    rows = pa.concat_tables([pictures, make_tickets(60)])
    done = batchcls.train(rows, validation=rows, model=tmp_path, epochs=1, keep="id")
    assert (done.rows, done.rows_skipped, done.rows_validation) == (60, 2, 60)
    for data, validation in ((pictures, None), (rows, pictures)):
        with pytest.raises(batchcls.InputError, match="nothing but markup"):
            batchcls.train(data, validation=validation, model=tmp_path / "other")
