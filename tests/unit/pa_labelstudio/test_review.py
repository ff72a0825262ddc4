from support.corpus import make_sentence

from pa_labelstudio.review import count_edits
from pa_model import Relation

ANNOTATED = make_sentence("Norvex", "owns", "Talmar", opening="x " * 200).model_copy(
    update={"id": 4}
)
REVERSED = ANNOTATED.model_copy(
    update={"relations": [Relation(head=1, tail=0, label="owns", score=0.9)]}
)


def test_a_reversed_relation_takes_two_edits():
    assert count_edits([ANNOTATED], [REVERSED]) == 2


def test_a_symmetric_relation_matches_in_either_direction():
    assert count_edits([ANNOTATED], [REVERSED], {"owns"}) == 0
