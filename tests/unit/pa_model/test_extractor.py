import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.tagging import (
    NEWS,
    get_annotations,
    get_scores,
    join_documents,
    make_document,
    train_to_overfit,
)

from pa_model import ArcloopError, Document, Extractor
from pa_model.inference import splitting


@pytest.fixture(scope="module")
def model():
    passages = [join_documents((NEWS * 4)[first : first + 9]) for first in range(4)]
    # Its relation across sentences makes the model read overlapping windows of several sentences.
    linked = make_document(
        "Brix grew. It owns Talmo.", [("Brix", "ORG"), ("Talmo", "ORG")], [(0, "owns", 1)]
    )
    return train_to_overfit([*NEWS, *passages, linked], window=24, epochs=25)


def test_predictions_carry_text_scores_id_and_meta(model):
    (document,) = model.extract([Document(id=7, text=NEWS[1].text, meta={"source": "wire"})])
    assert get_annotations(document) == get_annotations(NEWS[1])
    assert [entity.text for entity in document.entities] == ["Ada Lind", "Brix", "Oslo"]
    assert (document.id, document.meta) == (7, {"source": "wire"})
    assert all(0 < score < 1 for score in get_scores(document))
    assert model.entity_labels == ["LOC", "ORG", "PER"]
    assert model.relation_labels == ["based_in", "owns", "works_for"]


def test_unfamiliar_text_is_less_certain(model):
    familiar, unfamiliar = model.extract([NEWS[0].text, "Lind Oslo for Quill owns works Ada"])
    assert familiar.uncertainty < unfamiliar.uncertainty


def test_a_long_document_loses_and_repeats_nothing_between_windows(model):
    document = join_documents(NEWS * 50)
    assert get_annotations(model.extract([document.text])[0]) == get_annotations(document)


def test_results_do_not_depend_on_batches_chunks_or_threads(model, monkeypatch):
    texts = [document.text for document in NEWS] + [
        "",
        join_documents(NEWS * 3).text,
        "Oslo owns Quill",
    ]
    together = model.extract(texts)
    monkeypatch.setattr(model.tagger, "runtime", replace(model.tagger.runtime, max_pair_cells=1))
    monkeypatch.setattr(splitting, "GROUP_CHARACTERS", 30)
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda text: model.extract([text])[0], texts))
    for expected, document in zip(together * 2, alone + model.extract(iter(texts)), strict=True):
        assert get_annotations(document) == get_annotations(expected)
        assert get_scores(document) == pytest.approx(get_scores(expected), abs=1e-4)


def test_supplied_entities_stay_in_order_and_get_relations(model):
    given = make_document(NEWS[0].text, [("Talmo", "ORG"), (" ", "GAP"), ("Norvex", "ORG")])
    nothing, unknown = make_document(NEWS[0].text, []), Document(text=NEWS[0].text)
    kept, empty, found = model.extract([given, nothing, unknown], keep_entities=True)
    assert [(e.text, e.score) for e in kept.entities] == [
        ("Talmo", None),
        (" ", None),
        ("Norvex", None),
    ]
    assert [(arc.head, arc.label, arc.tail) for arc in kept.relations] == [(2, "owns", 0)]
    assert get_annotations(empty) == ([], [])
    assert (
        get_annotations(found)
        == get_annotations(model.extract([given])[0])
        == get_annotations(NEWS[0])
    )


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.text(max_size=12), st.text(max_size=12))
def test_offsets_point_into_the_unmodified_text(model, prefix, suffix):
    text = f"{prefix}\n\n{NEWS[1].text}\n\n{suffix}"
    (document,) = model.extract([text])
    offset = len(prefix) + 2
    expected = {(e.start + offset, e.end + offset, e.label) for e in NEWS[1].entities}
    assert expected <= set(get_annotations(document)[0])
    assert all(text[e.start : e.end] == e.text for e in document.entities)
    assert all(0 <= score <= 1 for score in get_scores(document))


@pytest.mark.parametrize("text", ["", " \n", "\u200b"], ids=ascii)
def test_a_text_without_words_has_no_entities(model, text):
    (document,) = model.extract([text])
    assert (document.entities, document.relations, document.uncertainty) == ([], [], 0)


@pytest.mark.parametrize("filler", ["x" * 20_000, "much " * 500], ids=len)
def test_a_huge_word_or_sentence_does_not_hide_the_next_sentence(model, filler):
    (document,) = model.extract([f"{filler}\n\n{NEWS[0].text}"])
    relation = document.relations[-1]
    assert [document.entities[i].text for i in (relation.head, relation.tail)] == [
        "Norvex",
        "Talmo",
    ]


@pytest.mark.parametrize("texts", ["Norvex owns Talmo.", ["Norvex \ud800"], [None]], ids=ascii)
def test_what_is_not_a_list_of_texts_is_refused(model, texts):
    with pytest.raises(ArcloopError):
        model.extract(texts)


def test_a_saved_model_answers_the_same_and_may_be_replaced(model, tmp_path):
    for _ in range(2):
        model.save(tmp_path / "model")
    loaded = Extractor.load(tmp_path / "model", device="cpu")
    assert loaded.extract(NEWS) == model.extract(NEWS)
    assert (loaded.model.tagger.config, loaded.model.trained_on) == (
        model.tagger.config,
        model.trained_on,
    )
    assert {p.suffix for p in tmp_path.rglob("*") if p.is_file()} == {".json", ".safetensors"}


@pytest.mark.parametrize("target", ["notes", "notes/mine.txt", "model"])
def test_saving_never_replaces_other_files(model, tmp_path, target):
    model.save(tmp_path / "model")
    (tmp_path / "notes").mkdir()
    files = [tmp_path / "notes/mine.txt", tmp_path / "model/mine.txt"]
    for file in files:
        file.write_text("precious")
    with pytest.raises(ArcloopError, match="new or empty directory"):
        model.save(tmp_path / target)
    assert [file.read_text() for file in files] == ["precious"] * 2


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("arcloop.json", json.dumps({"format_version": 99}), "format version 99"),
        ("arcloop.json", "[", "damaged"),
        ("model.safetensors", "cut short", "damaged"),
        ("encoder/vocabulary.json", "[]", "damaged"),
    ],
)
def test_a_newer_or_damaged_model_is_refused(model, tmp_path, file, content, message):
    model.save(tmp_path)
    (tmp_path / file).write_text(content)
    with pytest.raises(ArcloopError, match=message):
        Extractor.load(tmp_path)


def test_a_missing_model_is_refused(tmp_path):
    with pytest.raises(ArcloopError, match="not an arcloop model"):
        Extractor.load(tmp_path / "nowhere")


def test_corrupt_weights_of_the_right_size_are_refused(model, tmp_path):
    model.save(tmp_path)
    weights = bytearray((tmp_path / "model.safetensors").read_bytes())
    weights[-4] ^= 1
    (tmp_path / "model.safetensors").write_bytes(weights)
    with pytest.raises(ArcloopError, match="does not match its checksum"):
        Extractor.load(tmp_path)
