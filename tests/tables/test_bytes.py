"""Encodings, compressed files and standard input."""

import gzip
import io
import subprocess
import sys
import tracemalloc

import pytest
from spreadsheet_files import write_zip

from handful import HandfulError
from handful.tables import open_table


def texts(table):
    return [record.cells["text"] for record in table]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Zásilka ještě nepřišla a účet je špatně"),
        ("cp1251", "Посылка до сих пор не пришла"),
        ("cp1252", "J’ai reçu un colis abîmé la semaine dernière"),
        ("cp1253", "Το δέμα δεν έχει φτάσει ακόμα"),
        ("cp1254", "Siparişim yanlış geldi ve değiştirmek istiyorum"),
        ("mac-roman", "La commande a été livrée très tard"),
        ("cp932", "荷物がまだ届いていません"),
        ("gbk", "我的包裹到现在还没有送到"),
    ],
)
def test_an_older_encoding_is_read_with_a_notice(table_of, encoding, text):
    table = table_of(f"id,text\n1,{text}\n".encode(encoding))
    assert texts(table) == [text]
    assert "--encoding" in table.source.notes[0]


@pytest.mark.parametrize(
    "text", ["plain", "a +AGEAYgBj- b", "~{<:Ky2;S{#~}", "\x1b(B\x1b[m", "<meta charset=utf-16>"]
)
def test_ascii_is_read_as_it_is(table_of, text):
    table = table_of(f"text\n{text}\n")
    assert (texts(table), table.source.notes) == ([text], [])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(table_of, encoding):
    last = "Le colis est arrivé très tard"
    content = "text\n" + f"{'It is late. ' * 100}\n" * 2_000 + last
    assert texts(table_of(content.encode(encoding)))[-1] == last


def test_bytes_that_do_not_fit_the_encoding_are_refused_with_their_line(table_of):
    with pytest.raises(HandfulError, match="line 3: not valid utf-8"):
        table_of(b"text\nfine\ncaf\xe9\n", encoding="utf-8")


@pytest.mark.parametrize("name", ["undefined", "rot13", "a\0b"])
def test_a_codec_that_is_no_encoding_is_refused(table_of, name):
    with pytest.raises(HandfulError, match="not an encoding"):
        table_of("text\nfine\n", encoding=name)


def test_four_times_the_rows_take_no_more_memory(tmp_path):
    def peak(rows):
        path.write_bytes(("id,text\n" + f"1,{'très tard ' * 400}\n" * rows).encode())
        tracemalloc.start()
        assert open_table(path).count == rows
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    path = tmp_path / "rows.csv"
    peak(1)  # loads chardet's tables
    assert peak(1_600) < 1.1 * peak(400)


def test_a_zip_may_hold_notes_beside_its_table(tmp_path):
    parts = {"data/": "", "data/a.csv": "text\nhi\n", "__MACOSX/._a.csv": "", "README.txt": "x"}
    assert texts(open_table(write_zip(tmp_path / "in.zip", parts))) == ["hi"]


def test_a_zip_with_several_tables_lists_them(tmp_path):
    path = write_zip(tmp_path / "in.zip", {"a.csv": "text\nhi\n", "b.jsonl": '"hi"\n'})
    with pytest.raises(HandfulError, match=r"'a\.csv', 'b\.jsonl'"):
        open_table(path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.csv.gz", gzip.compress(b"text\nhi\n")[:-9]),
        ("in.gz", gzip.compress(gzip.compress(b"text\nhi\n"))),
        ("in.zip", b"PK\x03\x04 cut off"),
    ],
    ids=["cut gzip", "packed twice", "cut zip"],
)
def test_what_cannot_be_unpacked_is_refused(table_of, name, content):
    with pytest.raises(HandfulError, match=f"{name}: this compressed file"):
        table_of(content, name)


def test_standard_input_may_be_compressed(monkeypatch):
    stream = io.BytesIO(gzip.compress(b'{"text": "hi"}\n'))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(stream))
    assert texts(open_table("-")) == ["hi"]


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"\n", "empty"), (None, "closed")])
def test_standard_input_with_nothing_in_it_is_refused(monkeypatch, content, cause):
    stream = None if content is None else io.TextIOWrapper(io.BytesIO(content))
    monkeypatch.setattr("sys.stdin", stream)
    with pytest.raises(HandfulError, match=cause):
        open_table("-")


def test_reading_a_csv_loads_no_other_reader_and_leaves_the_csv_module_alone(tmp_path):
    (path := tmp_path / "in.csv").write_text(f"text\n{'x' * 200_000}\n")
    program = (
        "import csv, sys; limit = csv.field_size_limit()\n"
        "from handful.tables import open_table; open_table(sys.argv[1])\n"
        "assert csv.field_size_limit() == limit\n"
        "assert not {'pyarrow', 'openpyxl', 'python_calamine'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, path], check=True)
