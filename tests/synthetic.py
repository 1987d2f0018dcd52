"""Seeded, made-up support tickets: easy to learn, with enough overlap to be sometimes wrong."""

import random

import pyarrow as pa

TOPICS = {
    "account": "password login locked username reset email profile verify signin account",
    "billing": "invoice refund charged payment card twice price receipt subscription billing",
    "delivery": "parcel late courier tracking arrived address package shipping lost delivery",
    "technical": "crash error screen app freezes update bug loading broken technical",
}
FILLER = (
    "my the is was and i it a to please help you have not been again today since yesterday with "
    "for still can this order need hello thanks week when why very about on of from at we our"
)


def make_tickets(rows=1200, seed=0, topics=TOPICS):
    """A table of id, text and label."""
    draw = random.Random(seed)
    every_topic = " ".join(topics.values()).split()
    texts, labels = [], []
    for _ in range(rows):
        label = draw.choice(list(topics))
        words = draw.choices(FILLER.split(), k=draw.randint(4, 12))
        words += draw.choices(topics[label].split(), k=draw.randint(1, 3))
        words += draw.choices(every_topic, k=draw.random() < 0.25)
        draw.shuffle(words)
        texts.append(" ".join(words).capitalize() + draw.choice([".", "?", "!", ""]))
        labels.append(label)
    return pa.table({"id": range(rows), "text": texts, "label": labels})
