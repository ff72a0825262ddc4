import json

import pytest
from support.corpus import make_corpus
from support.markup import MARKUP_PROJECTS, annotate_mentions

from pa_labelstudio.labeling_config import build_config, build_config_from_label_set, parse_config
from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.projects.importing import import_documents
from pa_labelstudio.projects.store import ProjectStore
from pa_labelstudio.projects.task_reader import TaskReader
from pa_model import ArcloopError, Document
from pa_model.formats import Notes, read
from pa_model.labels import LabelSet
from pa_model.provenance import build_source_meta, locate_offset
from pa_platform.workspace import Workspace

XML = build_config(["ORG"], [["owns"]])
PARAGRAPHS = [f"Paragraph {index} says that 🚚 Norvex owns Talmo. " * 4 for index in range(12)]


@pytest.fixture
def connect(create_project, label_studio, tmp_path):
    """Return a new project's records and its client."""

    def connect(xml=XML):
        client = create_project(xml)
        project = ProjectStore(Workspace(tmp_path / "home")).get_project("test")
        connection = Connection(
            name="test",
            title="test",
            url=label_studio.url,
            token=label_studio.login.token,
            project_id=client.project_id,
            uid=client.get_project().uid,
            backend_url=label_studio.url,
        )
        project.save_connection(connection)
        return project, client

    return connect


@pytest.fixture
def export_documents(tmp_path):
    def export_documents(client):
        (tmp_path / "export.json").write_text(json.dumps(list(client.iterate_tasks())))
        return read(tmp_path / "export.json", notes=Notes(), unlabelled=True)

    return export_documents


def make_report(paragraphs, directory="reports"):
    text = "\n\n".join(paragraph.strip() for paragraph in paragraphs)
    meta = build_source_meta(f"{directory}/a.pdf", [0, 700, 1500])
    return Document(id="a.pdf", text=text, meta=meta)


def test_passages_keep_their_source_through_label_studio(connect, export_documents):
    (project, client), report = connect(), make_report(PARAGRAPHS)

    summary = import_documents(project, [report], max_length=800)

    passages = export_documents(client)
    assert summary.task_count == len(passages) > 3
    assert "\n\n".join(passage.text for passage in passages) == report.text
    for passage in passages:
        start = report.text.index(passage.text)
        for offset in range(len(passage.text)):
            assert locate_offset(passage, offset) == locate_offset(report, start + offset)


def test_importing_again_adds_only_what_is_new(connect, export_documents):
    project, client = connect()
    count = import_documents(project, [make_report(PARAGRAPHS)], 800).task_count
    edited = make_report(["A new preface.", *PARAGRAPHS, "A new appendix."], "moved")

    assert import_documents(project, [make_report(PARAGRAPHS)], 500).task_count == 0
    assert import_documents(project, [edited], 800).task_count == 2
    new_texts = [passage.text for passage in export_documents(client)[count:]]
    assert new_texts == ["A new preface.", "A new appendix."]


def test_a_document_that_is_one_task_already_is_not_split(connect):
    (project, client), report = connect(), make_report(PARAGRAPHS)
    client.import_tasks([{"data": {"text": report.text}}])

    assert import_documents(project, [report], 800).task_count == 0


def test_annotations_reach_new_and_existing_tasks_and_extend_the_config(connect, export_documents):
    (project, client), documents = connect(), make_corpus(3, ["supplies"])
    import_documents(project, [Document(text=documents[0].text)])
    assert client.get_project().label_config == XML

    summary = import_documents(project, documents)

    assert (summary.task_count, summary.added_annotation_count) == (2, 1)
    assert [(d.entities, d.relations) for d in export_documents(client)] == [
        (d.entities, d.relations) for d in documents
    ]


@pytest.mark.parametrize("name", MARKUP_PROJECTS)
def test_texts_are_imported_as_the_project_shows_them(connect, export_documents, name):
    project, client = connect(MARKUP_PROJECTS[name][0])
    text = " <b>Norvex</b>  &amp;\r\n\r\n🚚 owns\n\n\nTalmo  Works."
    document = annotate_mentions(text, ["Norvex", "Talmo  Works"])

    import_documents(project, [document])

    (exported,) = export_documents(client)
    assert exported.text.split() == text.split()
    mentions = [exported.text[entity.start : entity.end].split() for entity in exported.entities]
    assert (mentions, exported.relations) == ([["Norvex"], ["Talmo", "Works"]], document.relations)
    assert import_documents(project, [Document(text=text)]).task_count == 0
    config = parse_config(MARKUP_PROJECTS[name][0])
    reader = TaskReader(client, project.load_connection(), config)
    consensus = reader.read_task(next(client.iterate_tasks())).consensus
    assert (consensus.text, consensus.entities) == (exported.text, exported.entities)


def test_a_project_of_urls_is_refused(connect):
    project, _ = connect(XML.replace('value="$text"', 'value="$text" valueType="url"'))

    with pytest.raises(ArcloopError, match="its tasks cannot hold texts"):
        import_documents(project, [Document(text="Norvex")])


def test_label_studio_accepts_the_config_of_a_label_set(connect):
    labels = LabelSet(
        entities={"ORG": "a firm worth $5 or more"},
        relations={"owns": {"head": "ORG", "template": "{head} owns {tail}.", "symmetric": True}},
    )
    project, client = connect(build_config_from_label_set(labels))

    assert import_documents(project, make_corpus(1, ["owns"])).task_count == 1
    assert parse_config(client.get_project().label_config).data_key == "text"
    assert client.get_project().label_config == build_config_from_label_set(labels)
