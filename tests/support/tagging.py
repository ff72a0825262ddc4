"""Small documents and small models for the tagger's tests."""

from pathlib import Path

from benchmarks import typed_text
from pa_model import Document, Entity, Relation, TrainConfig, train

FORMAT_1_MODELS = Path(__file__).parents[1] / "fixtures" / "format_1" / "models"


def make_document(text, entities, relations=(), **fields):
    """Entities are (string, label), each at its first occurrence; relations (head, label, tail)."""
    return Document(
        text=text,
        entities=[
            Entity(start=text.index(string), end=text.index(string) + len(string), label=label)
            for string, label in entities
        ],
        relations=[Relation(head=head, label=label, tail=tail) for head, label, tail in relations],
        **fields,
    )


def get_annotations(document):
    """A document's entities and relations, free of their order and scores."""
    spans = [(entity.start, entity.end, entity.label) for entity in document.entities]
    relations = [
        (spans[relation.head], relation.label, spans[relation.tail])
        for relation in document.relations
    ]
    return sorted(spans), sorted(relations, key=str)


def join_documents(documents, separator=" "):
    return typed_text.join_documents(documents, len(documents), separator)[0]


def get_scores(document):
    return [document.uncertainty, *(item.score for item in document.entities + document.relations)]


def make_tiny_config(**settings):
    sizes = {"preset": "fast", "lstm_size": 24, "hidden_size": 24, "attention_size": 8}
    rates = {"epochs": 60, "learning_rate": 0.02, "dropout": 0.0, "mention_swap": 0.0}
    rates |= {"lowercase_rate": 0.0, "concatenation_rate": 0.0}
    return TrainConfig(**sizes | rates | settings)


def train_to_overfit(documents, **settings):
    # Twice over, since a word that is seen once is not in the BiLSTM's vocabulary.
    return train(documents * 2, [], make_tiny_config(**settings)).model


def write_transformer(directory, kind="bert"):
    """A two-layer encoder with random weights that spells English letter by letter."""
    from string import ascii_lowercase, digits, punctuation

    import torch
    from transformers import AutoConfig, AutoModel, BertTokenizer

    letters = ascii_lowercase + digits
    subwords = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *punctuation]
    subwords += [f"##{letter}" for letter in letters]
    BertTokenizer(vocab={subword: i for i, subword in enumerate(subwords)}).save_pretrained(
        directory
    )
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    sizes |= {"vocab_size": len(subwords), "num_hidden_layers": 2, "max_position_embeddings": 160}
    config = AutoConfig.for_model(kind, pad_token_id=0, **sizes)
    AutoModel.from_config(config).save_pretrained(directory)
    return str(directory)


NEWS = [
    make_document("Norvex owns Talmo.", [("Norvex", "ORG"), ("Talmo", "ORG")], [(0, "owns", 1)]),
    make_document(
        "Ada Lind works for Brix in Oslo.",
        [("Ada Lind", "PER"), ("Brix", "ORG"), ("Oslo", "LOC")],
        [(0, "works_for", 1), (1, "based_in", 2)],
    ),
    make_document("Talmo sued Brix.", [("Talmo", "ORG"), ("Brix", "ORG")]),
    make_document("Nothing much happened today.", []),
]
