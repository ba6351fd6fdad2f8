"""Word documents, decks and OpenDocument files, made from the markup that a test is about."""

import io
import zipfile

import pptx
from lxml import etree

from tillerman.documents.readers.any_file import Options, read

_OFFICE = "http://schemas.openxmlformats.org"
_LINKS = f"{_OFFICE}/officeDocument/2006/relationships"
_WORD_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml"
_PREFIXES = {
    "w": f"{_OFFICE}/wordprocessingml/2006/main",
    "a": f"{_OFFICE}/drawingml/2006/main",
    "p": f"{_OFFICE}/presentationml/2006/main",
    "wp": f"{_OFFICE}/drawingml/2006/wordprocessingDrawing",
    "m": f"{_OFFICE}/officeDocument/2006/math",
    "mc": f"{_OFFICE}/markup-compatibility/2006",
    "r": _LINKS,
    "v": "urn:schemas-microsoft-com:vml",
    "w14": "http://schemas.microsoft.com/office/word/2010/wordml",
    "wps": "http://schemas.microsoft.com/office/word/2010/wordprocessingShape",
}
NAMESPACES = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in _PREFIXES.items())
_OPEN_PREFIXES = {each: each for each in ("office", "text", "style", "table", "presentation")}
_OPEN_PREFIXES |= {"draw": "drawing", "fo": "xsl-fo-compatible", "svg": "svg-compatible"}


def reading(data, name="a", **options):
    return read(data, name, Options(**options))


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(content, properties=""):
    """`content` is markup, or else the text of one plain run."""
    if not content.startswith("<"):
        content = run(content)
    return f"<w:p><w:pPr>{properties}</w:pPr>{content}</w:p>"


def cell(content, properties=""):
    if not content.startswith("<"):
        content = paragraph(content)
    return f"<w:tc><w:tcPr>{properties}</w:tcPr>{content}</w:tc>"


def row(*cells, properties=""):
    return f"<w:tr><w:trPr>{properties}</w:trPr>{''.join(cells)}</w:tr>"


def table(*rows, properties=""):
    return f"<w:tbl><w:tblPr>{properties}</w:tblPr>{''.join(rows)}</w:tbl>"


def style(id, content, kind="paragraph"):
    return f'<w:style w:type="{kind}" w:styleId="{id}"><w:name w:val="{id}"/>{content}</w:style>'


def document(body, *, before="", inserted=None, **parts):
    """A DOCX file. `parts` are such as `styles`, and `inserted` is (name, type, content)."""
    main = f"<w:document {NAMESPACES}>{before}<w:body>{body}</w:body></w:document>"
    members = {"word/document.xml": main}
    types = {"word/document.xml": f"{_WORD_TYPE}.document.main+xml"}
    links = {}
    for kind, content in parts.items():
        tag = {"header": "hdr", "footer": "ftr"}.get(kind, kind)
        members[f"word/{kind}.xml"] = f"<w:{tag} {NAMESPACES}>{content}</w:{tag}>"
        types[f"word/{kind}.xml"] = f"{_WORD_TYPE}.{kind}+xml"
        links[kind] = f"{kind}.xml"
    if inserted:
        name, types[f"word/{inserted[0]}"], members[f"word/{inserted[0]}"] = inserted
        links["aFChunk"] = name
    overrides = (f'<Override PartName="/{name}" ContentType="{types[name]}"/>' for name in types)
    members["[Content_Types].xml"] = (
        f'<Types xmlns="{_OFFICE}/package/2006/content-types"><Default Extension="rels" '
        'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f"{''.join(overrides)}</Types>"
    )
    members["_rels/.rels"] = _links({"officeDocument": "word/document.xml"})
    members["word/_rels/document.xml.rels"] = _links(links)
    return zipped(members)


def _links(targets):
    links = (
        f'<Relationship Id="{kind}" Type="{_LINKS}/{kind}" Target="{target}"/>'
        for kind, target in targets.items()
    )
    return (
        f'<Relationships xmlns="{_OFFICE}/package/2006/relationships">{"".join(links)}'
        "</Relationships>"
    )


def solid(colour):
    kind = "srgbClr" if colour.upper() == colour else "schemeClr"
    return f'<a:solidFill><a:{kind} val="{colour}"/></a:solidFill>'


def shape(text="", paint="", *, fill="", at=(0, 0, 1000, 1000), settings="", hidden=0):
    """A shape of a slide. `at` is its place and size, in thousands of the file's units."""
    x, y, width, height = (each * 1000 for each in at)
    return (
        f'<p:sp><p:nvSpPr><p:cNvPr id="9" name="s" hidden="{hidden}"/><p:cNvSpPr/><p:nvPr/>'
        f'</p:nvSpPr><p:spPr><a:xfrm><a:off x="{x}" y="{y}"/><a:ext cx="{width}" cy="{height}"/>'
        f'</a:xfrm><a:prstGeom prst="rect"/>{fill}</p:spPr><p:txBody><a:bodyPr/><a:p><a:r>'
        f"<a:rPr {settings}>{paint}</a:rPr><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>"
    )


def add_shapes(slide, markup):
    slide.shapes._spTree.extend(etree.fromstring(f"<all {NAMESPACES}>{markup}</all>"))


def deck(*slides):
    """A presentation with a blank slide for each markup."""
    made = pptx.Presentation()
    for markup in slides:
        add_shapes(made.slides.add_slide(made.slide_layouts[6]), markup)
    return made


def saved(made):
    made.save(file := io.BytesIO())
    return file.getvalue()


def open_document(kind, body, styles="", shared=""):
    """An ODT file if `kind` is "text", or an ODP file if it is "presentation"."""
    names = " ".join(
        f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for prefix, name in _OPEN_PREFIXES.items()
    )
    names += ' xmlns:dc="http://purl.org/dc/elements/1.1/"'
    content = (
        f"<office:document-content {names}><office:automatic-styles>{styles}"
        f"</office:automatic-styles><office:body><office:{kind}>{body}</office:{kind}>"
        "</office:body></office:document-content>"
    )
    return zipped(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "content.xml": content,
            "styles.xml": f"<office:document-styles {names}>{shared}</office:document-styles>",
        }
    )
