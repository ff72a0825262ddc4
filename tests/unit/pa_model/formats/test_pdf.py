"""PDF files that Typst typesets."""

import pytest
import typst

from pa_model import ArcloopError
from pa_model.formats.documents.pdf.lines import Line
from pa_model.formats.documents.pdf.unwrapping import join_lines
from pa_model.provenance import locate_offset

SENTENCES = [
    "Norvex Laboratories acquired the pharmaceutical manufacturer Talmo for {} million.",
    "Its representatives officially confirmed the extraordinary transaction in Müllheim, where "
    "approximately {} international shareholders were waiting.",
    "Dr. Quenby, the administrator of office {}, declined to comment.",
]
PARAGRAPHS = [
    " ".join(SENTENCES[(number + index) % 3].format(number) for index in range(2 + number % 5))
    for number in range(24)
]
PAGE = '#set page("a5", header: [Annual report], numbering: "1"{})\n'
JUSTIFIED = "#set par(justify: true)\n"
LAYOUTS = {
    "justified": PAGE.format("") + JUSTIFIED,
    "ragged": PAGE.format(""),
    "two columns": PAGE.format(", columns: 2, flipped: true") + JUSTIFIED,
    "indented": PAGE.format("")
    + "#set par(justify: true, first-line-indent: 1em, spacing: .65em)\n",
    "double spaced": PAGE.format("") + "#set par(leading: 1.4em, spacing: 2.6em)\n",
}


@pytest.fixture
def read_typeset(read_content):
    def read_typeset(source, name="report.pdf"):
        (document,) = read_content(typst.compile(source.encode(), ignore_system_fonts=True), name)
        return document

    return read_typeset


@pytest.mark.parametrize("layout", LAYOUTS)
def test_paragraphs_come_back_as_they_were_written(read_typeset, notes, layout):
    document = read_typeset(LAYOUTS[layout] + "\n\n".join(PARAGRAPHS))

    assert document.text.split() == " ".join(PARAGRAPHS).split()
    paragraphs = document.text.split("\n\n")
    assert all(any(text in original for original in PARAGRAPHS) for text in paragraphs)
    # A sentence that ends a column may or may not end its paragraph.
    assert all(text.endswith(".") and not text.endswith("Dr.") for text in paragraphs)
    assert len(set(paragraphs) & set(PARAGRAPHS)) >= len(PARAGRAPHS) - 2
    assert "running headers" in notes.summary()


def test_a_footnote_does_not_interrupt_a_sentence(read_typeset):
    sentence = "Norvex " + "and another subsidiary " * 120 + "own Talmo."
    source = sentence.replace(" ", "#footnote[Founded in Eldwick.] ", 1)

    document = read_typeset(LAYOUTS["justified"] + source)

    footnote, body = document.text.split("\n\n")
    assert (footnote[1:].strip(), body.replace("1", "")) == ("Founded in Eldwick.", sentence)
    assert locate_offset(document, document.text.index("Eldwick")).page == 1
    assert locate_offset(document, document.text.index("Talmo")).page == 2


def test_each_character_has_its_page(read_typeset, tmp_path):
    document = read_typeset("= Heading\nNorvex.#pagebreak()#pagebreak()\n- Talmo\n- Brill")

    assert document.text == "Heading\n\nNorvex.\n\n• Talmo\n\n• Brill"
    assert document.id == "report.pdf"
    assert locate_offset(document, 9) == (str(tmp_path / "report.pdf"), 1, 9)
    assert locate_offset(document, document.text.index("Talmo")).page == 3


def test_a_pdf_is_detected_without_its_suffix(read_typeset):
    assert read_typeset("Norvex owns Talmo.", "download").text == "Norvex owns Talmo."


def test_a_scan_and_a_damaged_file_name_their_remedy(read_typeset, read_content):
    with pytest.raises(ArcloopError, match=r"report.pdf has no text.*OCR"):
        read_typeset('#set page(numbering: "1")\n#rect(width: 100%, height: 80%, fill: gray)')
    with pytest.raises(ArcloopError, match="is damaged"):
        read_content(b"%PDF-1.7\n1 0 obj", "cut.pdf")


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("a manu-|facturer", "a manufacturer"),
        ("a MANU-|FACTURER", "a MANUFACTURER"),
        ("Rolls-|Royce", "Rolls-Royce"),
        ("an e-|mail", "an e-mail"),
        ("US-|Mexico", "US-Mexico"),
        ("in mid-|1990", "in mid-1990"),
        ("one co-op, a co-|op", "one co-op, a co-op"),
        ("well, it is known: well-|known", "well, it is known: well-known"),
        ("without, with, out, with-|out", "without, with, out, without"),
        ("pre-|and post-war", "pre- and post-war"),
        ("Mc\xad|Donald", "McDonald"),
        ("Norvex -|a firm", "Norvex - a firm"),
        ("Norvex—|a firm", "Norvex—a firm"),
        ("北京|大学", "北京大学"),
    ],
)
def test_line_breaks_are_undone(lines, expected):
    paragraph = [Line(text, 0, 0, 100, 0, 10, 0) for text in lines.split("|")]

    assert join_lines([paragraph], 1) == (expected, [0])
