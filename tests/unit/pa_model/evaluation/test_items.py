import random
import re

import pytest

from pa_model.evaluation.differences import list_differences
from pa_model.evaluation.items import build_passage
from pa_model.evaluation.matching import EntityKey, RelationKey


@pytest.mark.parametrize("seed", range(20))
def test_a_passage_is_short_and_has_whole_words_and_both_mentions(seed):
    rng = random.Random(seed)
    text = " ".join(f"w{index}{'é' * rng.randrange(8)}" for index in range(rng.randrange(2, 300)))
    words = rng.sample(list(re.finditer(r"\S+", text)), 2)
    head, tail = (EntityKey(*word.span(), "ORG") for word in words)

    passage = build_passage(text, [RelationKey(head, tail, "owns"), head])

    assert {segment.text for segment in passage if segment.is_mention} == {w[0] for w in words}
    joined = "".join(segment.text for segment in passage)
    assert len(joined) < 320 and set(joined.replace("…", " ").split()) <= set(text.split())


def generate_keys(rng):
    starts = rng.sample(range(8), rng.randrange(1, 5))
    entities = [EntityKey(s, s + rng.randrange(1, 3), rng.choice("AB")) for s in starts]
    relations = (RelationKey(*rng.choices(entities, k=2), rng.choice("rs")) for _ in range(4))
    return {*entities, *relations}


def test_each_differing_item_is_in_at_most_one_difference_and_each_entity_in_exactly_one():
    rng = random.Random(0)
    for _ in range(300):
        first, second = generate_keys(rng), generate_keys(rng)
        differences = list_differences(first, second)
        listed = [key for difference in differences for key in difference.keys]
        assert len(listed) == len(set(listed)) and set(listed) <= first ^ second
        assert {key for key in first ^ second if isinstance(key, EntityKey)} <= set(listed)
        assert list_differences(first, first) == []
