import numpy as np
import pytest
import torch
from support.tagging import get_annotations, make_document, make_tiny_config, train_to_overfit

from pa_model.models.supervised import row_scorer
from pa_model.models.supervised.row_scorer import RowScorer
from pa_model.models.supervised.rows import RowsDecoder
from pa_model.models.supervised.tags import decode_tags
from pa_model.schema import Schema
from pa_model.text.examples import make_examples
from pa_model.text.segmentation import Segmentation

TRUMP = make_document(
    "The United States President Trump was born in the borough of Queens in New York City",
    [
        ("United States", "LOCATION"),
        ("Trump", "PERSON"),
        ("Queens", "LOCATION"),
        ("New York City", "LOCATION"),
    ],
    [(1, "President_of", 0), (1, "Born_in", 2), (1, "Born_in", 3), (2, "Located_in", 3)],
)
((EXAMPLE,),) = make_examples([TRUMP], Segmentation())
SCHEMA = Schema().extend_with([EXAMPLE])


def test_the_tagging_scheme_on_the_papers_example():
    # The paper counts positions from 1.
    tagged = {
        position + 1: [
            ("".join(EXAMPLE.tokens[start:end]).strip(), SCHEMA.labels[label][1])
            for start, end, label in zip(*decode_tags(np.array([tags]))[1:], strict=True)
        ]
        for position, tags in RowsDecoder(make_tiny_config(), SCHEMA, 4)
        .encode_rows(EXAMPLE)
        .items()
    }
    assert tagged == {
        2: [("United States", "LOCATION")],
        5: [
            ("United States", "President_of"),
            ("Trump", "PERSON"),
            ("Queens", "Born_in"),
            ("New York City", "Born_in"),
        ],
        12: [("Queens", "LOCATION"), ("New York City", "Located_in")],
        14: [("New York City", "LOCATION")],
    }


@pytest.mark.parametrize("ablation", [{}, {"self_matching": False}, {"position_attention": False}])
@torch.no_grad()
def test_tag_scores_agree_with_a_literal_loop_over_equations_3_to_5(ablation, monkeypatch):
    monkeypatch.setattr(row_scorer, "MAX_CHUNK_CELLS", 500)
    torch.manual_seed(0)
    scorer = RowScorer(make_tiny_config(**ablation), width=6, tag_count=9)
    h = 3 * torch.randn(5, 6)
    emissions = scorer(scorer.compute_terms(h), torch.arange(5))
    w_u = torch.cat([scorer.from_word.weight, scorer.from_context.weight], dim=1)

    def score_word(p, t, j):
        attention = scorer.attention
        inner = attention.key.weight @ h[j] + attention.query.weight @ h[p]
        if "self_matching" not in ablation:
            inner += attention.target.weight @ h[t]
        return attention.score.weight[0] @ torch.tanh(inner)

    for p in range(5):
        for t in range(5):
            c = h[p]
            if "position_attention" not in ablation:
                total = sum(score_word(p, t, k).exp() for k in range(5))
                c = sum(score_word(p, t, j).exp() / total * h[j] for j in range(5))
            z = w_u @ torch.cat([h[t], c]) + scorer.from_word.bias
            assert emissions[p, t] == pytest.approx(z, abs=1e-4)

    padded = scorer.compute_terms(torch.cat([h, torch.randn(2, 6)])[None])
    queries = torch.tensor([0, 0, 2, 4, 1, 0, 0])
    once = scorer.score_single_queries(padded, queries[None], torch.arange(7)[None] < 5)
    torch.testing.assert_close(once[0, :5], emissions[queries[:5], torch.arange(5)])


def test_the_paper_preset_learns_its_example_and_validates_triples_by_type():
    model = train_to_overfit([TRUMP] * 2, preset="paper", epochs=150, attention_size=24)
    assert get_annotations(model.extract([TRUMP.text])[0]) == get_annotations(TRUMP)

    entities = [entity.model_copy(update={"label": "LOCATION"}) for entity in TRUMP.entities]
    (retyped,) = model.extract(
        [TRUMP.model_copy(update={"entities": entities})], keep_entities=True
    )
    assert [relation.label for relation in retyped.relations] == ["Located_in"]
    weights = [word.score for word in model.compute_attention(TRUMP, TRUMP.relations[0])]
    assert (len(weights), sum(weights)) == (16, pytest.approx(1))
