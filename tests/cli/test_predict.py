import io
import json
import os
import sys
import threading

import pytest

from zonek import ZonekPipeline, load_model
from zonek.cli import main
from zonek.cli.highlight import highlight


@pytest.fixture
def model(trained_models):
    return str(trained_models["global_pointer"])


def words(line):
    return [(entity["word"], entity["label"]) for entity in json.loads(line)["entities"]]


def test_a_table_keeps_its_other_fields(trained, tmp_path, capsys):
    (tmp_path / "in.csv").write_text("text,正文\r\n7,林禾到了南京。\r\n8,\r\n", "utf-8-sig")
    main(["predict", str(trained), "--text_column_name", "正文", str(tmp_path / "in.csv")])
    first, second = capsys.readouterr().out.splitlines()
    assert (json.loads(first)["original_text"], words(first)) == ("7", [("林禾", "PER"), ("南京", "LOC")])
    assert (json.loads(second)["original_text"], words(second)) == ("8", [])


def test_a_line_on_standard_input_is_answered_before_the_next_arrives(model, monkeypatch):
    (their_in, our_out), (our_in, their_out) = os.pipe(), os.pipe()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(os.fdopen(their_in, "rb")))
    monkeypatch.setattr(sys, "stdout", os.fdopen(their_out, "w"))
    answers = []

    def converse():
        with os.fdopen(our_out, "wb", buffering=0) as typing, os.fdopen(our_in, "rb") as reading:
            for text in ("许舟到了青岛。\n", "我们明天去海口\n"):
                typing.write(text.encode())
                answers.append(words(reading.readline()))

    user = threading.Thread(target=converse, daemon=True)
    user.start()
    main(["predict", model])
    user.join()
    assert answers == [[("许舟", "PER"), ("青岛", "LOC")], [("海口", "LOC")]]


def test_a_terminal_gets_highlights(model, tmp_path, capsys, monkeypatch):
    (tmp_path / "in.txt").write_text("林禾到了南京。\n", "utf-8")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("NO_COLOR", "1")
    main(["predict", model, str(tmp_path / "in.txt")])
    assert capsys.readouterr().out == "[林禾 PER]到了[南京 LOC]。\n"


def test_highlights_nest_and_keep_text_as_text():
    entities = [{"start": 0, "end": 2, "label": "LOC"}, {"start": 0, "end": 4, "label": "ORG"}]
    assert highlight("南京大学\x1b[2J", entities, ["LOC", "ORG"], colour=False) == r"[[南京 LOC]大学 ORG]\x1b[2J"
    assert "\x1b[1;31m南京\x1b[0m" in highlight("南京大学", entities, ["LOC", "ORG"], colour=True)


def test_a_dictionary_changes_the_evidence(model, tmp_path, capsys, refusal):
    (tmp_path / "in.txt").write_text("许舟到了青岛。\n", "utf-8")
    command = ["predict", model, str(tmp_path / "in.txt"), "--dtype", "float32"]
    (tmp_path / "names.txt").write_text("许舟 nr\n", "utf-8")
    main(command)
    main([*command, "--lexicon", str(tmp_path / "names.txt")])
    without, given = (json.loads(line)["entities"] for line in capsys.readouterr().out.splitlines())
    ner = ZonekPipeline(load_model(model), dtype="float32", lexicon={"许舟": "nr"})
    assert without != given
    assert [entity["score"] for entity in given] == [entity["score"] for entity in ner("许舟到了青岛。")]
    (tmp_path / "names.txt").write_text("许舟\tsailor\n", "utf-8")
    assert "not trained with the word tag 'sailor'" in refusal(*command, "--lexicon", tmp_path / "names.txt")


def test_evaluate_scores_and_reports(model, examples, train_file, write_examples, tmp_path, capsys):
    gold = [{"text": "林禾到了南京。", "entities": [{"start": 0, "end": 2, "label": "PER"}]}]
    command = ["evaluate", model, write_examples(tmp_path / "dev.jsonl", gold)]
    main([*command, "--json", "--report", str(tmp_path / "errors.html"), "--train_file", train_file])
    scores = json.loads(capsys.readouterr().out)
    assert (scores["precision"], scores["recall"], scores["f1"]) == (0.5, 1, pytest.approx(2 / 3))
    assert "model on dev.jsonl" in (tmp_path / "errors.html").read_text("utf-8")
    main(command)
    assert capsys.readouterr().out.splitlines()[-1].split() == ["50.00", "100.00", "66.67", "1", "all"]


@pytest.mark.parametrize(
    ("flags", "message"), [(["--threshold", "2"], "from 0 to 1"), (["--device", "abacus"], "--device abacus")]
)
def test_a_bad_flag_gets_one_message(model, train_file, refusal, flags, message):
    assert message in refusal("predict", model, train_file, *flags)
