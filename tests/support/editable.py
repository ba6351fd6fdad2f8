"""Small documents and decks to edit, and views of them that share no code with the editors."""

import io
import re
import zipfile
from functools import cache
from xml.sax.saxutils import escape

from lxml import etree

OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006"
TYPES = "application/vnd.openxmlformats-officedocument"
NAMESPACES = {
    "w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "r": f"{OFFICE}/relationships",
    "m": f"{OFFICE}/math",
    "mc": "http://schemas.openxmlformats.org/markup-compatibility/2006",
    "wp": "http://schemas.openxmlformats.org/drawingml/2006/wordprocessingDrawing",
    "wps": "http://schemas.microsoft.com/office/word/2010/wordprocessingShape",
    "w14": "http://schemas.microsoft.com/office/word/2010/wordml",
    "a": "http://schemas.openxmlformats.org/drawingml/2006/main",
    "p": "http://schemas.openxmlformats.org/presentationml/2006/main",
    "v": "urn:schemas-microsoft-com:vml",
}
DECLARED = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in NAMESPACES.items())
W = f"{{{NAMESPACES['w']}}}"
SECTION = '<w:sectPr><w:pgSz w:w="11906" w:h="16838"/></w:sectPr>'
SHAPE = '<w:r><w:pict><v:rect style="width:20pt;height:20pt" fillcolor="red"/></w:pict></w:r>'
_STYLES = "".join(
    f'<w:style w:type="paragraph" w:styleId="{id}"><w:name w:val="{name}"/>{more}</w:style>'
    for id, name, more in [
        ("Normal", "Normal", ""),
        ("Body", "Body Text", ""),
        ("H1", "heading 1", '<w:next w:val="Body"/><w:rPr><w:b/><w:sz w:val="32"/></w:rPr>'),
        ("H2", "heading 2", '<w:next w:val="Body"/><w:rPr><w:b/><w:sz w:val="26"/></w:rPr>'),
    ]
)
_NUMBERING = """
<w:abstractNum w:abstractNumId="1">
<w:lvl w:ilvl="0"><w:start w:val="1"/><w:numFmt w:val="decimal"/><w:lvlText w:val="%1."/></w:lvl>
<w:lvl w:ilvl="1"><w:start w:val="1"/><w:numFmt w:val="lowerLetter"/><w:lvlText w:val="(%2)"/>
<w:pPr><w:ind w:left="720"/></w:pPr></w:lvl></w:abstractNum>
<w:abstractNum w:abstractNumId="2">
<w:lvl w:ilvl="0"><w:numFmt w:val="bullet"/><w:lvlText w:val="•"/></w:lvl></w:abstractNum>
<w:num w:numId="1"><w:abstractNumId w:val="1"/></w:num>
<w:num w:numId="2"><w:abstractNumId w:val="2"/></w:num>"""


def zipped(parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _links(targets):
    links = "".join(
        f'<Relationship Id="{id}" Type="{OFFICE}/relationships/{kind}" Target="{target}"'
        + (' TargetMode="External"/>' if kind == "hyperlink" else "/>")
        for id, (kind, target) in targets.items()
    )
    namespace = "http://schemas.openxmlformats.org/package/2006/relationships"
    return f'<Relationships xmlns="{namespace}">{links}</Relationships>'


def document(*blocks, settings="", **others):
    """A DOCX. `others` are parts such as `header1` or `footnotes`, each as its inner XML."""
    inner = {"styles": _STYLES, "numbering": _NUMBERING, "settings": settings, **others}
    pages = {"1": "default", "2": "first"}
    margins = "".join(
        f'<w:{name[:-1]}Reference w:type="{pages[name[-1]]}" r:id="{name}"/>'
        for name in others
        if name.startswith(("header", "footer"))
    )
    body = "".join(blocks) + SECTION.replace("<w:pgSz", f"{margins}<w:pgSz")
    kinds = {name: name.rstrip("12") for name in inner}
    overrides = "".join(
        f'<Override PartName="/word/{name}.xml" ContentType="{TYPES}.wordprocessingml.{kind}+xml"/>'
        for name, kind in {"document": "document.main", **kinds}.items()
    )
    targets = {name: (kind, f"{name}.xml") for name, kind in kinds.items()}
    parts = {
        "[Content_Types].xml": (
            '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">'
            '<Default Extension="rels" '
            'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
            f"{overrides}</Types>"
        ),
        "_rels/.rels": _links({"main": ("officeDocument", "word/document.xml")}),
        "word/document.xml": f"<w:document {DECLARED}><w:body>{body}</w:body></w:document>",
        "word/_rels/document.xml.rels": _links(
            targets | {"site": ("hyperlink", "https://example.org/")}
        ),
    }
    for name, content in inner.items():
        root = {"header": "hdr", "footer": "ftr"}.get(kinds[name], name)
        parts[f"word/{name}.xml"] = f"<w:{root} {DECLARED}>{content}</w:{root}>"
    return zipped(parts)


def run(text, format=""):
    content = f'<w:t xml:space="preserve">{escape(text)}</w:t>'
    for character, tag in {"\t": "tab", "\n": "br"}.items():
        content = content.replace(character, f'</w:t><w:{tag}/><w:t xml:space="preserve">')
    return f"<w:r><w:rPr>{format}</w:rPr>{content}</w:r>"


def bold(text):
    return run(text, "<w:b/>")


def _runs(contents):
    return "".join(each if each.startswith("<") else run(each) for each in contents)


def p(*contents, style="", item=None, more=""):
    """A paragraph of texts and XML. `item` is a list and a level."""
    properties = f'<w:pStyle w:val="{style}"/>' if style else ""
    if item:
        properties += f'<w:numPr><w:ilvl w:val="{item[1]}"/><w:numId w:val="{item[0]}"/></w:numPr>'
    return f"<w:p><w:pPr>{properties}{more}</w:pPr>{_runs(contents)}</w:p>"


def revised(kind, id, *contents):
    runs = _runs(contents)
    if kind == "del":
        runs = re.sub(r"w:t\b", "w:delText", runs)
    return f'<w:{kind} w:id="{id}" w:author="Ann">{runs}</w:{kind}>'


def link(text):
    underlined = run(text, '<w:u w:val="single"/>')
    return f'<w:hyperlink r:id="site">{underlined}</w:hyperlink>'


def field(code, result, data=""):
    marks = [f'<w:r><w:fldChar w:fldCharType="{x}"/></w:r>' for x in ("separate", "end")]
    start = f'<w:r><w:fldChar w:fldCharType="begin">{data}</w:fldChar></w:r>'
    shown = marks[0] + run(result) if result else ""
    return f"{start}<w:r><w:instrText>{code}</w:instrText></w:r>{shown}{marks[1]}"


def bookmarked(id, *contents):
    start = f'<w:bookmarkStart w:id="{id}" w:name="mark{id}"/>'
    return f'{start}{_runs(contents)}<w:bookmarkEnd w:id="{id}"/>'


def noted(id):
    raised = '<w:rPr><w:vertAlign w:val="superscript"/></w:rPr>'
    return f'<w:r>{raised}<w:footnoteReference w:id="{id}"/></w:r>'


def footnote(id, text):
    return f'<w:footnote w:id="{id}">{p("<w:r><w:footnoteRef/></w:r>", text)}</w:footnote>'


def control(properties, *contents):
    inner = f"<w:sdtPr>{properties}</w:sdtPr><w:sdtContent>{_runs(contents)}</w:sdtContent>"
    return f"<w:sdt>{inner}</w:sdt>"


def table(*rows):
    """A table of cells that are texts or their inner XML."""
    grid = '<w:gridCol w:w="2000"/>' * max(map(len, rows))
    cells = [[each if each.startswith("<") else p(each) for each in row] for row in rows]
    inner = "".join(f"<w:tr><w:tc>{'</w:tc><w:tc>'.join(row)}</w:tc></w:tr>" for row in cells)
    return f"<w:tbl><w:tblPr/><w:tblGrid>{grid}</w:tblGrid>{inner}</w:tbl>"


def text_box(*paragraphs):
    content = f"<w:txbxContent>{''.join(paragraphs)}</w:txbxContent>"
    return (
        '<w:r><mc:AlternateContent><mc:Choice Requires="wps"><w:drawing><wp:inline>'
        '<wp:extent cx="2000000" cy="900000"/><wp:docPr id="1" name="Box"/><a:graphic>'
        f'<a:graphicData uri="{NAMESPACES["wps"]}"><wps:wsp><wps:cNvSpPr txBox="1"/><wps:spPr>'
        '<a:xfrm><a:off x="0" y="0"/><a:ext cx="2000000" cy="900000"/></a:xfrm>'
        f'<a:prstGeom prst="rect"/></wps:spPr><wps:txbx>{content}</wps:txbx><wps:bodyPr/>'
        "</wps:wsp></a:graphicData></a:graphic></wp:inline></w:drawing></mc:Choice><mc:Fallback>"
        f"<w:pict><v:shape><v:textbox>{content}</v:textbox></v:shape></w:pict>"
        "</mc:Fallback></mc:AlternateContent></w:r>"
    )


@cache
def lease():
    """A contract with something of everything."""
    commented = (
        '<w:commentRangeStart w:id="7"/>',
        "quiet hours",
        '<w:commentRangeEnd w:id="7"/><w:r><w:commentReference w:id="7"/></w:r>',
    )
    return document(
        p("Lease of the Mill House", style="H1"),
        p("Made between ", bold("Ann Lee"), " and ", control("", "Bob Roy"), ".", style="Body"),
        p("Duties", style="H2"),
        p("Rent is due within ", bold("thirty"), " days.", noted(1), " Keep proof.", item=(1, 0)),
        p("The Tenant’s guests may ", revised("ins", 1, "not stay long "), "here.", item=(1, 0)),
        p("no ", revised("del", 2, "dogs "), "cats ", bookmarked(3, "or ferrets"), item=(1, 1)),
        p("observe ", *commented, " at night", item=(1, 1)),
        p("See ", link("our house rules"), " and clause ", field("REF mark3", "2(a)"), " too."),
        p("This part ends now.", more=SECTION),
        table(["Item", "Amount"], ["Deposit paid", p("1,500.00 pounds") + p("by transfer")]),
        p("Mill Lane 4\nOld Town\tNorth", text_box(p("Sign both copies"), p("in blue ink"))),
        p(revised("ins", 4, "Added by Ann alone"), more=f"<w:rPr>{revised('ins', 5)}</w:rPr>"),
        p("A red square ", SHAPE, " marks the spot"),
        p("Printed ", f'<w:fldSimple w:instr="DATE">{run("last May")}</w:fldSimple>', " again"),
        p("Signed at home."),
        header1=p("Draft for review"),
        footer1=p("Page ", field("PAGE", "1"), " of this lease"),
        footnotes=footnote(1, "Working days only count."),
        comments=f'<w:comment w:id="7" w:author="Ann">{p("Which?")}</w:comment>',
    )


@cache
def deck():
    """Two slides, with bullets, a group, a table and notes."""
    import pptx

    presentation = pptx.Presentation()
    slide = presentation.slides.add_slide(presentation.slide_layouts[1])
    slide.shapes.title.text = "Plan for spring"
    frame = slide.placeholders[1].text_frame
    for text in ("Sales rose by ", "twelve", " percent in all"):
        frame.paragraphs[0].add_run().text = text
    frame.paragraphs[0].runs[1].font.bold = True
    for text, level in (("Mostly up north", 1), ("Costs stayed flat", 0)):
        frame.add_paragraph().text = text
        frame.paragraphs[-1].level = level
    slide.notes_slide.notes_text_frame.text = "Thank the team\nMention the weather"
    slide = presentation.slides.add_slide(presentation.slide_layouts[5])
    slide.shapes.title.text = "Plan for summer"
    grid = slide.shapes.add_table(2, 2, 900_000, 1_800_000, 6_000_000, 800_000).table
    for cell, text in zip(grid.iter_cells(), ("Region", "Target", "East coast", ""), strict=True):
        cell.text = text
    box = slide.shapes.add_group_shape().shapes.add_textbox(900_000, 4_500_000, 4_000_000, 500_000)
    for text in ("Read ", "the full report", " today"):
        box.text_frame.paragraphs[0].add_run().text = text
    box.text_frame.paragraphs[0].runs[1].hyperlink.address = "https://example.org/"
    file = io.BytesIO()
    presentation.save(file)
    return file.getvalue()


def _name(element):
    return etree.QName(element).localname


def _own(paragraph, *tags):
    """The elements of a paragraph, less those of the text boxes in it."""
    found = paragraph.iter(*(f"{{*}}{tag}" for tag in tags))
    return [each for each in found if next(each.iterancestors("{*}p")) is paragraph]


def redline(data, part="word/document.xml"):
    """Each paragraph as `style: text`, with *bold*, [-deleted-], {+inserted+} and ¶ for its end."""
    root = etree.fromstring(unzipped(data)[part])
    return [_kind(each) + _marked(each) + _end(each) for each in root.iter("{*}p")]


def _kind(paragraph):
    values = paragraph.xpath(
        "w:pPr/w:pStyle/@w:val | w:pPr/w:numPr/*/@w:val | a:pPr/@lvl", namespaces=NAMESPACES
    )
    return f"{'.'.join(reversed(values))}: " if values else ""


_SIGNS = {"ins": "{+%s+}", "del": "[-%s-]", "hyperlink": "<%s>", "sdt": "(%s)"}
_CHARACTERS = {"tab": "\t", "br": "\n", "footnoteReference": "^", "pict": "■"}
_CHARACTERS |= {"commentRangeStart": "«", "commentRangeEnd": "»"}


def _marked(element):
    name = _name(element)
    if name in ("t", "delText"):
        return element.text or ""
    if name in _CHARACTERS or name in ("pPr", "AlternateContent"):
        return _CHARACTERS.get(name, "")
    text = "".join(map(_marked, element)).replace("**", "")
    if name == "r" and element.xpath("w:rPr/w:b | a:rPr[@b=1]", namespaces=NAMESPACES):
        return f"*{text}*"
    if name == "r" and element.find("{*}rPr/{*}hlinkClick") is not None:
        return f"<{text}>"
    sign = _SIGNS.get(name, "%s")
    if element.get(f"{W}author", "Tillerman") != "Tillerman":
        sign = sign.replace("%s", "Ann:%s")
    return sign % text


def _end(paragraph):
    marks = paragraph.xpath("w:pPr/w:rPr/w:ins | w:pPr/w:rPr/w:del", namespaces=NAMESPACES)
    return "".join(_SIGNS[_name(each)] % "¶" for each in marks)


def text_parts(data):
    pattern = r"word/(document|header|footer|footnotes|endnotes)\d*.xml|ppt/(s|notesS)lides/\w+.xml"
    parts = unzipped(data)
    return {x: etree.fromstring(parts[x]) for x in sorted(parts) if re.fullmatch(pattern, x)}


def paragraphs(root, rejects_ours=False):
    """Each paragraph with its text once all changes are accepted, or all but ours."""

    def is_gone(marks):
        for mark in marks:
            is_rejected = rejects_ours and mark.get(f"{W}author") == "Tillerman"
            if _name(mark) in (("ins",) if is_rejected else ("del", "moveFrom")):
                return True
        return False

    found = []
    carried = {}
    for paragraph in root.iter("{*}p"):
        rows = paragraph.xpath("ancestor::w:tr/w:trPr/*", namespaces=NAMESPACES)
        if is_gone([*rows, *paragraph.iterancestors()]):
            continue
        text = carried.pop(paragraph, "")
        for each in _own(paragraph, "t", "delText", "tab", "ptab", "br", "noBreakHyphen"):
            is_text = _name(each.getparent()) in ("r", "fld", "p") and not each.get(f"{W}type")
            if is_text and not is_gone(each.iterancestors()):
                signs = {"tab": "\t", "ptab": "\t", "br": "\v", "noBreakHyphen": "\u2011"}
                text += signs.get(_name(each), each.text or "")
        following = next(paragraph.itersiblings("{*}p", "{*}tbl", "{*}sdt"), None)
        if not is_gone(paragraph.iterfind("{*}pPr/{*}rPr/*")):
            found.append((paragraph, text))
        elif following is not None and _name(following) == "p":
            carried[following] = text
        elif text:
            found.append((paragraph, text))
    return found


def format_before_our_changes(paragraph):
    """A paragraph's own format once our tracked changes are rejected."""
    ours = paragraph.xpath("w:pPr/w:pPrChange[@w:author='Tillerman']/w:pPr", namespaces=NAMESPACES)
    properties = ours or paragraph.findall("{*}pPr")
    kept = (x for each in properties for x in each if _name(x) not in ("rPr", "pPrChange"))
    shown = [etree.tostring(each, method="c14n") for each in kept if _name(each) != "sectPr"]
    return shown, paragraph.find("{*}pPr/{*}sectPr") is not None


_BROKEN = {
    "a cell without a last paragraph": "//w:tc[not(w:p | w:sdt)] | //a:txBody[not(a:p)]",
    "a shape without a paragraph": "//p:txBody[not(a:p)] | //w:txbxContent[not(*)]",
    "late properties": "//w:pPr[preceding-sibling::*] | //w:r/w:rPr[preceding-sibling::*]"
    " | //a:p/a:pPr[preceding-sibling::*] | //a:endParaRPr[following-sibling::*]",
    "properties out of order": "//w:pPrChange[following-sibling::*] | //w:rPr[preceding-sibling::"
    "w:sectPr] | //w:rPr/w:ins[preceding-sibling::*] | //w:rPrChange[following-sibling::*]",
    "deleted text that is not marked so": "//w:del/w:r/w:t | //w:delText[not(ancestor::w:del)]",
    "an insertion in a revision": "//w:ins/w:ins | //w:del/w:ins | //w:del/w:del",
    "a run outside a paragraph": "//w:r[not(ancestor::w:p)] | //w:r/w:r",
}


def faults(data):
    """What Office would stumble over in a file's text parts."""
    found = []
    ids = []
    for root in text_parts(data).values():
        found += [x for x, path in _BROKEN.items() if root.xpath(path, namespaces=NAMESPACES)]
        ids += root.xpath("//*[@w:author]/@w:id", namespaces=NAMESPACES)
        for path in ("w:fldChar[@w:fldCharType='%s']", "w:bookmark%s", "w:commentRange%s"):
            edges = ("begin", "end") if "fldChar" in path else ("Start", "End")
            counts = {len(root.xpath(f"//{path % x}", namespaces=NAMESPACES)) for x in edges}
            if len(counts) > 1:
                found.append(f"half of {path}")
    if len(set(ids)) < len(ids):
        found.append("an id that is used twice")
    return found
