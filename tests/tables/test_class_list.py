"""The file of `--classes`."""

import gzip
import json

import openpyxl
import pytest

from handful import HandfulError
from handful.tables import Layout
from handful.tables.class_list import read_class_list

A, B = "charges, invoices and refunds", "late or damaged parcels"
DESCRIBED = [("billing", A), ("delivery", B)]
ROWS = f'billing,"{A}"\ndelivery,{B}\n'


@pytest.fixture
def read(tmp_path):
    def read(content, name="classes.csv", **layout):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_class_list(path, Layout(**layout))

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.csv", ROWS),
        ("c.csv", ROWS.replace("\n", ",\r\n")),
        ("c.csv", f"Class name,Definition\n{ROWS}"),
        ("c.csv", f"Team,Description\n{ROWS}"),
        ("c.csv", f"label,what it covers\n{ROWS}"),
        ("c.csv", f"Our codebook\n\nname,description\n{ROWS}"),
        ("c.csv", f"Groups,\nname,description\n{ROWS}"),
        ("c.csv", f"# Exported on Monday\n{ROWS}"),
        ("c.csv", f"description;class\n{A};billing\n{B};delivery\n"),
        ("c.csv", f"code;class id;name;description\nB;1;billing;{A}\nD;2;delivery;{B}\n"),
        ("c.csv.gz", gzip.compress(ROWS.encode(), mtime=0)),
        ("c.txt", f"billing = {A}\n\ndelivery={B}\n"),
        ("c.txt", f"billing\t{A}\r\ndelivery\t{B}\r\n".encode("utf-16")),
        ("c.json", json.dumps(dict(DESCRIBED))),
        ("c.json", json.dumps(dict(DESCRIBED), indent=1).encode("utf-8-sig")),
        ("c.json", json.dumps([{"description": d, "name": n} for n, d in DESCRIBED])),
    ],
)
def test_every_form_gives_the_same_classes(read, name, content):
    assert read(content, name).classes == DESCRIBED


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.txt", "code\nname\nage>=65\n"),
        ("c.csv", "Category\ncode\nname\nage>=65\n"),
        ("c.csv", "id,name,count\n1,code,9\n2,name,4\n3,age>=65,2\n"),
        ("c.json", '["code", "name", "age>=65"]'),
        ("c.json", '{"classes": ["code", "name", "age>=65"]}'),
    ],
)
def test_names_alone_are_all_kept(read, name, content):
    assert read(content, name).classes == [("code", ""), ("name", ""), ("age>=65", "")]


def test_a_class_may_lack_its_description(read):
    assert read(f"{ROWS}other\n").classes == [*DESCRIBED, ("other", "")]


def test_the_flag_settles_the_header(read):
    assert read(f"Klasse,Beschreibung\n{ROWS}", header_row=1).classes == DESCRIBED
    assert read("name\naddress\n", header_row=0).classes == [("name", ""), ("address", "")]


def test_an_older_encoding_is_noted(read):
    classes, [note] = read("name,description\ncafé,le café était froid\n".encode("cp1252"))
    assert (classes, "--encoding" in note) == ([("café", "le café était froid")], True)


def test_a_sheet_of_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["text"])
    book.active.append(["where is my parcel"])
    sheet = book.create_sheet("Classes")
    for row in [["Codebook"], [], [None, "Name", "Meaning"], *([None, *c] for c in DESCRIBED)]:
        sheet.append(row)
    book.save(path := tmp_path / "book.xlsx")
    with pytest.raises(HandfulError, match="--sheet"):
        read_class_list(path)
    assert read_class_list(path, Layout(sheet="Classes")).classes == DESCRIBED


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"billing,{A}\ndelivery,{B}\n", "quotation marks around"),
        (f"name,description\nbilling,{A}\ndelivery,{B}\n", "quotation marks around"),
        (f"{A};billing\n{B};delivery\n", "Head them"),
        ("category,name\nmoney,billing\npost,delivery\n", "Head them"),
        (f"{ROWS},lost boxes\n", "row 3: a class has no name"),
        ("name,description\n", "names no class"),
        ("", "empty"),
        ("".join(f"c{i}\n" for i in range(1001)), "limit of 1,000"),
    ],
    ids=range(8),
)
def test_an_unclear_file_is_refused(read, content, cause):
    with pytest.raises(HandfulError, match=cause):
        read(content)
