import pytest
from support.graph_documents import parse_markup

from pa_model import ArcloopError, Relation, build_graph
from pa_model.graph import read_aliases


def list_nodes(*documents, aliases=None):
    """Return each node's names by its display name. Each entity gets a relation to itself."""
    linked = []
    for item in documents:
        document = parse_markup(item) if isinstance(item, str) else item
        loops = [Relation(head=i, tail=i, label="r") for i in range(len(document.entities))]
        linked.append(document.model_copy(update={"relations": document.relations + loops}))
    nodes = build_graph(linked, aliases=aliases).nodes
    assert len({node.name for node in nodes}) == len(nodes)
    return {node.name: set(node.names) for node in nodes}


def join_names(names):
    return " saw ".join(f"{{{name}}}" for name in names)


CORPUS_WIDE_VARIANTS = [
    ("Norvex", "NORVEX", "norvex", "Norvex's", "Norvex ’s", "Nor\xadvex"),
    ("United Nations", "the United Nations", "The United Nations'", "UNITED NATIONS"),
    ("Tomas Quenby", "Quenby", "Mr. Quenby", "Dr. Tomas Quenby", "T. Quenby", "President Quenby"),
    ("Ysolde Varnek", "Varnek", "Ms. Varnek"),
    ("Jane Lee", "Mrs. Lee", "Ohio Sen. Jane Lee"),
    ("United States", "U.S.", "USA"),
    ("John Fitzgerald Kennedy", "John F. Kennedy", "John Kennedy", "Kennedy", "JFK"),
    ("Anna van der Berg", "van der Berg"),
    ("Federal Bureau of Investigation", "FBI", "F.B.I.", "the FBI's"),
    ("Norvex Systems Inc.", "Norvex Systems, Incorporated", "Norvex Systems", "Norvex"),
    ("Brill & Co.", "Brill and Company", "Brill"),
    ("Asia-Pacific Forum", "Asia - Pacific Forum", "Asia Pacific Forum"),
    ("IL-2", "IL2"),
]


@pytest.mark.parametrize("names", CORPUS_WIDE_VARIANTS, ids=lambda names: names[0])
def test_variants_are_merged_within_and_across_documents(names):
    assert list_nodes(join_names(names)) == {names[0]: set(names)}
    assert list_nodes(*(f"{{{name}}}" for name in names)) == {names[0]: set(names)}


@pytest.mark.parametrize(
    ("markup", "expected_name"),
    [
        ("{Tomas Quenby} left, and {Tomas} wept", "Tomas Quenby"),
        ("{Yale University} said that {Yale} would", "Yale University"),
        ("the {African Union} or {AU}", "African Union"),
        ("{Malmö} or {Malmo}", "Malmö"),
        ("{polyvinylpyrrolidone} ({PVP})", "polyvinylpyrrolidone"),
        ("{Social Democratic Party} ({PSD})", "Social Democratic Party"),
        ("{Osaka} ({大阪湾})", "Osaka"),
        ('{Norvex}, also known as "{Big Green}"', "Norvex"),
    ],
)
def test_weaker_short_forms_are_merged_only_within_a_source(markup, expected_name):
    document = parse_markup(markup)
    names = [document.text[entity.start : entity.end] for entity in document.entities]
    assert list_nodes(document) == {expected_name: set(names)}
    assert len(list_nodes(*(f"{{{name}}}" for name in names))) == 2


@pytest.mark.parametrize(
    "names",
    [
        ("John Smith", "Jane Smith", "Smith"),
        ("John Smith", "Jane Smith", "J. Smith"),
        ("John Smith Jr.", "John Smith"),
        ("George H. W. Bush", "George W. Bush", "George Bush"),
        ("Ysolde Varnek", "Mrs. Varnek"),
        ("Jane Smith", "Mr. Smith"),
        ("Mr. Smith", "Mrs. Smith", "John Smith"),
        ("American Bar Association", "American Bankers Association", "ABA"),
        ("Merck Inc.", "Merck KGaA", "Merck"),
        ("Norvex Systems", "Norvex Labs", "Norvex"),
        ("West Virginia", "Virginia"),
        ("New Mexico", "Mexico City", "Mexico"),
        ("Paris, Texas", "Texas", "Paris"),
        ("University of Texas", "Texas"),
        ("nitric acid", "acid"),
        ("Windows 10", "Windows", "10"),
        ("C", "C++", "C#"),
        ("CO", "Co"),
        ("CD4+", "CD4-", "CD4"),
        ("-5", "5", ".5", "1.5", "15"),
        ("Alpine Data Agency", "Ada"),
    ],
    ids=lambda names: names[0],
)
def test_ambiguous_and_different_names_stay_apart(names):
    expected = {name: {name} for name in names}
    assert list_nodes(join_names(names)) == expected
    assert list_nodes(*(f"{{{name}}}" for name in names)) == expected


def test_the_display_name_has_no_stray_period_or_capitals():
    assert list_nodes("{KHARTOUM}, {KHARTOUM}, {Khartoum.}, {Khartoum}").keys() == {"Khartoum"}


def test_a_short_form_is_resolved_in_each_source():
    nodes = list_nodes("{John Smith}, {Smith}", "{Jane Smith}, {Smith}", "{Smith}")
    assert nodes == {name: {name, "Smith"} for name in ("John Smith", "Jane Smith", "Smith")}


def test_passages_of_one_file_are_one_source():
    passages = [
        parse_markup(f"{{{name}}}", meta={"source_file": "a.pdf", "source_offset": 100 * index})
        for index, name in enumerate(["John Smith", "Smith"])
    ]
    assert list_nodes(*passages, "{Jane Smith}").keys() == {"John Smith", "Jane Smith"}


def test_an_expansion_in_a_text_outranks_equal_initials():
    nodes = list_nodes("{World Health Organization} ({WHO})", "{White House Office}", "{WHO}")
    assert nodes.keys() == {"World Health Organization", "White House Office"}


def test_blank_and_symbolic_names_are_kept():
    assert len(list_nodes("{Ada Lee} ({ⒶⒷ}) { } {. .} {The} {Oslo} {Rome} {Bern}")) == 8


def test_a_parenthesis_alone_defines_no_name():
    assert len(list_nodes("{Paris} ({France}) and {Jaguar Cars} ({BMW})")) == 4


def test_names_that_a_relation_joins_stay_apart():
    markup = "{Norvex Holdings} owns {Norvex}"
    assert len(list_nodes(parse_markup(markup))) == 1
    assert len(list_nodes(parse_markup(markup, (0, "owns", 1)))) == 2


def test_names_with_different_labels_stay_apart():
    document = parse_markup("{George Washington|a} of {Washington|b}", (0, "in", 1))
    nodes = build_graph([document, parse_markup("{Washington|a}")]).nodes
    assert [(node.type, node.mentions) for node in nodes] == [("a", 2), ("b", 1)]


def test_aliases_merge_rename_and_separate():
    texts = ["{big blue's}", "{IBM}", "{Robert Zimmerman}", "{Zimmerman}", "{Tom Ford}, {Ford}"]
    aliases = {"I.B.M.": ["Big Blue"], "Bob Dylan": ["Robert Zimmerman"], "Ford": []}
    assert list_nodes(*texts, aliases=aliases) == {
        "I.B.M.": {"big blue's", "IBM"},
        "Bob Dylan": {"Robert Zimmerman", "Zimmerman"},
        "Tom Ford": {"Tom Ford"},
        "Ford": {"Ford"},
    }


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yaml", "Norway: [NO, 047]\nFord:\n"),
        ("a.json", '{"Norway": ["NO", "047"], "Ford": []}'),
        ("a.csv", "\ufeffAlias;Name\r\nNO;Norway\r\n\r\n047;Norway\r\n;Ford\r\n"),
        ("a.tsv", "name\talias\nNorway\tNO\nNorway\t047\nFord\n"),
    ],
)
def test_each_alias_file_format_is_read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert read_aliases(tmp_path / name) == {"Norway": ["NO", "047"], "Ford": []}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.yaml", "Oslo: [X]\nBergen: [the X]", "belongs to both 'Oslo' and 'Bergen'"),
        ("a.yaml", "Oslo: [X]\nOslo: [Y]", "listed twice"),
        ("a.yaml", "Oslo: [X", "not valid YAML"),
        ("a.yaml", "- Oslo", "not a mapping"),
        ("a.yaml", "Oslo: {a: b}", "not a list of names"),
        ("a.yaml", "Oslo: ['']", "blank name"),
        ("a.csv", "Oslo,X", "columns `name` and `alias`"),
        ("a.csv", "name,alias\nAcme, Inc.,Acme", "row 2"),
    ],
)
def test_an_invalid_alias_file_is_named_with_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(ArcloopError, match=f"{name}.*{message}"):
        read_aliases(tmp_path / name)
