"""An incremental update of a PDF: the file keeps its bytes, and the changed objects follow them.

pypdf's own leaves the title and author behind, and refuses a file with restrictions on it, as many
official forms are.
"""

import io
import re
from typing import Any

from pypdf import PdfReader
from pypdf.generic import (
    ArrayObject,
    BooleanObject,
    DictionaryObject,
    FloatObject,
    IndirectObject,
    NameObject,
    NumberObject,
    PdfObject,
    StreamObject,
)

from tillerman.core.errors import ConfigError

DAMAGED = "The PDF is damaged, so it cannot be filled in safely."
_START_OF_TABLE = re.compile(rb"startxref\s+(\d+)")
_KEPT = ("/Root", "/Info", "/ID", "/Encrypt")


def as_pdf(value: Any) -> Any:
    """Convert to pypdf's objects. A plain string is a name, such as "/Off"."""
    if isinstance(value, PdfObject):
        return value
    if isinstance(value, dict):
        return DictionaryObject({NameObject(key): as_pdf(each) for key, each in value.items()})
    if isinstance(value, list):
        return ArrayObject(map(as_pdf, value))
    kinds = {str: NameObject, bool: BooleanObject, int: NumberObject, float: FloatObject}
    return kinds[type(value)](value)


class Update:
    def __init__(self, data: bytes) -> None:
        self.document = PdfReader(io.BytesIO(data))
        self._data = data
        self._objects: dict[tuple[int, int], Any] = {}
        """Those to write, by their number and generation."""
        self._copies: dict[int, IndirectObject] = {}
        numbers = [number for table in self.document.xref.values() for number in table]
        last = max([*numbers, *self.document.xref_objStm])
        self._size = max(int(self.document.trailer.get("/Size", 0)), last + 1)

    def change(self, node: Any, entries: dict[str, Any]) -> None:
        """Set entries of a dictionary, and remove those that are given as None."""
        holder = node
        if not getattr(node, "indirect_reference", None):
            holder = self.document.root_object
            if holder.get("/AcroForm") is not node:
                raise ConfigError(DAMAGED)
        for key, value in entries.items():
            if value is None:
                node.pop(key, None)
            else:
                node[NameObject(key)] = as_pdf(value)
        reference = holder.indirect_reference
        self._objects[reference.idnum, reference.generation] = holder

    def add_stream(self, entries: dict[str, Any], content: bytes) -> IndirectObject:
        stream = StreamObject()
        stream.update(as_pdf(entries))
        stream.set_data(content)
        return self._add(stream.flate_encode())

    def copy(self, value: Any) -> Any:
        """Bring in a value from the one other document, with all that it refers to."""
        if isinstance(value, IndirectObject):
            if value.idnum not in self._copies:
                self._copies[value.idnum] = self._copy_object(value.get_object())
            return self._copies[value.idnum]
        if isinstance(value, dict):
            return as_pdf({key: self.copy(each) for key, each in value.items()})
        if isinstance(value, list):
            return as_pdf([self.copy(each) for each in value])
        return value

    def written(self) -> bytes:
        starts = _START_OF_TABLE.findall(self._data[self._data.rfind(b"startxref") :])
        if not starts:
            raise ConfigError(DAMAGED)
        previous = int(starts[0])
        file = io.BytesIO()
        file.write(self._data + b"\n")
        places = {}
        encryption = self.document._encryption
        for key, value in sorted(self._objects.items()):
            places[key] = file.tell()
            _write_object(
                file, key, encryption.encrypt_object(value, *key) if encryption else value
            )
        old = self.document.trailer
        trailer = {key: old.raw_get(key) for key in _KEPT if key in old}
        trailer |= {"/Size": self._size, "/Prev": previous}
        start = file.tell()
        if self._data[previous : previous + 20].lstrip().startswith(b"xref"):
            _write_table(file, places, trailer)
        else:
            _write_table_as_stream(file, places, trailer)
        file.write(b"startxref\n%d\n%%%%EOF\n" % start)
        return file.getvalue()

    def _copy_object(self, value: Any) -> IndirectObject:
        if not isinstance(value, StreamObject):
            return self._add(self.copy(value))
        entries = {k: v for k, v in value.items() if k not in ("/Filter", "/DecodeParms")}
        return self.add_stream(self.copy(entries), value.get_data())

    def _add(self, value: Any) -> IndirectObject:
        number = self._size
        self._size += 1
        self._objects[number, 0] = value
        return IndirectObject(number, 0, self.document)


def _write_object(file: io.BytesIO, key: tuple[int, int], value: Any) -> None:
    file.write(b"%d %d obj\n" % key)
    value.write_to_stream(file)
    file.write(b"\nendobj\n")


def _write_table(
    file: io.BytesIO, places: dict[tuple[int, int], int], trailer: dict[str, Any]
) -> None:
    file.write(b"xref\n0 1\n0000000000 65535 f \n")
    for (number, generation), place in places.items():
        file.write(b"%d 1\n%010d %05d n \n" % (number, place, generation))
    file.write(b"trailer\n")
    as_pdf(trailer).write_to_stream(file)
    file.write(b"\n")


def _write_table_as_stream(
    file: io.BytesIO, places: dict[tuple[int, int], int], trailer: dict[str, Any]
) -> None:
    """A file whose table of objects is a stream must go on in that form."""
    own = (trailer["/Size"], 0)
    index = []
    rows = b""
    for (number, generation), place in (places | {own: file.tell()}).items():
        index += [number, 1]
        rows += b"\1" + place.to_bytes(4) + generation.to_bytes(2)
    table = StreamObject()
    table.update(as_pdf(trailer))
    table.update(as_pdf({"/Type": "/XRef", "/Size": own[0] + 1, "/W": [1, 4, 2], "/Index": index}))
    table.set_data(rows)
    _write_object(file, own, table)
