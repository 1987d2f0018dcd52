"""`batchcls train`."""

from typing import Annotated, Any

import batchcls
from batchcls.cli import console
from batchcls.cli.flags import (
    DataArgument,
    EncodingFlag,
    FormatFlag,
    LabelColumnFlag,
    MaxBadRowsFlag,
    ModelFlag,
    QuietFlag,
    TextColumnsFlag,
    flag,
)
from batchcls.tables.options import ReadOptions
from batchcls.training.settings import ClassWeight, Settings, Tokenization, Variant

TOKENS, NETWORK, FITTING = "Tokens and vectors", "Network", "Fitting"


def _setting(name: str, panel: str, text: str, metavar: str | None = "N") -> Any:
    """The flag's own default is None, which leaves the choice to --config and then to Settings."""
    default = getattr(Settings, name.replace("-", "_"))
    if isinstance(default, bool):
        return flag(
            f"--{name}/--no-{name}", panel, f"{text} Default: {'on' if default else 'off'}."
        )
    return flag(
        f"--{name}", panel, text if default is None else f"{text} Default: {default}.", metavar
    )


def train(
    data: DataArgument,
    model: ModelFlag = None,
    overwrite: Annotated[bool, flag("--overwrite", None, "Replace an existing model.")] = False,
    config: Annotated[
        str | None, flag("--config", None, "Settings as TOML; flags overrule them.", "FILE")
    ] = None,
    text_columns: TextColumnsFlag = None,
    label_column: LabelColumnFlag = None,
    format: FormatFlag = None,
    encoding: EncodingFlag = ReadOptions.encoding,
    max_bad_rows: MaxBadRowsFlag = ReadOptions.max_bad_rows,
    tokens: Annotated[
        Tokenization | None, _setting("tokens", TOKENS, "auto, mixed, words or characters.", "NAME")
    ] = None,
    subwords: Annotated[bool | None, _setting("subwords", TOKENS, "Split rare words.")] = None,
    vocab: Annotated[
        str | None, _setting("vocab", TOKENS, "Use these tokens, one a line.", "FILE")
    ] = None,
    vocab_size: Annotated[
        int | None, _setting("vocab-size", TOKENS, "Most tokens to keep.")
    ] = None,
    max_length: Annotated[
        int | None, _setting("max-length", TOKENS, "Most tokens read of a text.")
    ] = None,
    embeddings: Annotated[
        str | None,
        _setting("embeddings", TOKENS, "A vectors file, or a Hugging Face name or folder.", "FROM"),
    ] = None,
    variant: Annotated[
        Variant | None,
        _setting("variant", TOKENS, "rand, static, non-static or multichannel.", "NAME"),
    ] = None,
    embedding_size: Annotated[
        int | None, _setting("embedding-size", NETWORK, "Of random vectors.")
    ] = None,
    filter_widths: Annotated[
        list[int] | None,
        flag("--filter-width", NETWORK, f"Repeatable. Default: {Settings.filter_widths[0]}.", "N"),
    ] = None,
    filters: Annotated[int | None, _setting("filters", NETWORK, "Of each width.")] = None,
    hidden_size: Annotated[
        int | None, _setting("hidden-size", NETWORK, "Of a ReLU layer; 0 for none.")
    ] = None,
    linear_branch: Annotated[
        bool | None, _setting("linear-branch", NETWORK, "Over n-grams.")
    ] = None,
    validation: Annotated[
        str | None, flag("--validation", FITTING, "Default: a tenth of DATA.", "DATA")
    ] = None,
    class_weight: Annotated[
        ClassWeight | None,
        _setting(
            "class-weight", FITTING, "none or balanced. Default: balanced for multi-label.", "NAME"
        ),
    ] = None,
    dropout: Annotated[float | None, _setting("dropout", FITTING, "Of features.", "P")] = None,
    word_dropout: Annotated[
        float | None, _setting("word-dropout", FITTING, "Of tokens.", "P")
    ] = None,
    batch_size: Annotated[
        int | None, _setting("batch-size", FITTING, "Default: to suit the data.")
    ] = None,
    epochs: Annotated[
        int | None, _setting("epochs", FITTING, "At most. Default: 20, or fewer for large data.")
    ] = None,
    patience: Annotated[
        int | None, _setting("patience", FITTING, "Epochs without progress.")
    ] = None,
    learning_rate: Annotated[
        float | None, _setting("learning-rate", FITTING, "Adam's.", "RATE")
    ] = None,
    seed: Annotated[int | None, _setting("seed", FITTING, "Of the split and the weights.")] = None,
    quiet: QuietFlag = False,
) -> None:
    """Fit a model on labelled rows, and export it."""
    arguments = dict(locals())
    console.start(arguments.pop("quiet"))
    console.print_summary(batchcls.train(**arguments))
