import csv

import networkx as nx
import openpyxl
import pandas as pd
import pytest
from support.graph_documents import parse_markup

from pa_model import ArcloopError, build_graph, write_graph
from pa_model.graph import GRAPH_FORMATS
from pa_model.graph.writers import excel, page
from pa_model.graph.writers.table import MAX_CELL_LENGTH, MAX_CELL_SENTENCES

META = {"source_file": "a.pdf", "source_page": 2}
GRAPH = build_graph(
    [
        parse_markup("{Zoë Berg|P} runs\n{Norvex|O}.", (0, "runs", 1, 0.9), meta=META),
        parse_markup("{Berg|P} led {Norvex|O}; twice.", (0, "runs", 1, 0.7), id="b"),
        parse_markup("{Berg|P} owns {Norvex|O}.", (0, "owns", 1, 0.5), id="c"),
    ]
)
FIRST_ROW = {
    "head": "Zoë Berg",
    "head_type": "P",
    "relation": "runs",
    "tail": "Norvex",
    "tail_type": "O",
    "support": 2,
    "score": 0.9,
    "documents": 2,
    "evidence": "Zoë Berg runs Norvex.\nBerg led Norvex; twice.",
    "sources": "a.pdf, page 2, characters 0-21\nb, characters 0-23",
    "head_id": 0,
    "tail_id": 1,
    "head_names": "Berg\nZoë Berg",
    "tail_names": "Norvex",
}
SYNTAX_LIKE_NAMES = ["=1+1", "@SUM(A1)", "<r><t>x</t></r>", "<r>", "]]>&amp;", '"a",b;', "007"]


def build_single_fact(name, suffix=""):
    return build_graph([parse_markup(f"{{{name}|{name}}} {{b}}{suffix}", (0, name, 1), id=name)])


def read_excel(path, **options):
    return pd.read_excel(path, engine="openpyxl", **options)


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(("name", "read"), [("a.csv", pd.read_csv), ("a.xlsx", read_excel)])
def test_a_table_has_one_row_for_each_fact(tmp_path, name, read):
    write_graph(GRAPH, tmp_path / name)
    first_row, second_row = read(tmp_path / name).to_dict("records")
    assert (first_row, second_row["relation"]) == (FIRST_ROW, "owns")
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_workbook_lists_the_evidence_and_the_entities(tmp_path):
    write_graph(GRAPH, tmp_path / "a.xlsx")
    sheets = read_excel(tmp_path / "a.xlsx", sheet_name=None)
    assert sheets["Evidence"]["tail_start"].tolist() == [14, 9, 10]
    assert sheets["Entities"]["names"].tolist() == ["Berg\nZoë Berg", "Norvex"]


def test_parquet_has_all_evidence_as_records(tmp_path):
    write_graph(GRAPH, tmp_path / "a.parquet")
    row = pd.read_parquet(tmp_path / "a.parquet").iloc[0]
    assert list(row["evidence"]) == [evidence._asdict() for evidence in GRAPH.facts[0].evidence]
    assert (row["head"], list(row["head_names"])) == ("Zoë Berg", ["Berg", "Zoë Berg"])


def test_graphml_keeps_parallel_edges(tmp_path):
    write_graph(GRAPH, tmp_path / "a.graphml")
    loaded = nx.read_graphml(tmp_path / "a.graphml")
    assert loaded.nodes["n0"]["names"] == FIRST_ROW["head_names"]
    first_edge, second_edge = loaded["n0"]["n1"].values()
    assert (first_edge.pop("label"), second_edge["relation"]) == ("runs", "owns")
    assert first_edge.items() <= FIRST_ROW.items()


def test_neo4j_files_replace_only_their_own_kind(tmp_path):
    for _ in range(2):
        write_graph(GRAPH, tmp_path, "neo4j")
    node = read_rows(tmp_path / "nodes.csv")[0]
    assert (node[":LABEL"], node["names:string[]"].split("\x1f")) == ("P", ["Berg", "Zoë Berg"])
    relationship = read_rows(tmp_path / "relationships.csv")[0]
    assert (relationship[":START_ID"], relationship[":TYPE"]) == (node["id:ID"], "runs")
    (tmp_path / "nodes.csv").write_text("my,own")
    with pytest.raises(ArcloopError, match="not empty"):
        write_graph(GRAPH, tmp_path, "neo4j")


@pytest.mark.parametrize("name", SYNTAX_LIKE_NAMES)
def test_text_stays_text(tmp_path, name):
    graph = build_single_fact(name, " \x00\x1b\uffff")
    for format in ("csv", "xlsx", "graphml"):
        write_graph(graph, tmp_path / f"a.{format}")
    (row,) = read_rows(tmp_path / "a.csv")
    assert {row[key] for key in ("head", "head_type", "relation", "head_names")} == {
        f"'{name}" if name[0] in "=@" else name
    }
    assert not any(cell.startswith(("=", "@")) for cell in row.values())
    workbook = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert [cell.value for cell in workbook["Facts"][2][:3]] == [name] * 3
    assert {cell.data_type for sheet in workbook for cell in sheet[2]} == {"s", "n"}
    ((_, _, edge),) = nx.read_graphml(tmp_path / "a.graphml").edges(data=True)
    assert (edge["relation"], edge["evidence"]) == (name, f"{name} b \ufffd\ufffd\ufffd")


def test_a_cell_holds_whole_sentences_within_excels_limit(tmp_path):
    documents = [parse_markup("{a} {b}.", (0, "short", 1))] * 30
    documents += [parse_markup(f"{{a}} {{b}} {'🦊' * 1900}.", (0, "long", 1))] * 20
    documents.append(parse_markup(f"{{{'🦊' * 20_000}}} {{b}}", (0, "huge", 1)))
    write_graph(build_graph(documents), tmp_path / "a.xlsx")
    short, long, huge = read_excel(tmp_path / "a.xlsx").to_dict("records")
    assert short["evidence"].splitlines() == ["a b."] * MAX_CELL_SENTENCES
    assert long["evidence"].splitlines() == [documents[30].text] * 8
    assert huge["head"] == "🦊" * (MAX_CELL_LENGTH // 2) + "…"


def test_a_graph_with_too_many_rows_for_excel_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(excel, "MAX_SHEET_ROWS", 2)
    with pytest.raises(ArcloopError, match=r"3 rows.*\.parquet"):
        write_graph(GRAPH, tmp_path / "a.xlsx")
    assert list(tmp_path.iterdir()) == []


def test_a_page_holds_the_best_supported_facts(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MAX_PAGE_FACTS", 1)
    monkeypatch.setattr(page, "MAX_PAGE_SENTENCES", 1)
    write_graph(GRAPH, tmp_path / "a.html")
    html = (tmp_path / "a.html").read_text("utf-8")
    assert '"runs"' in html and '"owns"' not in html and '"totalFactCount":2' in html
    assert "Berg runs" in html and "Berg led" not in html


@pytest.mark.parametrize("format", GRAPH_FORMATS)
def test_an_empty_graph_is_written(tmp_path, format):
    write_graph(build_graph([]), tmp_path / f"a.{format}")
    assert (tmp_path / f"a.{format}").stat().st_size
