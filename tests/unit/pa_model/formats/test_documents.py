"""Word, HTML, Markdown and Excel files, zip archives, and encodings."""

import io
import zipfile
from datetime import date

import docx
import openpyxl
import pytest

from pa_model import ArcloopError
from pa_model.formats import read, write
from pa_model.formats.documents import archives
from pa_model.provenance import locate_offset

NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)
PAGE_BREAK = "<w:r><w:lastRenderedPageBreak/></w:r>"


def make_zip(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, file_content in files.items():
            archive.writestr(name, file_content)
    return content.getvalue()


def make_run(text, properties=""):
    return f'<w:r>{properties}<w:t xml:space="preserve">{text}</w:t></w:r>'


def make_docx(body, page_count=1, footnote=""):
    docx.Document().save(template := io.BytesIO())
    with zipfile.ZipFile(template) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    files["word/document.xml"] = f"<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>"
    files["docProps/app.xml"] = f"<Properties><Pages>{page_count}</Pages></Properties>"
    files["word/footnotes.xml"] = (
        f'<w:footnotes {NAMESPACES}><w:footnote w:id="2">{footnote}</w:footnote></w:footnotes>'
    )
    files["word/_rels/document.xml.rels"] = files["word/_rels/document.xml.rels"].replace(
        b"</Rel", b'<Relationship Id="notes" Type="footnotes" Target="footnotes.xml"/></Rel'
    )
    return make_zip(files)


def make_xlsx(sheets, hidden_names=()):
    workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden_names else "visible"
        for row in rows:
            sheet.append(row)
    workbook.save(content := io.BytesIO())
    return content.getvalue()


def test_word_gives_the_text_with_changes_accepted(read_content):
    text_box = f"<w:txbxContent><w:p>{make_run('In a box.')}</w:p></w:txbxContent>"
    body = f"""<w:p><w:pPr><w:tabs><w:tab w:pos="9"/></w:tabs></w:pPr>{make_run("Nor")}
        <w:hyperlink>{make_run("vex ")}</w:hyperlink><w:r><w:footnoteReference w:id="2"/></w:r>
        <w:del><w:r><w:delText>sold</w:delText></w:r></w:del><w:ins>{make_run("owns")}</w:ins>
        {make_run(" secretly", "<w:rPr><w:vanish/></w:rPr>")}
        <w:r><w:instrText>REF</w:instrText></w:r>
        <w:r><mc:Choice>{text_box}</mc:Choice><mc:Fallback>{text_box}</mc:Fallback></w:r>
        {make_run(" Talmo. ")}</w:p><w:p/>
        <w:tbl><w:tr><w:tc><w:p>{make_run("A cell")}</w:p></w:tc></w:tr></w:tbl>"""

    (document,) = read_content(
        make_docx(body, footnote=f"<w:p>{make_run(' A note.')}</w:p>"), "a.docx"
    )

    assert document.text == "Norvex owns Talmo.\n\nA note.\n\nIn a box.\n\nA cell"


@pytest.mark.parametrize(("page_count", "expected_pages"), [(3, [1, 2, 3]), (4, [None] * 3)])
def test_word_has_pages_if_every_break_is_stored(read_content, page_count, expected_pages):
    cell = f"<w:tc><w:p>{PAGE_BREAK}{make_run('three')}</w:p></w:tc>"
    body = f"<w:p>{make_run('one ')}{PAGE_BREAK}{make_run('two')}</w:p><w:tr>{cell * 2}</w:tr>"

    (document,) = read_content(make_docx(body, page_count), "a.docx")

    assert document.text == "one two\n\nthree\n\nthree"
    assert [locate_offset(document, offset).page for offset in (0, 4, 16)] == expected_pages


def test_html_gives_the_visible_main_content(read_content):
    html = """<title>News</title><style>p {}</style><header>Site</header><main><nav>Home</nav>
        <h1>R&amp;D<a class="headerlink" href="#r">¶</a></h1><p>Nor<b>vex</b>
        owns<sup><a href="#note">[1]</a></sup> <span style="display: none">ad</span>Talmo<br>today
        <p>&nbsp;<ul><li>one<li>two</ul><pre>a\n  b</pre><script>c</script></main>"""

    (document,) = read_content(html, "a.html")

    assert document.text == "R&D\n\nNorvex owns Talmo\ntoday\n\none\n\ntwo\n\na\n  b"


def test_html_may_declare_a_legacy_encoding_and_nest_deeply(read_content):
    html = '<meta charset="windows-1251">' + "<span>" * 3000 + "Норвекс"

    assert read_content(html.encode("cp1251"), "a.htm")[0].text == "Норвекс"


def test_markdown_loses_its_markup_and_front_matter(read_content):
    markdown = (
        "---\r\ntitle: News\r\n---\r\n# Deals\r\n\r\n**Norvex** owns\r\n[Talmo](talmo.md).\r\n\r\n"
        "| a | b |\r\n|---|---|\r\n"
    )

    assert read_content(markdown, "a.md")[0].text == "Deals\n\nNorvex owns Talmo.\n\na\n\nb"


def test_a_workbook_is_read_as_tables_are(read_content, notes):
    rows = [["Export"], [], ["id", "Text", "day"], [7, "One.", date(2026, 1, 2)], [], [8, "One."]]
    sheets = {"News": rows, "Totals": [["a", "b"], [1, 2]], "Old": [["text"], ["Two."]]}

    first, second = read_content(make_xlsx(sheets, ["Old"]), "a.xlsx")

    assert (first.id, first.text, first.meta["day"]) == ("7", "One.", "2026-01-02")
    assert [(d.meta["source_sheet"], d.meta["source_row"]) for d in (first, second)] == [
        ("News", 4),
        ("News", 6),
    ]
    assert "hidden sheet" in notes.summary() and "sheet with no text column" in notes.summary()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.docx", b"\xd0\xcf\x11\xe0", "save it as .docx"),
        ("a.docx", make_zip({"a.txt": "One."}), "not a .docx file"),
        ("a.xlsx", b"text\nOne.", "cannot be read as a workbook"),
        ("a.doc", b"\xd0\xcf\x11\xe0", "Save it as .docx"),
        ("a.html", b"<script>render()</script>", "has no text"),
        ("a.zip", b"PK\x03\x04", "not a readable zip archive"),
        ("a.zip", make_zip({"../a.txt": "One."}), "leaves the archive"),
        ("a.txt", "café".encode("cp1252"), "--encoding cp1252"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_names_its_cause(read_content, name, content, cause):
    with pytest.raises(ArcloopError, match=cause):
        read_content(content, name)


def test_an_archive_is_read_as_a_directory(read_content, notes, tmp_path):
    files = {"news\\a.md": "One.", "news/a.txt": "Two.", "news/empty.html": "<img>"}

    documents = read_content(make_zip(files), "a.zip")

    assert [(document.text, locate_offset(document, 0).source) for document in documents] == [
        ("One.", f"{tmp_path}/a.zip/news/a.md"),
        ("Two.", f"{tmp_path}/a.zip/news/a.txt"),
    ]
    assert "a.zip/news/empty.html" in notes.summary()


def test_archives_past_the_limits_are_refused(read_content, monkeypatch):
    monkeypatch.setattr(archives, "MAX_ARCHIVE_BYTES", 10**6)
    monkeypatch.setattr(archives, "MAX_OFFICE_XML_BYTES", 10**6)
    content = make_zip({"a.txt": "a" * 2 * 10**6})

    for name in "a.zip", "a.docx", "a.xlsx":
        with pytest.raises(ArcloopError, match=r"unpacks to 2 MB.*the maximum is 1 MB"):
            read_content(content, name)


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_unicode_files_are_read_beside_legacy_ones(read_content, encoding):
    content = "text\r\nMüller’s café\r\n".encode(encoding)

    assert read_content(content, "a.csv", encoding="cp1252")[0].text == "Müller’s café"
    if encoding != "cp1252":
        assert read_content(content, "a.txt")[1].text == "Müller’s café"


def test_a_wrong_or_unknown_encoding_is_refused(read_content):
    with pytest.raises(ArcloopError, match="not shift_jis text"):
        read_content(b"caf\xe9", "a.txt", encoding="shift_jis")
    with pytest.raises(ArcloopError, match="'ansii' is not a text encoding"):
        read_content(b"cafe", "a.txt", encoding="ansii")


@pytest.mark.parametrize("format", ["jsonl", "parquet", "label-studio"])
def test_the_source_survives_each_output_format(read_content, tmp_path, format):
    body = f"<w:p>{make_run('one ')}{PAGE_BREAK}{make_run('two')}</w:p>"
    write(read_content(make_docx(body, 2), "a.docx"), tmp_path / "output", format)

    (document,) = read(tmp_path / "output", format)

    assert locate_offset(document, 5) == (str(tmp_path / "a.docx"), 2, 5)
