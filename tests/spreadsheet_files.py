"""Small workbooks in each format, written without handful's own code."""

import csv
import json
import struct
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

import openpyxl
import xlwt


def write_records(name, rows):
    with Path(name).open("w", newline="", encoding="utf-8") as stream:
        if name.endswith(".jsonl"):
            stream.writelines(json.dumps(row) + "\n" for row in rows)
        else:
            writer = csv.DictWriter(stream, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)


def write_zip(path, parts):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


def write_xlsx(path, change=lambda sheet: None, **sheets):
    """`change` is called with the first sheet before the workbook is saved."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    change(book.worksheets[0])
    book.save(path)
    return path


def write_xls(path, change=lambda sheet: None, **sheets):
    book = xlwt.Workbook()
    for title, rows in sheets.items():
        sheet = book.add_sheet(title, cell_overwrite_ok=True)
        for r, row in enumerate(rows):
            for c, value in enumerate(row):
                sheet.write(r, c, value)
    change(book.get_sheet(0))
    book.save(str(path))
    return path


def write_ods(path, **sheets):
    def cell(value):
        if not isinstance(value, str):
            return f'<table:table-cell office:value-type="float" office:value="{value}"/>'
        lines = "".join(f"<text:p>{escape(line)}</text:p>" for line in value.split("\n"))
        return f'<table:table-cell office:value-type="string">{lines}</table:table-cell>'

    def table(title, rows):
        body = "".join(f"<table:table-row>{''.join(map(cell, r))}</table:table-row>" for r in rows)
        return f'<table:table table:name="{title}">{body}</table:table>'

    prefix = "urn:oasis:names:tc:opendocument:xmlns"
    spaces = " ".join(f'xmlns:{name}="{prefix}:{name}:1.0"' for name in ("office", "table", "text"))
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        + "".join(table(title, rows) for title, rows in sheets.items())
        + "</office:spreadsheet></office:body></office:document-content>"
    )
    parts = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": f'<manifest:manifest xmlns:manifest="{prefix}:manifest:1.0"/>',
        "content.xml": content,
    }
    return write_zip(path, parts)


def write_xlsb(path, **sheets):
    """Only the records that hold sheets' names, rows, text and numbers."""
    book, links, parts = b"", "", {}
    for n, (title, rows) in enumerate(sheets.items(), 1):
        book += _record(156, struct.pack("<II", 0, n) + _string(f"rId{n}") + _string(title))
        links += _link(f"rId{n}", "worksheet", f"worksheets/sheet{n}.bin")
        parts[f"xl/worksheets/sheet{n}.bin"] = _xlsb_sheet(rows)
    parts["xl/workbook.bin"] = _record(131) + _record(143) + book + _record(144) + _record(132)
    parts["xl/_rels/workbook.bin.rels"] = f"<Relationships>{links}</Relationships>"
    main = _link("rId1", "officeDocument", "xl/workbook.bin")
    parts["_rels/.rels"] = f"<Relationships>{main}</Relationships>"
    return write_zip(path, parts | {"[Content_Types].xml": "<Types/>"})


def _link(name, kind, target):
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    return f'<Relationship Id="{name}" Type="{kinds}/{kind}" Target="{target}"/>'


def _xlsb_sheet(rows):
    size = struct.pack("<4I", 0, len(rows) - 1, 0, max(map(len, rows)) - 1)
    data = _record(129) + _record(148, size) + _record(145)
    for r, row in enumerate(rows):
        data += _record(0, struct.pack("<I", r) + bytes(13))
        for c, value in enumerate(row):
            place = struct.pack("<II", c, 0)
            if isinstance(value, str):
                data += _record(6, place + _string(value))
            else:
                data += _record(5, place + struct.pack("<d", value))
    return data + _record(146) + _record(130)


def _record(kind, body=b""):
    return _varint(kind) + _varint(len(body)) + body


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _string(text):
    data = text.encode("utf-16-le")
    return struct.pack("<I", len(data) // 2) + data


WRITERS = {"xlsx": write_xlsx, "xls": write_xls, "xlsb": write_xlsb, "ods": write_ods}
