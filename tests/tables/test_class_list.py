"""The file of `--classes`."""

import gzip
import json
import pickle

import openpyxl
import pytest

from handful import HandfulError
from handful.tables import Layout
from handful.tables.class_list import parse_classes, read_class_list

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
        ("c.csv", f"Klasse,Beschreibung\n{ROWS}"),
        ("c.csv", f"label,what it covers\n{ROWS}"),
        ("c.csv", f"Our codebook\n\nname,description\n{ROWS}"),
        ("c.csv", f"Groups,\nname,description\n{ROWS}"),
        ("c.csv", f"# Exported on Monday\n{ROWS}"),
        ("c.csv", f"description;class\n{A};billing\n{B};delivery\n"),
        ("c.csv", f"code;class id;name;description\nB;1;billing;{A}\nD;2;delivery;{B}\n"),
        ("c.csv.gz", gzip.compress(ROWS.encode(), mtime=0)),
        ("c.txt", f"billing = {A}\n\ndelivery={B}\n"),
        ("c.txt", f"billing\t{A}\r\ndelivery\t{B}\r\n".encode("utf-16")),
        ("c.txt", f"- billing: {A}\n- delivery: {B}\n"),
        ("c.csv", f"- billing: {A}\n- delivery: {B}\n"),
        ("c.csv", f"billing: {A}\ndelivery: {B}\n"),
        ("c.txt", f"•\tbilling – {A}\r\n•\tdelivery – {B}\r\n"),
        ("c.md", f"## Support\n\n1. **billing:** {A}\n2. **delivery:** {B}\n"),
        ("c.txt", f"What people ask about\na) billing = {A}\nb) delivery = {B}\n"),
        ("c.csv", f"Our codebook\n{ROWS}"),
        ("c.csv", f"Support desk,\n,\n{ROWS}"),
        ("c.csv", f"Support desk\nExported: Monday\n\n{ROWS}"),
        ("c.csv", f'1,billing,"{A}"\n2,delivery,{B}\n'),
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
    assert read(f"luokka,kuvaus\n{ROWS}", header_row=1).classes == DESCRIBED
    assert read("name\naddress\n", header_row=0).classes == [("name", ""), ("address", "")]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("anger, joy, sadness\n", ["anger", "joy", "sadness"]),
        ("anger,joy,sadness\n", ["anger", "joy", "sadness"]),
        ("Pick one of these:\nanger\njoy\n", ["anger", "joy"]),
        ("List of feelings\n\nanger\njoy\n", ["anger", "joy"]),
        (f"other\n{ROWS}", ["other", "billing", "delivery"]),
        ("Anger\nJoy\nFear\nShame\n", ["Anger", "Joy", "Fear", "Shame"]),
        ("PayPal\ncash\ncard\ncheque\n", ["PayPal", "cash", "card", "cheque"]),
        ("lost card\nfees\nrefunds\n", ["lost card", "fees", "refunds"]),
        ("a\n\nb\n\nc\n", ["a", "b", "c"]),
        (
            "Category,Subcategory\nA,Refund\nA,Fine\nB,Late\n",
            ["A > Refund", "A > Fine", "B > Late"],
        ),
        ("Subtopic,Topic\nRefund,Fees\nLate,Post\n", ["Fees > Refund", "Post > Late"]),
        ("Theme,Detail\nA,Refund\n,Fine\nB,Late\n", ["A > Refund", "A > Fine", "B > Late"]),
        ("parent,child\nA,x\nA,y\n,fee\nB,\n", ["A > x", "A > y", "fee", "B"]),
        ("parent,name\nA,\n,x\n,y\nB,\n,z\n", ["A > x", "A > y", "B > z"]),
        ("name,parent\nA,\nx,A\nfee,\ny,B\n", ["A > x", "fee", "B > y"]),
        ("Level 1,Level 2\nA,x\nB,y\nC,C\n", ["A > x", "B > y", "C"]),
        ("Main topic,Sub-topic\nA,x\nB,B > y\n", ["A > x", "B > y"]),
        ("code,subcode\nA,x\nB,y\n", ["A > x", "B > y"]),
        (
            "cards > lost card\ncards > delivery\nfee\n",
            ["cards > lost card", "cards > delivery", "fee"],
        ),
        ("Topic,Subtopic\nA,Other\nB,Other\nC,\n", ["A > Other", "B > Other", "C"]),
        ("name,owner\nfees,north\npost,north\n", ["fees", "post"]),
        ("id,text,color\n1,fees,#aa0001\n2,post,#aa0002\n", ["fees", "post"]),
    ],
)
def test_the_names_in_a_file(read, content, names):
    assert read(content).classes == [(name, dict(DESCRIBED).get(name, "")) for name in names]


def test_an_annotation_tools_list_of_labels(read):
    labels = [{"id": 1, "text": "fees", "suffixKey": "f", "textColor": "#ffffff"}]
    labels.append(labels[0] | {"id": 2, "text": "post", "suffixKey": "p"})
    assert read(json.dumps(labels), "c.json").classes == [("fees", ""), ("post", "")]


@pytest.mark.parametrize(
    ("content", "codes"),
    [
        ("code,label\n1,Fees\n02,Post\n", ["1", "02"]),
        ("Frame\nid,Category,Category code\n1,Fees,F\n2,Post,P\n", ["F", "P"]),
        (f"7,Fees,{B}\n9,Post,{B}\n", ["7", "9"]),
        ("name,count\nFees,1\nPost,2\n", [None, None]),
        (f"code,description\nFees,{B}\nPost,{B}\n", [None, None]),
    ],
)
def test_names_carry_their_codes_and_are_stored_as_text(read, content, codes):
    names = [name for name, _ in read(content).classes]
    assert [getattr(name, "code", None) for name in names] == codes
    assert json.dumps(names) == '["Fees", "Post"]'
    assert [(type(n), n) for n in pickle.loads(pickle.dumps(names))] == [(str, n) for n in names]


@pytest.mark.parametrize(
    ("text", "classes"),
    [
        ("", {}),
        ("anger, joy, sadness", {"anger": "", "joy": "", "sadness": ""}),
        ("anger\tjoy\r\n", {"anger": "", "joy": ""}),
        ("fees, fines; post", {"fees, fines": "", "post": ""}),
        ("a=first, b=second", {"a": "first", "b": "second"}),
        (f"billing: {A}", {"billing": A}),
        (f"billing={A}", {"billing": A}),
        (f"billing\t{A}", {"billing": A}),
        (f"billing\t{A}\nother", {"billing": A, "other": ""}),
        (f"* billing: {A}\n* other", {"billing": A, "other": ""}),
        ("a=see: b\nb=see: a", {"a": "see: b", "b": "see: a"}),
        ("Feelings:\n(1) anger\n(2) joy", {"anger": "", "joy": ""}),
        ("1 star\n-1\n1.5", {"1 star": "", "-1": "", "1.5": ""}),
        ("cards: lost\ncards: late", {"cards: lost": "", "cards: late": ""}),
        ("Sales - North\nHelp - South", {"Sales - North": "", "Help - South": ""}),
    ],
)
def test_a_pasted_list(text, classes):
    assert parse_classes(text) == list(classes.items())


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
        (f"Support desk\n{ROWS}", "'Support desk' is a title or a class.*--header-row 0"),
        ("Feelings\n\nanger\njoy\n", "a title or a class"),
        ("category,name\nmoney,billing\npost,delivery\n", "Head them"),
        (f"{ROWS},lost boxes\n", "row 3: a class has no name"),
        (f"luokka,kuvaus\n{ROWS}", "'luokka' is a heading or a class.*--header-row 1"),
        (f"Reason,When to use it\n{ROWS}", "a heading or a class"),
        ("Kood;Nimi\n1;Arve\n2;Tarne\n", "a heading or a class"),
        ("Emotion\nanger\njoy\nfear\n", "a heading or a class"),
        ("name,description\n", "names no class"),
        ("", "empty"),
        ("".join(f"c{i}\n" for i in range(1001)), "limit of 1,000"),
    ],
    ids=range(14),
)
def test_an_unclear_file_is_refused(read, content, cause):
    with pytest.raises(HandfulError, match=cause):
        read(content)


def test_two_levels_keep_their_descriptions(read):
    found = read(f'Topic,Sub-topic,Meaning\nshop,billing,"{A}"\n,delivery,{B}\n').classes
    assert found == [(f"shop > {name}", text) for name, text in DESCRIBED]
