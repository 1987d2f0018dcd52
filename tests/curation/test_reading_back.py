"""What `review` and `pick` write reads back as it was, beside inputs with flags of their own."""

import json

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import batchcls
from tests.synthetic import make_tickets
from tests.tables.test_as_it_comes import CLEAN, pairs, save_csv, save_workbook

ROWS = make_tickets(80)
POOL = make_tickets(40, seed=5)


def relabelled(names):
    return ROWS.set_column(2, "label", [[names.get(n, n) for n in ROWS["label"].to_pylist()]])


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_labels_that_a_sheet_would_run_or_split(tmp_path, suffix):
    signed = relabelled({"billing": "-ve", "account": "=x"})
    batchcls.review(signed, out := tmp_path / f"signed.{suffix}")
    assert sorted(pairs(out)) == sorted(pairs(signed))
    others = {"delivery": ["late", "urgent"], "technical": ["late"], "account": []}
    listed = relabelled(others | {"billing": ["Returns, refunds", "urgent"]})
    batchcls.review(listed, out := tmp_path / f"listed.{suffix}")
    assert sorted(pairs(out, separator=",")) == sorted(pairs(listed))
    assert sorted(pairs([listed, out])) == sorted(2 * pairs(listed))


def test_headers_that_differ_in_case_and_types_that_clash_give_one_column(tmp_path):
    first = ROWS[:40].set_column(0, "id", [[2**60 + 1] * 40])
    second = ROWS[40:].set_column(0, "id", [[0.5] * 40]).rename_columns(["ID", "Text", "label"])
    batchcls.review([first, second], out := tmp_path / "out.csv")
    assert sorted(pairs(out)) == sorted(pairs(ROWS))
    assert set(pd.read_csv(out, dtype=str)["id"]) == {str(2**60 + 1), "0.5"}


def test_a_nested_label_is_written_once(tmp_path):
    nested = pa.table({"p": ROWS.to_struct_array()})
    batchcls.review(
        nested, out := tmp_path / "o.jsonl", text_columns="p.text", label_column="p.label"
    )
    assert list(json.loads(out.read_text().splitlines()[0])) == [
        "p",
        "suggested_label",
        "suspicion",
    ]


def pools(folder):
    rows = list(zip(POOL["text"].to_pylist(), POOL["label"].to_pylist(), strict=True))
    (folder / "pool.txt").write_text("".join(f"{label}\t{text}\n" for text, label in rows))
    save_csv(folder / "plain.csv", [("text", "label"), *rows])
    (folder / "wide.csv").write_text((folder / "plain.csv").read_text(), encoding="utf-16")
    save_workbook(folder / "two.xlsx", Notes=[["hi"]], Tickets=[("text", "label"), *rows])
    save_csv(folder / "bare.csv", rows)
    return {
        "pool.txt": {"format": "label-tab-text"},
        "wide.csv": {"encoding": "utf-16"},
        "two.xlsx": {"sheet": "Tickets"},
        "bare.csv": {"header": False},
    }


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("name", ["pool.txt", "wide.csv", "two.xlsx", "bare.csv"])
def test_a_picked_sheet_goes_with_the_pool_that_it_came_from(tmp_path, classifier, name, suffix):
    reading, pool = pools(tmp_path)[name], tmp_path / name
    text, label = ("column_1", "column_2") if name == "bare.csv" else ("text", "label")
    options = reading | {"model": classifier, "text_columns": text, "rows": 10}
    batchcls.pick(pool, first := tmp_path / f"first.{suffix}", **options)
    batchcls.pick(pool, second := tmp_path / f"second.{suffix}", labelled=first, **options)
    together = pairs([pool, first, second], text, label, **reading)
    assert len(together) == 60 and len(set(together[40:])) == 20
    assert set(together) == set(pairs(POOL))


def test_polars_frames_can_be_filtered_and_carried(tmp_path, classifier):
    frame = pl.from_arrow(ROWS).with_columns(tags=pl.concat_list("label", pl.lit("all")))
    billing = ROWS["label"].to_pylist().count("billing")
    assert batchcls.review(frame, tmp_path / "review.csv").rows == 80
    picked = batchcls.pick(frame, tmp_path / "pick.csv", model=classifier, where="tags=billing")
    assert picked.rows_read == billing
    with pytest.raises(batchcls.InputError, match="`where` takes none of the 80"):
        batchcls.pick(frame, tmp_path / "none.csv", model=classifier, where="tags=Billing")
    assert (
        batchcls.evaluate(frame, model=classifier, keep="tags", where="label=billing").rows
        == billing
    )


@pytest.mark.parametrize("orient", ["list", "dict", "wrapped"])
def test_a_whole_export_on_one_line_is_not_one_row(tmp_path, orient):
    frame = pd.DataFrame(CLEAN, columns=["text", "label"])
    content = {"data": frame.to_dict("records")} if orient == "wrapped" else frame.to_dict(orient)
    (path := tmp_path / "export.json").write_text(json.dumps(content))
    for text in ("text", "data.text"):
        with pytest.raises(batchcls.InputError, match="one object, not rows"):
            pairs(path, text)


def test_columns_of_names_are_one_list_and_a_sheets_errors_are_no_label(tmp_path):
    rows = [("text", "Labels", "Labels"), ("a", "x1", "y1"), ("b", "#N/A", "y1"), ("c", "", "")]
    path = save_csv(tmp_path / "jira.csv", rows)
    assert pairs(path, label=["Labels_1", "Labels_2"]) == [("a", ["x1", "y1"]), ("b", ["y1"])]
