import random
from dataclasses import replace

from support.tagging import NEWS, make_document, make_tiny_config

from pa_model.text.examples import make_examples
from pa_model.text.segmentation import Segmentation
from pa_model.training.augmentation import Augmenter

OTHER = make_document("Bo met Cy van Dam", [("Bo", "PER"), ("Cy van Dam", "PER")])
EXAMPLES = [example for (example,) in make_examples([*NEWS, OTHER], Segmentation())]


def list_mentions(example):
    return ["".join(example.tokens[start:end]) for start, end, _ in example.spans]


def list_triples(examples):
    return sorted(
        (list_mentions(example)[head], label, list_mentions(example)[tail])
        for example in examples
        for head, tail, label in example.relations
    )


def test_swapped_mentions_keep_their_type_and_relations():
    augmenter = Augmenter(EXAMPLES, make_tiny_config(mention_swap=1.0))
    people = set()
    for seed in range(20):
        variant = augmenter.augment_example(EXAMPLES[1], random.Random(seed))
        person, company, location = list_mentions(variant)
        assert "".join(variant.tokens) == f"{person} works for{company} in{location} ."
        assert company in (" Norvex", " Talmo", " Brix")
        assert variant.relations == EXAMPLES[1].relations
        assert len(variant.boundaries) == len(variant.tokens)
        people.add(person)
    assert people == {" Ada Lind", " Bo", " Cy van Dam"}


def test_mentions_are_not_swapped_in_few_windows_of_many_words():
    long_example = replace(EXAMPLES[3], tokens=[" word"] * 128, boundaries=[0] * 128)
    augmenter = Augmenter([*EXAMPLES, *[long_example] * 800], make_tiny_config(mention_swap=1.0))
    for seed in range(5):
        variant = augmenter.augment_example(EXAMPLES[1], random.Random(seed))
        assert variant.tokens == EXAMPLES[1].tokens


def test_lowercasing_changes_only_the_case():
    variant = Augmenter([], make_tiny_config(lowercase_rate=1.0)).augment_example(
        EXAMPLES[0], random.Random(0)
    )
    assert list_triples([variant]) == [(" norvex", "owns", " talmo")]


def test_concatenation_keeps_each_annotation():
    augmenter = Augmenter([], make_tiny_config(concatenation_rate=1.0))
    for seed in range(20):
        batch = augmenter.augment_batch(EXAMPLES, random.Random(seed))
        assert len(batch) == 3
        assert list_triples(batch) == list_triples(EXAMPLES)
        assert all(len(example.boundaries) == len(example.tokens) for example in batch)
