"""How training went: the convolution's curves, and whether it over- or underfits."""

from batchcls.evaluation.report.chart import Axis, Chart, Finding, Line
from batchcls.model.file.card import Card

# A TextCNN all but memorises its training rows, so a gap of ten points is an ordinary one.
WIDE_GAP, NARROW_GAP = 0.15, 0.05
POOR_ACCURACY = 0.8
LEAST_GAIN = 0.1  # The share of blind guessing's mistakes that learning should remove.


def curves(card: Card) -> list[Chart]:
    history, best = card.training.history, card.training.best_epoch
    epochs = Axis.covering("Epoch", [1, max(len(history), 2)], finest=1)
    charts = []
    for measure, training, validation in (
        ("loss", [e.loss for e in history], [e.validation_loss for e in history]),
        ("accuracy", [e.accuracy for e in history], [e.validation_accuracy for e in history]),
    ):
        if measure == "loss":
            axis = Axis.covering("Loss", [0, *training, *validation])
        else:
            title = "Top label is right" if card.rule.is_multi_label else "Accuracy"
            axis = Axis.of_shares(title, training + validation)
        lines = [
            Line("Epoch kept", [(best, axis.ticks[0]), (best, axis.ticks[-1])], "guide"),
            Line("Training", list(enumerate(training, 1)), "second"),
            Line("Validation", list(enumerate(validation, 1))),
        ]
        charts.append(Chart(f"{measure.capitalize()} by epoch", epochs, axis, lines))
    return charts


def judge_fit(card: Card) -> Finding:
    """Judges the epoch that was kept: what later ones did is not in the model."""
    history, best = card.training.history, card.training.best_epoch
    training, validation = history[best - 1].accuracy, history[best - 1].validation_accuracy
    guessing = max(card.training.class_sizes) / card.training.rows
    could_be_perfect = not card.rule.allows_empty  # A row without labels has no right top label.
    facts = (
        f"Epoch {best} of {len(history)} was kept, where the convolution got {training:.1%} of "
        f"training rows right and {validation:.1%} of validation rows."
    )

    def warning(headline: str, advice: str) -> Finding:
        return Finding(headline, f"{facts} {advice}", is_warning=True)

    if len(history) == 1:
        return warning("Too short to tell", "One epoch shows no trend. Raise --epochs.")
    if best == len(history) and training - validation < WIDE_GAP:
        return warning(
            "Possibly underfitting",
            "Validation loss was still falling at the end. Raise --epochs or --patience.",
        )
    if could_be_perfect and validation - guessing < LEAST_GAIN * (1 - guessing):
        return warning(
            "Little was learnt",
            f"Always giving the commonest label gets {guessing:.1%}. Check that the labels follow "
            "from the text column, or add rows.",
        )
    if training - validation >= WIDE_GAP:
        return warning(
            "Overfitting",
            "Early stopping limits the harm, but a gap this wide means that much was memorised. "
            "More labelled rows help most, or a --teacher.",
        )
    if could_be_perfect and training < POOR_ACCURACY and training - validation < NARROW_GAP:
        return warning(
            "Underfitting, or noisy labels",
            "It misses many of the rows it was trained on. If the confident mistakes below are "
            "the model's fault, try more --filters or less --dropout.",
        )
    return Finding(
        "A healthy fit",
        f"{facts} A TextCNN usually does better on rows it has seen, and training stopped once "
        "validation loss no longer fell.",
    )
