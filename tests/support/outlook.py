"""Outlook's .msg files, made as [MS-OXMSG] and [MS-CFB] describe them."""

import struct

END = 0xFFFFFFFE
FREE = 0xFFFFFFFF
TOP, EMBEDDED, OTHER = 32, 24, 8
"""The bytes before the properties of each kind of item."""


def item(properties, header=OTHER, recipients=(), attachments=()):
    """A storage, as a dictionary of streams and storages. Properties are by their 32-bit tags."""
    storage = {}
    table = bytes(header)
    for tag, value in properties.items():
        if isinstance(value, str):
            value = value.encode("utf-16-le")
        if not isinstance(value, int):
            storage[f"__substg1.0_{tag:08X}"] = value
            value = len(value)
        table += struct.pack("<IIQ", tag, 6, value)
    for kind, inner in {"recip": recipients, "attach": attachments}.items():
        storage |= {f"__{kind}_version1.0_#{at:08X}": each for at, each in enumerate(inner)}
    return storage | {"__properties_version1.0": table}


class _Sectors:
    def __init__(self, size):
        self.size = size
        self.data = b""
        self.chains = []

    def add(self, data):
        """Returns the first sector."""
        if not data:
            return END
        first = len(self.chains)
        count = -(-len(data) // self.size)
        self.chains += [*range(first + 1, first + count), END]
        self.data += data.ljust(count * self.size, b"\0")
        return first


def msg(properties, recipients=(), attachments=()):
    large = _Sectors(512)
    small = _Sectors(64)
    entries = []

    def enter(name, content):
        entry = {"name": name, "kind": 1, "next": FREE, "child": FREE, "start": 0, "size": 0}
        entries.append(entry)
        if isinstance(content, bytes):
            sectors = small if len(content) < 4096 else large
            entry.update(kind=2, start=sectors.add(content), size=len(content))
            return entry
        last = None
        for inner in sorted(content, key=lambda each: (len(each), each.upper())):
            (last or entry)["next" if last else "child"] = len(entries)
            last = enter(inner, content[inner])
        return entry

    root = enter("Root Entry", item(properties, TOP, recipients, attachments))
    root.update(kind=5, start=large.add(small.data), size=len(small.data))
    small_table = _table(small.chains)
    small_start = large.add(small_table)
    directory = large.add(b"".join(map(_entry, entries)))
    count = len(large.chains) // 127 + 1
    places = list(range(len(large.chains), len(large.chains) + count))
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack("<16x5H6x", 0x3E, 3, 0xFFFE, 9, 6)
    numbers = (0, count, directory, 0, 4096, small_start, len(small_table) // 512, END, 0, *places)
    header += struct.pack(f"<{len(numbers)}I", *numbers)
    return header.ljust(512, b"\xff") + large.data + _table(large.chains + [0xFFFFFFFD] * count)


def _table(chains):
    return struct.pack(f"<{len(chains)}I", *chains) + b"\xff" * (-4 * len(chains) % 512)


def _entry(entry):
    name = f"{entry['name']}\0".encode("utf-16-le")
    links = (FREE, entry["next"], entry["child"])
    place = (entry["start"], entry["size"])
    return struct.pack("<64sHBB3I36xIQ", name, len(name), entry["kind"], 1, *links, *place)
