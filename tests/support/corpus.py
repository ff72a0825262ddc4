"""Sentences so regular that a tiny model learns them in seconds."""

import random

from pa_model import Document, Entity, Relation

TINY = {"preset": "fast", "lstm_size": 24, "hidden_size": 32, "attention_size": 8, "dropout": 0.0}
TINY |= {"min_steps": 120, "usual_epochs": 2, "mention_swap": 0.0}
TINY |= {"lowercase_rate": 0.0, "concatenation_rate": 0.0}

_SYLLABLES = ["bra", "dor", "fen", "kel", "lum", "mar", "nor", "pex", "qui", "tal", "vex", "zan"]
_OPENINGS = ["", "today ", "we hear that ", "reports say "]


def make_sentence(head, verb, tail, opening="", label=None):
    text = f"{opening}{head} {verb} {tail}."
    starts = [len(opening), len(text) - 1 - len(tail)]
    return Document(
        text=text,
        entities=[
            Entity(start=start, end=start + len(name), label="ORG")
            for start, name in zip(starts, (head, tail), strict=True)
        ],
        relations=[] if verb == "met" else [Relation(head=0, tail=1, label=label or verb)],
    )


def make_corpus(size, verbs, seed=0):
    """Each verb is its own relation. Every fourth sentence has two companies and no relation."""
    rng = random.Random(seed)

    def generate_name():
        return "".join(rng.sample(_SYLLABLES, 3)).title()

    return [
        make_sentence(
            generate_name(),
            "met" if index % 4 == 3 else rng.choice(verbs),
            generate_name(),
            rng.choice(_OPENINGS),
        )
        for index in range(size)
    ]


def get_triples(document):
    names = [document.text[entity.start : entity.end] for entity in document.entities]
    return {
        (names[relation.head], relation.label, names[relation.tail])
        for relation in document.relations
    }


def write_jsonl(path, documents):
    path.write_text("".join(f"{document.to_json()}\n" for document in documents), encoding="utf-8")
    return path
