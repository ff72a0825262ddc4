from support.tagging import NEWS, get_annotations

from pa_labelstudio.suggestions import filter_suggestions


def add_scores(items, scores):
    return [item.model_copy(update={"score": s}) for item, s in zip(items, scores, strict=True)]


def test_a_low_scoring_entity_is_dropped_and_relations_are_reindexed():
    gold = NEWS[1]
    entities, relations = (
        add_scores(gold.entities, [0.4, 0.9, None]),
        add_scores(gold.relations, [0.3, 0.8]),
    )
    suggested = filter_suggestions(
        gold.model_copy(update={"entities": entities, "relations": relations})
    )
    brix, oslo = get_annotations(gold)[0][1:]
    assert get_annotations(suggested) == ([brix, oslo], [(brix, "based_in", oslo)])
