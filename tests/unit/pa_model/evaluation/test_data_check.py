from pa_model import Document, Entity, Relation
from pa_model.document import Triple
from pa_model.evaluation.data_check import check_dataset


def make_document(text, words, relations=(), **fields):
    starts = [text.index(word) for word in words]
    return Document(
        text=text,
        entities=[
            Entity(start=start, end=start + len(word), label="X")
            for start, word in zip(starts, words, strict=True)
        ],
        relations=[Relation(head=head, tail=tail, label=label) for head, tail, label in relations],
        **fields,
    )


def test_labels_lengths_and_overlaps_are_counted():
    words = ["Ada", "Oslo Bank", "Oslo", "Bo", "Cy", "Di"]
    relations = [(0, 1, "runs"), (1, 0, "pays"), (1, 2, "in"), (0, 3, "met"), (4, 5, "met")]
    statistics = check_dataset(
        [make_document("Ada runs Oslo Bank Bo Cy Di", words, relations), Document(text="Hi")]
    )
    assert (statistics.documents, statistics.annotated) == (2, 1)
    assert statistics.relation_labels == {"met": 2, "runs": 1, "pays": 1, "in": 1}
    assert statistics.lengths["words in an entity"] == (1, 1, 2)
    assert statistics.lengths["words between head and tail"] == (0, 1, 3)
    assert statistics.overlaps == {
        "entities inside another": 1,
        "relations that share both entities": 2,
        "relations that share nothing": 1,
        "relations that share one entity": 1,
        "relations whose ends overlap": 1,
    }


def test_duplicates_conflict_only_when_their_labels_differ():
    statistics = check_dataset(
        [
            make_document("Ada met Bo", ["Ada", "Bo"], [(0, 1, "met")]),
            make_document("ada  met Bo", ["Bo", "ada"], [(1, 0, "met")]),
            Document(text="Ada met Bo"),
            make_document("Cy met Di", ["Cy", "Di"], [(0, 1, "met")]),
            make_document("Cy met Di", ["Cy", "Di"], [(1, 0, "met")]),
        ],
        names=list("abcde"),
    )
    assert statistics.duplicates == [["a", "b", "c"], ["d", "e"]]
    assert statistics.conflicts == [["d", "e"]]


def test_rare_labels_and_unreachable_relations_are_reported():
    common = make_document("Ada met Bo", ["Ada", "Bo"], [(0, 1, "met")])
    absent = [Triple(head="Ada", tail="Oslo", label="in")]
    unreachable = make_document("Adam met Bo", ["Ada", "Bo"], [(0, 1, "met")], unplaced=absent)
    statistics = check_dataset([common] * 9 + [unreachable])
    assert statistics.rare_labels == {"relation in": 1}
    assert (statistics.reachable_relations, statistics.gold_relations) == (9, 11)


def test_an_entity_only_duplicate_does_not_conflict_on_relations():
    full = make_document("Ada met Bo", ["Ada", "Bo"], [(0, 1, "met")])
    statistics = check_dataset([full, Document(text=full.text, entities=full.entities)])
    assert (statistics.entity_only, statistics.conflicts) == (1, [])
