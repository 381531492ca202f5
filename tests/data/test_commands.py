import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from zonek.cli import main


@pytest.fixture
def run(capsys):
    def output(*argv):
        main(list(map(str, argv)))
        return capsys.readouterr().out

    return output


def example(text, *spans):
    return {"text": text, "entities": [{"start": s, "end": e, "label": label} for s, e, label in sorted(set(spans))]}


@pytest.mark.parametrize("tool", ["jsonl", "doccano", "label-studio"])
@pytest.mark.parametrize("count", [1, 2, 100])
def test_predictions_survive_a_labelling_tool(tool, count, write, run):
    rng = random.Random(count)
    examples, predictions = [], []
    for number in range(count):
        text = "".join(rng.choices(["林", "😀", "\r\n", " ", "\u2028", "\u200d"], k=rng.randrange(6)))
        places = [sorted(rng.sample(range(len(text) + 1), 2)) for _ in range(rng.randrange(3) if text else 0)]
        examples.append(example(text, *((s, e, rng.choice("AB")) for s, e in places)))
        entities = [e | {"word": text[e["start"] : e["end"]], "score": 0.5} for e in examples[-1]["entities"]]
        predictions.append({"id": number, "text": text, "entities": entities})
    exported = run("convert", write(predictions), "--to", tool)
    assert [json.loads(line) for line in run("convert", write(exported)).split("\n")[:-1]] == examples


def test_each_tool_gets_its_own_units(write, run):
    path = write([example("😀南京", (1, 3, "LOC"))])
    assert json.loads(run("convert", path, "--to", "doccano"))["label"] == [[2, 4, "LOC"]]
    (task,) = json.loads(run("convert", path, "--to", "label-studio"))
    assert task["predictions"][0]["result"][0]["value"] == {"start": 1, "end": 3, "text": "南京", "labels": ["LOC"]}


def test_flags_reach_the_reader(write, run):
    path = write([{"字": ["林"], "标记": [1]}, {"字": ["禾"], "标记": [5]}])
    flags = ["--label_column_name", "标记", "--tag_names", "O", "B-PER", "--skip-bad-records"]
    assert json.loads(run("convert", path, *flags)) == example("林", (0, 1, "PER"))


def test_a_fault_is_one_message(write, run):
    with pytest.raises(SystemExit, match=r"zonek: error: .*data\.txt, line 2: 'PER' is not a tag"):
        run("convert", write("林 B-PER\n禾 PER\n"))


def test_convert_writes_utf8_and_imports_nothing_heavy(write):
    code = "import sys, zonek.cli; zonek.cli.main(); assert not {'torch', 'datasets', 'pyarrow'} & set(sys.modules)"
    output = subprocess.check_output(
        [sys.executable, "-c", code, "convert", write("𠮷 B-PER\n")],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONIOENCODING": "gbk"},
    )
    assert '"𠮷"' in output.decode()


def test_check(write, run):
    nested = example("青岛大学", (0, 2, "LOC"), (0, 4, "ORG"))
    train = write([nested, nested, example("青岛"), example("青岛", (0, 2, "LOC"))], "train.jsonl")
    dev = write("青 I-LOC\n岛 I-LOC\n\n林 B-PER\n", "dev.txt")
    lines = [line.strip() for line in run("check", train, dev).split("\n")]
    for expected in (
        "4 texts, 12 characters, 5 entities",
        "3  LOC",
        "entity length: shortest 2, median 2, 95% 4, longest 4",
        "nested or overlapping entities: 4 (only --architecture global_pointer can learn them all)",
        "duplicate texts: 2",
        "duplicates with conflicting labels: 1, such as '青岛'",
        "tag sequences repaired: 1 (first at line 1)",
        f"1 of the 2 texts in {dev} are also in {train}, such as '青岛'",
        f"labels in {dev} but not in {train}: PER",
    ):
        assert expected in lines
