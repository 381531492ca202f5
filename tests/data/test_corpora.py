import hashlib
import json
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from datasets_scripts import CORPORA, load_corpus
from datasets_scripts.__main__ import main
from zonek.errors import InputError

FOLDER = Path(__file__).parents[3] / "shared" / "corpora"
COUNTS = {  # texts, characters and entities of each split
    "weibo": [(1350, 73778, 1895), (270, 14509, 389), (270, 14842, 418)],
    "resume": [(3821, 124099, 13440), (463, 13890, 1497), (477, 15100, 1630)],
    "ecommerce": [(3989, 119085, 12110), (500, 14885, 1540), (498, 14680, 1567)],
    "youku": [(8001, 136240, 12754), (1000, 16346, 1581), (1001, 17213, 1570)],
    "msra": [(45000, 2171573, 75059), (3442, 172601, 6190)],
    "cmedqaner": [(1673, 175830, 12625), (175, 15025, 1035), (215, 18563, 1350)],
}
CONTENT = "林 B-NAME\n禾 E-NAME\n"
EXAMPLE = {"text": "林禾", "entities": [{"start": 0, "end": 2, "label": "NAME"}]}


@pytest.mark.skipif(not FOLDER.is_dir(), reason="the corpora are not beside the repository")
@pytest.mark.parametrize("name", COUNTS)
def test_counts(name, caplog):
    splits = load_corpus(name, FOLDER / name)
    assert list(splits) == (["train", "test"] if name == "msra" else ["train", "validation", "test"])
    assert COUNTS[name] == [
        (len(examples), sum(len(e["text"]) for e in examples), sum(len(e["entities"]) for e in examples))
        for examples in splits.values()
    ]
    assert "differs from the published file" not in caplog.text
    assert ("to where the mention stands: 15 " in caplog.text) == (name == "cmedqaner")


@pytest.fixture
def resume(write, monkeypatch, tmp_path):
    """A folder with the file names of Resume."""
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr("datasets.config.DOWNLOADED_DATASETS_PATH", tmp_path / "downloads")
    for name in CORPORA["resume"].FILES.values():
        write(CONTENT, f"files/{name}")
    return tmp_path / "files"


@pytest.fixture
def served(resume, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=resume))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    corpus = CORPORA["resume"]
    monkeypatch.setattr(corpus, "URL", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(corpus, "SHA256", dict.fromkeys(corpus.SHA256, hashlib.sha256(CONTENT.encode()).hexdigest()))
    monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield resume
    server.shutdown()
    server.server_close()


def built(**settings):
    builder = CORPORA["resume"](**settings)
    builder.download_and_prepare()
    return {split: dataset.to_list() for split, dataset in builder.as_dataset().items()}


def test_download(served):
    assert load_corpus("resume") == built() == {"train": [EXAMPLE], "validation": [EXAMPLE], "test": [EXAMPLE]}


def test_the_manuals_code(served):
    page = Path(__file__).parents[2] / "docs/corpora.md"
    (code,) = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    exec(code.replace('"weibo"', '"resume"'), names := {})
    assert names["splits"]["test"] == names["dataset"]["test"].to_list() == [EXAMPLE]


def test_a_wrong_download_is_refused_and_not_kept(served):
    (served / "dev.char.bmes").write_text("x O\n")
    with pytest.raises(InputError, match=r"dev\.char\.bmes: its sha256"):
        load_corpus("resume")
    (served / "dev.char.bmes").unlink()
    with pytest.raises(InputError, match=r"dev\.char\.bmes: the download failed.*--data_dir"):
        load_corpus("resume")


def test_an_edited_file_gives_new_rows(resume, write, caplog):
    assert built(data_dir=resume)["train"] == [EXAMPLE]
    write(CONTENT.replace("禾", "青"), "files/train.char.bmes")
    assert built(data_dir=resume)["train"] == [EXAMPLE | {"text": "林青"}]
    assert "differs from the published file" in caplog.text


def test_command(resume, tmp_path):
    main(["ontonotes4", str(tmp_path / "out"), "--data_dir", str(resume)])
    for split in ("train", "validation", "test"):
        assert json.loads((tmp_path / "out" / f"{split}.jsonl").read_bytes()) == EXAMPLE


def test_missing_data(tmp_path):
    with pytest.raises(InputError, match=r"Linguistic Data Consortium.*--data_dir"):
        load_corpus("ontonotes5")
    with pytest.raises(InputError, match=r"lacks MSRA\.zip"):
        load_corpus("msra", tmp_path)
    with pytest.raises(InputError, match="weibo, resume"):
        load_corpus("wiebo")


def test_ontonotes5(write, tmp_path):
    def document(*words):
        rows = [f"nw/x 0 {i} {word} NN * - - - - {mark} * -" for i, (word, mark) in enumerate(words)]
        return "\n".join(["#begin document (nw/x); part 000", *rows, "", "#end document"])

    for split in ("train", "development", "test"):
        words = [("林禾", "(PERSON)"), ("在", "*"), ("云杉", "(ORG*"), ("科技", "*"), ("公司", "*)")]
        write(document(*words), f"v4/data/{split}/data/chinese/annotations/x.v4_gold_conll")
        write(document(("Bob", "(PERSON)")), f"v4/data/{split}/data/english/annotations/x.v4_gold_conll")
    entities = [{"start": 0, "end": 2, "label": "PERSON"}, {"start": 3, "end": 9, "label": "ORG"}]
    assert load_corpus("ontonotes5", tmp_path)["validation"] == [{"text": "林禾在云杉科技公司", "entities": entities}]
    write(document(("云杉", "(ORG*")), "v4/data/test/y.v4_gold_conll")
    with pytest.raises(InputError, match="line 3: the sentence ends inside"):
        load_corpus("ontonotes5", tmp_path)
