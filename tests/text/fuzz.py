"""Feeds any bytes to every compiled loop that reads text. Run it with NUMBA_BOUNDSCHECK=1."""

import random
import sys

import numpy as np
import pyarrow as pa

import batchcls
from batchcls.model.explain.shortlist import Shortlist
from batchcls.model.options import DecisionOptions
from batchcls.model.text.alphabet import alphabet_of
from batchcls.model.text.encoder import Encoder
from batchcls.model.text.lexicon import Cutting
from batchcls.model.text.markup import visible_text
from batchcls.model.text.words import _cut_rows, cut_words
from batchcls.tables.arrays import string_buffers

TEXTS = (
    "ﷺ ㌖ ß İ ㅋㅠ ำ 北京 配 refund e \u0301 \u0316 𝐀 \U0010ffff &nGt; &# x ; 1 "
    "& < > </ <!-- --> <a <b> <style> </style> <div = \" ' display:none :"
)
PIECES = [*(text.encode() for text in TEXTS.split()), b" ", b"\0", b"\xf0\x9f", b"\xe0", b"\xff"]


def strings(rows):
    """In buffers with no byte to spare."""
    offsets = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(rows))]
    return pa.Array.from_buffers(pa.string(), len(rows), buffers)


def main(model):
    classifier, draw = batchcls.Classifier.load(model), random.Random(0)
    encoder = Encoder(classifier.file.card.lexicon)
    shortlist = Shortlist(encoder, classifier.file)
    batches = [[piece * count] for piece in PIECES for count in (1, 2, 50)]
    for _ in range(3_000):
        rows = [
            b"".join(draw.choices(PIECES, k=draw.randrange(12))) for _ in range(draw.randrange(4))
        ]
        batches += [rows, [row[draw.randrange(2) : -1] + draw.randbytes(1) for row in rows]]
    for rows in batches:
        texts = visible_text(strings(rows))
        verdict = classifier.judge(strings(rows), DecisionOptions())
        encoder.encode(strings(rows))
        shortlist.runs(texts, verdict.encoded.tokens, verdict.predicted, np.ones(len(rows), int))
    return len(batches)


def is_checked():
    alphabet, spare = alphabet_of(Cutting(())), np.zeros(9, np.int32)
    too_small = cut_words(pa.array(["a"]), alphabet)
    try:
        _cut_rows(*string_buffers(pa.array(["a b"])), alphabet, spare, spare, too_small)
    except IndexError:
        return True
    return False


if __name__ == "__main__":
    print(is_checked(), main(sys.argv[1]))
