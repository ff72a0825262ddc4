import json
import random

import pytest

from pa_model import ArcloopError
from pa_model.formats import read, stream_documents
from pa_model.formats.tags import decode_tags

TOKENS = ["Ada", "Lund", "joined", "Orsk", "."]
TEXT = "Ada Lund joined Orsk ."
ENTITIES = [("Ada Lund", "PER"), ("Orsk", "ORG")]
RELATIONS = [("Ada Lund", "joined", "Orsk")]
IOB_TAGS = ["B-PER", "I-PER", "O", "B-ORG", "O"]


def format_rows(template, tags=IOB_TAGS):
    rows = enumerate(zip(TOKENS, tags, strict=True), 1)
    return "".join(template.format(index=i, token=token, tag=tag) for i, (token, tag) in rows)


CONLL_LAYOUTS = {
    "leading blank line": "\n" + format_rows("{token}\t{tag}\n"),
    "two columns": format_rows("{token}\t{tag}\n"),
    "CoNLL-2003": "-DOCSTART- -X- -X- O\n\n" + format_rows("{token} NN B-NP {tag}\n"),
    "IOB1": format_rows("{token} {tag}\n", ["I-PER", "I-PER", "O", "I-ORG", "O"]),
    "BILOU": format_rows("{token} {tag}\n", ["B-PER", "L-PER", "O", "U-ORG", "O"]),
    "suffixes": format_rows("{token} {tag}\n", ["PER-B", "PER-I", "O", "ORG-B", "O"]),
    "tag first": format_rows("{tag}\t{token}\n"),
    "indices and comments": "# id = 1\n" + format_rows("{index}\t{token}\t{tag}\t-\n"),
    "header": "word\ttag\n" + format_rows("{token}\t{tag}\n"),
    "Windows": "\ufeff" + format_rows("{token}\t{tag}\t\r\n") + "\t\r\n",
    "lone CR": format_rows("{token}  {tag}\r"),
}


@pytest.mark.parametrize("name", ["a.conll", "a.txt", "a.tsv", "eng.testa"])
@pytest.mark.parametrize("layout", CONLL_LAYOUTS)
def test_conll_layouts_are_detected(read_content, list_entities, layout, name):
    (document,) = read_content(CONLL_LAYOUTS[layout], name)
    assert (document.text, list_entities(document)) == (TEXT, ENTITIES)
    assert not document.has_relation_annotations


def test_conll_with_bare_labels_is_read(read_content, list_entities):
    content = "# first\n" + format_rows("{token} {tag}\n", ["PER", "PER", "O", "ORG", "O"])
    first, second = read_content(content + "\nIt O\nrained O\n", "a.txt")
    assert (list_entities(first), second.text, second.annotated) == (ENTITIES, "It rained", True)


def test_conll_keeps_tokens_that_resemble_comments(read_content, list_entities):
    (document,) = read_content("#orsk\tB-ORG\nis\tO\n#\tO\n1\tO\n", "a.txt")
    assert (document.text, list_entities(document)) == ("#orsk is # 1", [("#orsk", "ORG")])


def test_conll_notes_a_second_column_of_entity_tags(read_content, list_entities, notes):
    rows = format_rows("{token}\t{tag}\tO\n").replace("I-PER\tO", "I-PER\tB-LOC")
    assert list_entities(read_content(rows, "a.conll")[0]) == ENTITIES
    assert "column 3; read column 2" in notes.summary()


def test_a_damaged_conll_line_costs_only_its_sentence(tmp_path):
    sentence = CONLL_LAYOUTS["two columns"]
    (tmp_path / "a.txt").write_text(f"{sentence}\nOrsk\n\n{sentence}")
    errors = []
    assert len(list(stream_documents(tmp_path / "a.txt", on_error=errors.append))) == 2
    assert ["a.txt, line 7: 'Orsk' does not fit" in str(error) for error in errors] == [True]


@pytest.mark.parametrize("scheme", ["BIIB", "BIES", "BILU", "BMES"])
def test_decoding_tags_inverts_encoding(scheme):
    begin, inside, end, single = scheme
    rng = random.Random(0)
    for _ in range(100):
        tags, spans = [], []
        for _ in range(rng.randrange(6)):
            tags += ["O"] * rng.randrange(2)
            label, length = rng.choice(["X", "Y-Z"]), rng.randint(1, 3)
            positions = [single] if length == 1 else [begin, *[inside] * (length - 2), end]
            spans.append((len(tags), len(tags) + length, label))
            tags += [f"{position}-{label}" for position in positions]
        assert decode_tags(tags) == spans


RECORDS_WITH_RELATIONS = {
    "docred": {
        "title": "T",
        "sents": [TOKENS[:3], TOKENS[3:]],
        "vertexSet": [
            [{"sent_id": 1, "pos": [0, 1], "type": "ORG"}],
            [{"sent_id": 0, "pos": [0, 2], "type": "PER"}],
        ],
        "labels": [{"h": 1, "t": 0, "r": "joined"}],
    },
    "dygie": {
        "doc_key": "k",
        "sentences": [TOKENS[:3], TOKENS[3:]],
        "ner": [[[0, 1, "PER"]], [[3, 3, "ORG"]]],
        "relations": [[[0, 1, 3, 3, "joined"]], []],
    },
    "gliner": {
        "tokenized_text": TOKENS,
        "ner": [[0, 1, "PER"], [3, 3, "ORG"]],
        "relations": [[0, 1, "joined"]],
    },
    "tacred": {
        "token": TOKENS,
        "subj_start": 0,
        "subj_end": 1,
        "subj_type": "PER",
        "obj_start": 3,
        "obj_end": 3,
        "obj_type": "ORG",
        "stanford_ner": ["PERSON", "PERSON", "O", "O", "O"],
        "relation": "joined",
    },
    "opennre": {
        "token": TOKENS,
        "h": {"name": "Orsk", "pos": [3, 4], "type": "ORG"},
        "t": {"name": "ada lund", "pos": [0, 2], "type": "PER"},
        "relation": "joined(e2,e1)",
    },
}


@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize("format", RECORDS_WITH_RELATIONS)
def test_tokenized_records(read_content, list_entities, list_relations, notes, format, is_named):
    records = [RECORDS_WITH_RELATIONS[format]]
    (document,) = read_content(records, format=format if is_named else None)
    assert (document.text, sorted(list_entities(document))) == (TEXT, ENTITIES)
    assert list_relations(document) == RELATIONS
    assert not notes


@pytest.mark.parametrize("format", RECORDS_WITH_RELATIONS)
def test_tokenized_records_give_texts_for_prediction(tmp_path, format):
    (tmp_path / "train.txt").write_text(json.dumps(RECORDS_WITH_RELATIONS[format]))
    (document,) = stream_documents(tmp_path, ignore_annotations=True)
    assert (document.text, document.annotated) == (TEXT, False)


@pytest.mark.parametrize(
    ("format", "changes", "cause"),
    [
        ("docred", {"labels": [{"h": 0, "t": 2, "r": "x"}]}, "points to entity 2"),
        ("docred", {"vertexSet": [[{"sent_id": 0, "pos": [2, 4]}]]}, "outside sentence 0"),
        ("docred", {"labels": {"head": []}}, "read as DocRED: labels"),
        ("dygie", {"ner": [[[3, 5, "X"]]]}, "3-5 is outside its 5 tokens.*inclusive"),
        ("gliner", {"ner": [[0, "PER"]]}, r"read as GLiNER: ner\[0\]"),
        ("tacred", {"obj_end": 9}, "3-9 is outside"),
        ("opennre", {"h": {"name": "Orsk"}}, "read as OpenNRE: h.pos is missing"),
    ],
)
def test_invalid_records_are_rejected(read_content, format, changes, cause):
    with pytest.raises(ArcloopError, match=f"record 1.*{cause}"):
        read_content([RECORDS_WITH_RELATIONS[format] | changes])


def test_no_relation_is_a_negative_example(read_content):
    (document,) = read_content([RECORDS_WITH_RELATIONS["tacred"] | {"relation": "no_relation"}])
    assert (document.relations, document.has_relation_annotations) == ([], True)


def test_opennre_counts_characters_without_tokens(read_content, list_relations, notes):
    head, tail = {"name": "Ada Lund", "pos": [0, 8]}, {"name": "Orsk", "pos": [16, 19]}
    (document,) = read_content([{"text": TEXT, "h": head, "t": tail, "relation": "joined"}])
    assert list_relations(document) == RELATIONS
    assert "end counted inclusively: 1" in notes.summary()


def test_dygie_events_are_relations_from_their_trigger(read_content, list_relations):
    events = [[[[2, "Hire"], [0, 1, "Person"]]], []]
    (document,) = read_content([RECORDS_WITH_RELATIONS["dygie"] | {"events": events}])
    assert list_relations(document) == [*RELATIONS, ("joined", "Person", "Ada Lund")]


@pytest.mark.parametrize(("evidence", "expected_starts"), [([], (15, 19)), ([0], (0, 8))])
def test_docred_links_one_pair_of_mentions_and_masks_the_rest(
    read_content, evidence, expected_starts
):
    mentions = [[(0, 0), (1, 0)], [(0, 2), (1, 1)]]
    record = {
        "sents": [["Ada", "met", "Orsk", "."], ["Ada", "Orsk"]],
        "vertexSet": [
            [{"sent_id": s, "pos": [i, i + 1], "type": "X"} for s, i in m] for m in mentions
        ],
        "labels": [{"h": 0, "t": 1, "r": "met", "evidence": evidence}],
    }
    (document,) = read_content([record])
    (relation,) = document.relations
    starts = [entity.start for entity in document.entities]
    assert (starts[relation.head], starts[relation.tail]) == expected_starts
    assert len(document.disputed_relations) == 3


@pytest.mark.parametrize("names", [("tokens", "ner_tags"), ("words", "labels"), ("text", "bio")])
def test_tokens_with_tags(read_content, list_entities, names):
    record = dict(zip(names, (TOKENS, IOB_TAGS), strict=True)) | {"chunk_tags": ["B-NP", *"OOOO"]}
    (document,) = read_content([record])
    assert (document.text, list_entities(document)) == (TEXT, ENTITIES)


@pytest.mark.parametrize(
    ("tags", "cause"), [([1, 2, 0, 3, 0], "class numbers"), (IOB_TAGS[:4], "5 tokens but 4 tags")]
)
def test_unusable_tags_are_rejected(read_content, tags, cause):
    with pytest.raises(ArcloopError, match=cause):
        read_content([{"tokens": TOKENS, "ner_tags": tags}])


@pytest.mark.parametrize("as_list", [False, True])
def test_parquet_class_numbers_get_their_names(tmp_path, list_entities, as_list):
    import pyarrow as pa
    import pyarrow.parquet as pq

    labels = {"names": ["O", "B-PER", "I-PER", "B-ORG"], "_type": "ClassLabel"}
    features = {"ner_tags": [labels] if as_list else {"feature": labels, "_type": "Sequence"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    table = pa.table({"id": ["7"], "tokens": [TOKENS], "ner_tags": [[1, 2, 0, 3, 0]]})
    pq.write_table(table.replace_schema_metadata(metadata), tmp_path / "a.parquet")
    (document,) = read(tmp_path / "a.parquet")
    assert (document.id, list_entities(document)) == ("7", ENTITIES)


PUBTATOR = """\
9|t|Ada Lund left.
9|a|She joined Orsk.
9\t0\t8\tAda Lund\tPER\tP1
9\t15\t18\tShe\tPER\tP0|P1\t
9\t26\t30\tOrsk\tORG\tc|SUB|P1
9\tjoined\tP1\tc|SUB|P1\tNovel
9\tjoined\tP1\tabsent

10|t|Rain.
10|a|
"""
BIOC_XML = """\
<?xml version="1.0" encoding="UTF-8"?><!DOCTYPE collection SYSTEM "BioC.dtd">
<collection><source/><document><id>9</id>
<passage><offset>0</offset><text>Ada Lund left.</text>
<annotation id="0"><infon key="type">PER</infon><infon key="identifier">P1</infon>
<location offset="0" length="8"/><text>Ada Lund</text></annotation></passage>
<passage><offset>15</offset><sentence><offset>15</offset><text>She joined Orsk.</text>
<annotation id="1"><infon key="type">PER</infon><infon key="identifier">P0,P1</infon>
<location offset="15" length="3"/><text>She</text></annotation>
<annotation id="2"><infon key="type">ORG</infon><infon key="identifier">O1</infon>
<location offset="26" length="4"/><text>Orsk</text></annotation></sentence></passage>
<relation><infon key="type">joined</infon><infon key="entity1">P1</infon>
<infon key="entity2">O1</infon></relation></document>
<document><id>10</id><passage><offset>0</offset><text>Rain.</text></passage></document>
</collection>
"""


@pytest.mark.parametrize(
    ("content", "name"), [(PUBTATOR, "a.txt"), (PUBTATOR, "a.PubTator"), (BIOC_XML, "a.xml")]
)
def test_relations_of_concepts(read_content, list_relations, content, name):
    first, second = read_content(content, name)
    assert (first.id, first.text) == ("9", "Ada Lund left. She joined Orsk.")
    assert list_relations(first) == [("She", "joined", "Orsk")]
    assert [(r.head, r.tail) for r in first.disputed_relations] == [(0, 2)]
    assert second.annotated and second.has_relation_annotations


def test_bioc_annotations_overrule_a_wrong_passage_offset(read_content, notes):
    expected = read_content(BIOC_XML, "a.xml")
    assert read_content(BIOC_XML.replace("<offset>15<", "<offset>20<"), "a.xml") == expected
    assert not notes


def test_pubtator_without_annotations_is_unlabeled(read_content):
    (document,) = read_content("9|t|Rain.\n9|a|More rain.\n", "a.txt")
    assert (document.text, document.annotated) == ("Rain. More rain.", False)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PUBTATOR.replace("9\t0\t8", "8\t0\t8"), "line 3.*not a PubTator"),
        (PUBTATOR.replace("\tPER\tP1", ""), "line 3.*not a PubTator"),
        (f"```\n{PUBTATOR}", "line 1.*not a PubTator"),
        (BIOC_XML[:-20], "not valid BioC XML"),
    ],
)
def test_damaged_articles_are_rejected(read_content, content, cause):
    with pytest.raises(ArcloopError, match=cause):
        read_content(content, "a.txt")


@pytest.mark.parametrize("format", [None, "bioc"])
def test_bioc_json_with_nodes_and_byte_offsets(read_content, list_relations, format):
    def build_passage(offset, text, name, start):
        location = {"offset": start, "length": len(name.encode())}
        annotation = {"id": name, "infons": {"type": "X"}, "text": name, "locations": [location]}
        return {"offset": offset, "text": text, "annotations": [annotation]}

    passages = [build_passage(0, "É, Ada", "Ada", 4), build_passage(8, "To Orsk", "Orsk", 11)]
    relation = {"infons": {"relation": "to"}, "nodes": [{"refid": "Ada"}, {"refid": "Orsk"}]}
    collection = {"documents": [{"id": "1", "passages": passages, "relations": [relation]}]}
    (document,) = read_content(collection, format=format)
    assert list_relations(document) == [("Ada", "to", "Orsk")]


def test_bionlp_files_are_read_together(tmp_path, list_relations, notes):
    for stem in ("train", "test"):
        (tmp_path / f"{stem}.txt").write_text(TEXT)
        (tmp_path / f"{stem}.a1").write_text("T1\tPER 0 8\tAda Lund\nT2\tORG 16 20\tOrsk\n")
    (tmp_path / "train.a2").write_text(
        "T3\tHire 9 15\tjoined\nE1\tHire:T3 Theme:T1\nE2\tjoined Agent:T1 Place:T2\n"
    )
    (tmp_path / "guidelines.md").write_text("Mark people.")
    test, train = read(tmp_path, notes=notes)
    assert list_relations(train) == [("joined", "Theme", "Ada Lund"), *RELATIONS]
    assert (len(test.entities), test.has_relation_annotations) == (2, False)
    assert "guidelines.md" in notes.summary()
    assert read(tmp_path / "train.txt") == read(tmp_path / "train.a2") == [train]


WEBANNO = """\
#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|identifier|value
#T_RL=custom.Link|kind|BT_de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity


#Text=😊 Ada
#Text=Lund \\[1
1-1\t0-2\t😊\tSYM\t_\t_\t_\t_\t
1-2\t3-6\tAda\tNNP\tq1[1]|*[2]\tPER[1]|FIRST\\_NAME[2]\t_\t_\t
1-3\t7-11\tLund\tNNP\tq1[1]\tPER[1]\t_\t_\t
1-4\t12-14\t\\[1\tSYM\t_\t_\t_\t_\t

#Sentence.id=s2
#Text=😊Orsks
2-1\t16-23\t😊Orsks\tNNP\t_\t_\t_\t_\t
2-1.1\t18-22\tOrsk\t_\t*\tORG\tjoined|*\t1-2[1_0]|1-2[2_0]\t
"""


def test_webanno_stacks_subtokens_and_relations(read_content, list_entities, list_relations, notes):
    (document,) = read_content(WEBANNO, "memo.tsv")
    assert (document.id, document.text) == ("memo", "😊 Ada\nLund [1  😊Orsks")
    assert list_entities(document) == [("Ada\nLund", "PER"), ("Ada", "FIRST_NAME"), ("Orsk", "ORG")]
    assert list_relations(document) == [("Ada\nLund", "joined", "Orsk"), ("Ada", None, "Orsk")]
    assert "(POS)" in notes.summary()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("\tLund\tNNP", "\tLind\tNNP", "line 11: the token 'Lind'"),
        ("\tNNP\tq1[1]\t", "", "line 11"),
    ],
)
def test_damaged_webanno_is_rejected(read_content, old, new, cause):
    with pytest.raises(ArcloopError, match=cause):
        read_content(WEBANNO.replace(old, new), "a.tsv")


def test_target_storage_is_grouped_by_task(tmp_path, list_entities, notes):
    def write_annotation(number, task_id, annotator, label):
        value = {"start": 0, "end": 3, "text": "Ada", "labels": [label]}
        result = [{"id": "a", "type": "labels", "to_name": "text", "value": value}] if label else []
        task = {"id": task_id, "data": {"title": "T", "body": TEXT}, "drafts": []}
        annotation = {
            "id": number,
            "result": result,
            "completed_by": {"id": annotator},
            "task": task,
        }
        (tmp_path / str(number)).write_text(json.dumps(annotation, indent=2))

    for arguments in [(2, 7, 1, "PER"), (3, 8, 1, None), (10, 7, 2, "PER"), (11, 7, 3, "ORG")]:
        write_annotation(*arguments)
    first, second = read(tmp_path, notes=notes)
    assert (first.id, list_entities(first)) == (7, [("Ada", "PER")])
    assert (second.id, second.text, second.annotated) == (8, TEXT, True)
    assert list_entities(read(tmp_path / "11")[0]) == [("Ada", "ORG")]
