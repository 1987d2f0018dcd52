"""Every rival's accuracy against its speed on ag_news, as a table and as the README's chart."""

from benchmarks.accuracy import percent, rival_percent
from benchmarks.speed import MILLION
from benchmarks.timing import side_by_side

RUNS = {"fasttext": 3, "fasttext-best": 3, "svm": 1, "onnx": 1, "keras": 1}
# The two textbook points all but coincide, so they share a name.
NAMES = {"svm": "TF-IDF + SVM", "onnx": "textbook TextCNN, in ONNX or Keras", "keras": ""}


def frontier(shop, results):
    results.table("Every rival, on a million ag_news rows", "", "Accuracy", "Rows per second")
    source = shop.rows("ag_news", MILLION)
    (ours,) = side_by_side(shop.rescore("ag_news", source))
    points = {"batchcls": (MILLION / ours.seconds, percent(shop, "ag_news"))}
    for rival, runs in RUNS.items():
        (timing,) = side_by_side(shop.rival_score(rival, "ag_news", source), runs=runs)
        points[rival] = (MILLION / timing.seconds, rival_percent(shop, rival, "ag_news"))
    for name, (speed, accuracy) in points.items():
        results.row(name, f"{accuracy:.1f}", f"{round(speed, -3):,.0f}")
    draw(points, shop.work / "frontier.svg")


def draw(points, path):
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, point in points.items():
        colour = "#c2410c" if name == "batchcls" else "#475569"
        axes.scatter(*point, color=colour, s=60)
        offset = (-35, -16) if name.startswith("fasttext") else (7, 5)
        axes.annotate(NAMES.get(name, name), point, offset, textcoords="offset points", c=colour)
    axes.set(xlabel="rows per second, two cores", ylabel="accuracy on ag_news, %")
    axes.set_xlim(0, 1.2 * max(speed for speed, _ in points.values()))
    axes.margins(y=0.2)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "batchcls"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
