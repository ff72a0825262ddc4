from pa_model.document import Document
from pa_model.provenance import build_passage_meta, build_source_meta, locate_offset

# Page 3 is blank, so it starts where page 4 does.
DOCUMENT = Document(id="a", text="one two four", meta=build_source_meta("a.pdf", [0, 4, 8, 8]))


def test_an_offset_maps_to_its_file_and_page():
    locations = [locate_offset(DOCUMENT, offset) for offset in (0, 3, 4, 8)]
    assert locations == [("a.pdf", 1, 0), ("a.pdf", 1, 3), ("a.pdf", 2, 4), ("a.pdf", 4, 8)]


def test_every_passage_maps_offsets_as_its_document_does():
    for end in range(len(DOCUMENT.text) + 1):
        for start in range(end):
            meta = build_passage_meta(DOCUMENT, start, end)
            passage = Document(text=DOCUMENT.text[start:end], meta=meta)
            for offset in range(end - start):
                assert locate_offset(passage, offset) == locate_offset(DOCUMENT, start + offset)


def test_a_document_without_a_file_is_located_by_its_id():
    document = Document(id=7, text="one two", meta={"source_page": "iv", "source_offset": None})
    passage = Document(id=1, text="two", meta=build_passage_meta(document, 4, 7))
    assert locate_offset(passage, 1) == ("7", None, 5)
    assert locate_offset(Document(text="one"), 1) == (None, None, 1)
