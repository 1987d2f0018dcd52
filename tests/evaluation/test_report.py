import copy
import re
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.metrics import confusion_matrix

import batchcls
from batchcls.evaluation.outcomes import Outcomes
from batchcls.evaluation.report import render_report
from batchcls.model.file.card import Epoch
from batchcls.model.trust.decisions import Rule
from tests.synthetic import TOPICS, make_tickets

MARKUP = """"'><script>alert(1)</script><img src=x>{{ 7 * 7 }}"""


class Page(HTMLParser):
    """A report as a tree. Reading fails if its tags do not nest."""

    def __init__(self, html):
        super().__init__()
        self.html, self._builder = html, TreeBuilder()
        self.feed(html)
        self.root = self._builder.close()

    def handle_starttag(self, tag, attrs):
        self._builder.start(tag, dict(attrs))
        if tag == "meta":
            self._builder.end(tag)

    def handle_endtag(self, tag):
        assert self._builder.end(tag).tag == tag

    def handle_data(self, data):
        self._builder.data(data)

    def texts(self, section, path):
        return [words(found) for found in self.root.findall(f".//*[@id='{section}']//{path}")]

    def table(self, section, number=0):
        table = self.root.findall(f".//*[@id='{section}']//table")[number]
        return [[words(cell) for cell in row] for row in table]

    @property
    def headlines(self):
        return {words(name): words(value) for name, value, _ in self.root.find(".//dl")}


def words(element):
    return " ".join("".join(element.itertext()).split())


@pytest.fixture
def evaluated(classifier, tmp_path):
    def evaluated(data, **options):
        path = tmp_path / "report.html"
        summary = batchcls.evaluate(pa.table(data), model=classifier, report=path, **options)
        return Page(path.read_text(encoding="utf-8")), summary

    return evaluated


@pytest.fixture
def rendered(classifier):
    """Renders chosen outcomes for the real model, with parts of its card replaced."""

    def rendered(outcomes=None, source="rows", training=(), **fields):
        outcomes = outcomes or outcomes_of(np.eye(4), np.eye(4))
        file, card = copy.copy(classifier.file), classifier.file.card
        sizes = {"class_sizes": [300] * len(outcomes.labels)}
        facts = replace(card.training, **sizes | dict(training))
        file.card = replace(card, labels=outcomes.labels, training=facts, **fields)
        return Page(render_report(file, outcomes, source))

    return rendered


def outcomes_of(truth, predicted, confidence=0.9, is_multi_label=False):
    truth, predicted = (sparse.csr_array(matrix).astype(bool) for matrix in (truth, predicted))
    rows, labels = truth.shape
    return Outcomes(
        [f"c{number}" for number in range(labels)],
        truth,
        predicted,
        np.ones(rows, bool),
        np.full(rows, confidence, np.float32),
        pa.chunked_array([pa.array(np.arange(rows)).cast(pa.string())]),
        is_multi_label,
    )


def test_training_writes_a_whole_page_that_needs_nothing_else(model, classifier):
    page = Page((model / "report.html").read_text(encoding="utf-8"))
    assert classifier.model_id in words(page.root.find(".//h1"))
    assert [section.get("id") for section in page.root.iter("section")] == [
        "confidence",
        "mistakes",
        "classes",
        "confusion",
        "training",
        "network",
    ]
    assert len(page.root.findall(".//svg")) == 4
    assert not re.search(r"<script|<link|src=|href=|url\(|@import|https?:", page.html)


def test_figures_are_those_of_the_summary(evaluated):
    page, summary = evaluated(make_tickets(300, seed=5))
    assert page.headlines["Accuracy"] == f"{summary.accuracy:.1%}"
    assert page.headlines["Macro-F1"] == f"{summary.macro_f1:.1%}"
    assert {label: cells[1:4] for label, *cells in page.table("classes")[1:]} == {
        label: [str(figures.support), f"{figures.precision:.1%}", f"{figures.recall:.1%}"]
        for label, figures in summary.classes.items()
    }


def test_the_matrix_counts_unlabelled_rows_and_unseen_labels(evaluated, classifier):
    rows = make_tickets(200, seed=6).to_pydict()
    texts = [*rows["text"], "где посылка", "invoice refund"]
    truth = [*rows["label"], "delivery", "legal"]
    given = [label or "" for label in classifier.predict(texts)["prediction"].to_pylist()]
    expected = confusion_matrix(truth, given, labels=[*TOPICS, "legal", ""])
    page, _ = evaluated({"text": texts, "label": truth})
    heading, *matrix = page.table("confusion")
    assert heading == ["", *TOPICS, "left unlabelled"]
    assert [row[0] for row in matrix] == [*TOPICS, "legal never seen"]
    counts = [[int(cell or 0) for cell in row[1:]] for row in matrix]
    assert counts == np.delete(expected[:-1], 4, axis=1).tolist()
    assert page.texts("confusion", "td[@class='hit']") == list(map(str, expected.diagonal()[:4]))


def test_multi_label_pairs_missed_labels_with_wrongly_given_ones(rendered):
    truth = [[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 0]]
    predicted = [[1, 0, 1], [1, 0, 0], [0, 0, 1], [0, 0, 0]]
    page = rendered(outcomes_of(truth, predicted, is_multi_label=True))
    assert page.table("confusion") == [
        ["", "c0", "c1", "c2", "nothing instead"],
        ["c0", "2", "", "1", ""],
        ["c1", "", "", "1", "1"],
        ["c2", "", "", "", ""],
    ]
    assert page.headlines["Micro-F1"] == "44.4%"
    assert [row[:3] for row in page.table("mistakes")[1:]] == [
        ["2", "c0", "c2"],
        ["0", "c0 c1", "c0 c2"],
        ["1", "c0 c1", "c0"],
    ]


def test_a_wrong_label_tops_the_mistakes_and_unseen_labels_come_last(evaluated):
    rows = make_tickets(100, seed=7).select(["text", "label"]).to_pydict()
    rows["text"] += [TOPICS["billing"] * 50, TOPICS["delivery"]]
    rows["label"] += ["account", "legal"]
    _, first, *_, last = evaluated(rows)[0].table("mistakes")
    assert first[:3] == [(TOPICS["billing"] * 50)[:280] + "…", "account", "billing"]
    assert last[1] == "legal never seen"


@pytest.mark.parametrize("text", [MARKUP, "体育 & 财经"])
def test_texts_labels_and_names_stay_text(rendered, text):
    plain = outcomes_of(np.eye(2), np.eye(2)[::-1])
    marked = replace(plain, labels=[text, f"{text}2"], texts=pa.chunked_array([[text, text]]))
    page = rendered(marked, source=text)
    structures = [
        [(element.tag, list(element.attrib)) for element in each.root.iter()]
        for each in (page, rendered(plain))
    ]
    assert structures[0] == structures[1]
    assert page.table("mistakes")[1][:3] == [text, text, f"{text}2"]
    assert words(page.root.find(".//h1")).endswith(text)


def test_unprintable_characters_become_spaces(rendered):
    assert "a b c.csv" in rendered(source="a\0b\udcffc.csv").html


@pytest.mark.parametrize(
    ("training", "validation", "epochs", "best", "verdict"),
    [
        (0.99, 0.90, 6, 4, "A healthy fit"),
        (0.99, 0.70, 6, 4, "Overfitting"),
        (0.98, 0.62, 20, 20, "Overfitting"),
        (0.62, 0.60, 6, 4, "Underfitting, or noisy labels"),
        (0.90, 0.27, 3, 1, "Little was learnt"),
        (0.90, 0.88, 20, 20, "Possibly underfitting"),
        (1.0, 1.0, 1, 1, "Too short to tell"),
    ],
)
def test_the_verdict_is_on_the_epoch_kept(rendered, training, validation, epochs, best, verdict):
    history = [Epoch(0.0, 1.0, 0.0, 1.0)] * epochs
    history[best - 1] = Epoch(0.0, training, 0.0, validation)
    page = rendered(training={"history": history, "best_epoch": best})
    assert page.texts("training", "b") == [f"{verdict}."]


@pytest.mark.parametrize(
    ("rows", "confidence", "verdict"),
    [
        (5000, 0.8, "Confidence can be taken at its word"),
        (5000, 0.9, "Overconfident on these rows"),
        (5000, 0.6, "Underconfident on these rows"),
        (5000, np.repeat([0.6, 0.95], 2500), "Confidence errs in both directions"),
        (200, 0.85, "Too few rows to tell"),
    ],
)
def test_confidence_is_judged_against_chance(rendered, rows, confidence, verdict):
    truth = np.tile([[1, 0]] * 4 + [[0, 1]], (rows // 5, 1))
    page = rendered(outcomes_of(truth, [[1, 0]] * rows, confidence))
    assert page.texts("confidence", "b")[1:] == [f"{verdict}."]


def test_a_threshold_in_the_table_does_what_it_says(evaluated):
    rows = make_tickets(300, seed=8)
    cuts = {cut: rest for cut, *rest in zip(*evaluated(rows)[0].table("confidence"), strict=True)}
    _, strict = evaluated(rows, min_confidence=0.9)
    coverage = 1 - strict.rows_unlabelled / strict.rows
    assert cuts["0.9"] == [f"{coverage:.1%}", f"{strict.precision_of_labelled:.1%}"]


def test_the_diagram_follows_the_weights(rendered):
    shapes = {
        "embedding": [1000, 8],
        "kernels.0": [2, 8, 16],
        "kernels.1": [5, 8, 16],
        "matrices.0": [32, 10],
        "matrices.1": [10, 4],
    }
    page = rendered(training={"shapes": shapes}, rule=Rule(thresholds=[0.5] * 4))
    assert page.texts("network", "div[b]") == [
        "Token ids n",
        "Embedding n × 8 1,000 × 8",
        "Convolution, width 2 n × 16 2 × 8 × 16",
        "Convolution, width 5 n × 16 5 × 8 × 16",
        "Max pool, ReLU 32",
        "Hidden, ReLU 10 32 × 10",
        "Dense 4 10 × 4",
        "Sigmoid 4",
    ]
    assert "Linear branch: tokens" in rendered().texts("network", "span")


@pytest.mark.parametrize(
    ("text", "label", "accuracy", "saying"),
    [
        ("invoice refund", "billing", "100.0%", "No row was given a wrong label"),
        ("где посылка", "delivery", "0.0%", "No row was labelled"),
        ("где посылка", "legal", "0.0%", "1 label that the model never saw"),
    ],
)
def test_one_row_is_enough(evaluated, text, label, accuracy, saying):
    page, _ = evaluated({"text": [text], "label": [label]})
    assert page.headlines["Accuracy"] == accuracy
    assert saying in page.html
    assert not re.search(r"\b(nan|inf|None)\b", page.html)


def test_rows_without_any_labels_make_a_page(rendered):
    page = rendered(outcomes_of(np.zeros((3, 2)), np.zeros((3, 2)), is_multi_label=True))
    assert page.headlines["Accuracy"] == "100.0%"


def test_the_page_stays_small_for_many_labels_and_rows(rendered):
    truth, predicted = np.random.default_rng(0).integers(2000, size=(2, 200_000))
    one_hot = sparse.eye_array(2000, format="csr")
    page = rendered(outcomes_of(one_hot[truth], one_hot[predicted]))
    assert len(page.html) < 300_000
    assert len(page.table("classes")) == 1 + 100
    assert page.table("confusion")[0][81:] == ["other labels"]
    assert "1,920 more left out" in page.html


def test_the_report_needs_no_tensorflow():
    code = "import sys, batchcls.evaluation.report; sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_it_names_a_threshold_and_where_to_find_each_mistake(classifier, tmp_path):
    rows = make_tickets(500, seed=6)
    hard = ["hello again"] * 150
    rows = rows.set_column(1, "text", [hard + rows["text"][150:].to_pylist()])
    rows = rows.append_column("key", [[f"<T-{number}>" for number in range(500)]])
    batchcls.evaluate(rows, model=classifier, report=(path := tmp_path / "r.html"), keep="key")
    page = path.read_text()
    threshold, share = re.search(r"With --min-confidence ([\d.]+), (\d+)% of the", page).groups()
    measured = batchcls.evaluate(rows, model=classifier, min_confidence=float(threshold))
    assert round(100 * measured.precision_of_labelled) == int(share) >= 90
    found = re.findall(r"&lt;T-(\d+)&gt;</bdi></td>\s*<td[^>]*>([^<]*)", page)
    assert found and all(rows["text"][int(number)].as_py() == text for number, text in found)
