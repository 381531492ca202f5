import datetime
import os
import subprocess
import sys
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from zonek.data import read_records
from zonek.errors import InputError


@pytest.mark.parametrize("first", ["{笑}林禾", "[转发] 林禾", "[1]", "内容,很好", "text", " 林\u2028禾 "])
def test_text_lines_keep_their_place(first, write):
    path = write(f"{first}\r\n\r\n青岛, 南京\r\n", encoding="utf-16")
    assert list(read_records(path, None)) == [{"text": first}, {"text": ""}, {"text": "青岛, 南京"}]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", '\n{"id": "1", "正文": "林禾,\\"来\\"\\n了"}\n'),
        ("a.json", '[\n{"id": "1", "正文": "林禾,\\"来\\"\\n了"}\n]'),
        ("a.csv", '\ufeffid,正文\r\n1,"林禾,""来""\n了"\r\n'),
        ("a.csv", '三月;\n;\nid;正文\n1;"林禾,""来""\n了"\n;\n'),
        ("a.txt", 'id\t正文\n1\t"林禾,""来""\n了"\n'),
    ],
)
@pytest.mark.parametrize("column", [None, "正文"])
def test_records_keep_their_fields(name, content, column, write):
    text = '林禾,"来"\n了'
    assert list(read_records(write(content, name), column)) == [{"id": "1", "正文": text, "text": text}]


def test_a_tsv_file_written_without_quoting(write):
    records = read_records(write('id\ttext\n1\t"林禾\n2\t"青岛"好\n', "a.tsv"), None)
    assert [record["text"] for record in records] == ['"林禾', '"青岛"好']


def test_parquet(tmp_path):
    table = pyarrow.table({"tokens": [["林", "禾"]], "day": [datetime.date(2024, 3, 1)], "x": [float("nan")]})
    pyarrow.parquet.write_table(table, tmp_path / "a")
    assert list(read_records(tmp_path / "a", None)) == [
        {"tokens": ["林", "禾"], "day": "2024-03-01", "x": None, "text": "林禾"}
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,评论\n1,好\n", "id, 评论.*--text_column_name"),
        ("a.jsonl", '{"id": 1, "评论": "好"}\n', "id, 评论.*--text_column_name"),
        ("a.jsonl", '{"text": "好"}\n{"text": \n', "line 2"),
        ("a.csv", "id,text\n1,好,很好\n", "line 2: 3 cells"),
        ("a.csv", 'id,text\n1,"好\n2,坏\n', "line 2: a quote"),
    ],
)
def test_faults(name, content, message, write):
    with pytest.raises(InputError, match=message):
        list(read_records(write(content, name), None))


@pytest.mark.parametrize("line", ["\ufeff林禾\r\n", '{"text": "林禾"}\n'])
def test_standard_input_is_read_as_it_arrives(line, monkeypatch):
    theirs, ours = os.pipe()
    with os.fdopen(theirs) as stdin, os.fdopen(ours, "wb", buffering=0) as typing:
        monkeypatch.setattr("sys.stdin", stdin)
        records = read_records(None, None)
        typing.write(line.encode())
        assert next(records) == {"text": "林禾"}
        typing.write("青岛\n".encode("gbk"))
        with pytest.raises(InputError, match="line 2: not UTF-8"):
            next(records)


def test_a_process_can_end_while_a_thread_waits_for_standard_input():
    script = (
        "import threading, time; from zonek.data import read_records;"
        "threading.Thread(target=list, args=[read_records(None)], daemon=True).start(); time.sleep(0.2)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, cwd=Path(__file__).parents[2]) as run:
        assert run.wait() == 0
