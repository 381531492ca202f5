import json
from pathlib import Path

import pytest

from zonek.data import read_examples

CASES = [json.loads(line) for line in Path(__file__).with_name("files.jsonl").read_bytes().splitlines()]
MESSAGES = {
    "labelstudio-conll-unsegmented": ["line 2", "a whole sentence is one token", "Label Studio", "export JSON"],
    "cluener-unlabelled": ["no record has labels", "prediction only"],
    "surface-mismatch": ["record 2", "左膝", "自述"],
    "hf-integer-tags": ["ner_tags are integers", "--tag_names"],
}


@pytest.mark.parametrize("encoding", [None, "utf-16"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case, encoding, write, refused):
    encoding = encoding or case.get("encoding", "utf-8")
    for name, content in case.get("extra_files", {}).items():
        write(content, name, encoding)
    path = write(case["content"], case["filename"], encoding)
    if "expect_error" in case:
        refused(path, *MESSAGES[case["id"]])
    else:
        assert read_examples(path) == [
            {"text": e["text"], "entities": [{"start": s, "end": t, "label": label} for s, t, label in e["entities"]]}
            for e in case["expect"]
        ]
