import gzip
import json
import tarfile

import pytest

TEXT = "林禾去青岛"
EXPECTED = [[TEXT, "林禾/PER", "青岛/LOC"]]
SPANS = [(0, 2, "PER"), (3, 5, "LOC")]


def spans(*keys, shift=0):
    return [dict(zip(keys, (s, e + shift, label, TEXT[s:e]), strict=False)) for s, e, label in SPANS]


STUDIO = [{"start": s, "end": e, "text": TEXT[s:e], "labels": [label]} for s, e, label in SPANS]
RESULT = [{"type": "labels", "from_name": "ner", "value": value} for value in STUDIO]
RECORDS = {
    "zonek": {"text": TEXT, "entities": spans("start", "end", "label")},
    "predictions": {"text": TEXT, "label": "新闻", "entities": spans("start", "end", "label", "word")},
    "doccano 2018": {"doc_id": 1, "text": TEXT, "entities": SPANS, "username": "a"},
    "doccano text-labels": {"id": 1, "text": TEXT, "labels": SPANS},
    "doccano 2021": {"id": 1, "data": TEXT, "label": SPANS},
    "doccano intents": {"text": TEXT, "entities": SPANS, "cats": ["出行"]},
    "doccano metadata": {"text": TEXT, "entities": [], "label": SPANS},
    "cmeee v1": {"text": TEXT, "entities": spans("start_idx", "end_idx", "type", "entity", shift=-1)},
    "cmeee v2": {"text": TEXT, "entities": spans("start_idx", "end_idx", "type", "entity")},
    "hub cmeee": {"text": TEXT, "entities": spans("start_offset", "end_offset", "label", "entity")},
    "indices": {"text": TEXT, "ents": [{"indices": list(range(s, e)), "label": label} for s, e, label in SPANS]},
    "cmedqaner": {
        "text": TEXT,
        "mention_data": [{"offset": str(s), "mention": TEXT[s:e], "type": t} for s, e, t in SPANS],
    },
    "columnar": {"text": TEXT, "entities": {"start": [0, 3], "end": [2, 5], "label": ["PER", "LOC"]}},
    "label studio": {"data": {"评论": TEXT}, "annotations": [{"result": RESULT}]},
    "old label studio": {"data": {"text": TEXT}, "completions": [{"skipped": True, "result": []}, {"result": RESULT}]},
    "json-min": {"id": 1, "评论": TEXT, "我的标注": STUDIO, "annotator": 1, "annotation_id": 1, "created_at": "2024"},
    "doccano data as metadata": {"text": TEXT, "data": {"来源": "微博"}, "label": SPANS},
    "doccano content as metadata": {"data": TEXT, "content": "另一段很长的文字", "label": SPANS},
    "doccano over predictions": {"text": TEXT, "entities": spans("start", "end", "label")[:1], "label": SPANS},
    "stored text as a name": {"text": TEXT, "entities": spans("start", "end", "type", "name", shift=-1)},
    "ccks": {"originalText": TEXT, "entities": spans("start_pos", "end_pos", "label_type")},
    "label studio with metadata": {"data": {"来源": "微博", "评论": TEXT}, "annotations": [{"result": RESULT}]},
    "json-min with two tags": {"text": TEXT, "label": STUDIO[:1], "地点": STUDIO[1:], "annotation_id": 1},
    "json-min over metadata": {"text": TEXT, "entities": SPANS[:1], "label": STUDIO, "annotation_id": 1},
    "names beside integers": {"tokens": ["林禾", "去", "青岛"], "ner_tags": [1, 0, 3], "tags": ["B-PER", "O", "B-LOC"]},
    "tags beside spans": {
        "tokens": ["林禾", "去", "青岛"],
        "tags": ["B-PER", "O", "B-LOC"],
        "entities": [[2, 3, "LOC"]],
    },
    "weibo's tokens": {"tokens": ["林0", "禾1", "去0", "青0", "岛1"], "ner_tags": "B-PER I-PER O B-LOC I-LOC"},
    "pandas by column": {"text": {"0": TEXT}, "label": {"0": SPANS}},
    "pandas split": {"columns": ["text", "label"], "index": [0], "data": [[TEXT, SPANS]]},
    "lists by column": {"tokens": [["林禾", "去", "青岛"]], "ner_tags": [["B-PER", "O", "B-LOC"]]},
    "text and tags": {"Text": TEXT, "Labels": ["B-PER", "I-PER", "O", "B-LOC", "I-LOC"]},
}


@pytest.mark.parametrize("name", RECORDS)
def test_layouts_in_every_container(name, write, read):
    line = json.dumps(RECORDS[name], ensure_ascii=False)
    assert read(write(line)) == EXPECTED
    whole = RECORDS[name] if name.startswith(("pandas", "lists")) else [RECORDS[name]]
    assert read(write(json.dumps(whole, indent=2))) == EXPECTED
    assert read(write(gzip.compress(line.encode()))) == EXPECTED
    assert read(write({"all.jsonl": f"\ufeff{line}\r\n\r\n", "__MACOSX/._all.jsonl": b"\xff"})) == EXPECTED


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "青岛", "entities": [', "not a valid JSON object"),
        ('{"text": "青岛"}', "no 'entities'"),
        ('{"entities": []}', "no text"),
        ('{"text": "\\ud83d", "entities": []}', "half of a character"),
        ('{"text": "青岛", "entities": [[0, 3, "LOC"]]}', "length is 2"),
        ('{"text": "青岛", "entities": [[-1, 2, "LOC"]]}', "-1"),
        ('{"text": "青岛", "entities": [[1, 1, "LOC"]]}', "--span_end inclusive"),
        ('{"text": "青岛", "entities": [[2, 0, "LOC"]]}', "ends before it starts"),
        ('{"text": "青岛", "entities": [[0, 1.5, "LOC"]]}', "1.5"),
        ('{"text": "青岛", "entities": [[0, 2, " "]]}', "no label"),
        ('{"text": "青岛", "entities": ["青岛"]}', "neither"),
    ],
)
def test_a_bad_record_is_named_or_skipped(line, cause, write, read, refused, caplog):
    path = write(json.dumps(RECORDS["zonek"]) + "\n\n" + line)
    refused(path, "line 3", cause)
    assert read(path, skip_bad_records=True) == EXPECTED
    assert "bad records skipped: 1" in caplog.text


def test_labels_spelled_almost_alike_are_reported(write, read, caplog):
    assert read(write([{"text": TEXT, "label": [[0, 2, "PER"], [3, 5, "ｐｅｒ"]]}])) == [
        [TEXT, "林禾/PER", "青岛/ｐｅｒ"]
    ]
    assert "'ｐｅｒ' beside 'PER'" in caplog.text


def test_broken_json(write, refused):
    refused(write('[\n{"text": "青岛", "entities": []},\n]'), "line 3", "not valid JSON")
    refused(write('// 第三批\n{"text": "青岛", "entities": []}\n'), "line 1", "JSON")


def test_integer_labels_need_names(write, refused):
    refused(
        write([{"text": TEXT, "annotations": [{"label": 7, "start_offset": 0, "end_offset": 2}]}]), "7", "Text-Labels"
    )


@pytest.mark.parametrize(
    ("text", "span", "unit"),
    [
        ("😀南京真热", (2, 4), "utf16"),
        ("😀南京真热", (1, 3), None),  # offset 1 would cut the emoji in UTF-16
        ("好\r\n南京真热", (2, 4), "utf16_lf"),
        ("好\r\n南京真热", (3, 5), "code_points"),
        ("👨\u200d👩\u200d👧南京真热", (1, 3), "graphemes"),
        ("南京真热😀\r\n", (0, 2), None),
        ("❤\ufe0f南京真热😀", (2, 4), None),
    ],
)
def test_doccano_units_are_proved_or_asked_for(text, span, unit, write, read, refused):
    path = write([{"id": 1, "text": text, "label": [[*span, "LOC"]]}])
    if unit:
        refused(path, "record 1", "--offset_unit")
    assert read(path, offset_unit=unit) == [[text, "南京/LOC"]]


def test_stored_text_shows_the_unit(write, read):
    span = {"start": 2, "end": 4, "text": "南京", "labels": ["LOC", "大 城市"]}
    assert read(write([{"text": "😀南京真热", "label": [span]}])) == [["😀南京真热", "南京/LOC", "南京/大 城市"]]


def test_an_entity_is_cut_to_its_stored_text(write, read):
    span = {"start": 1, "end": 5, "text": "青岛", "labels": ["LOC"]}
    assert read(write([{"text": "去 青岛 了", "label": [span]}])) == [["去 青岛 了", "青岛/LOC"]]


def test_null_labels_are_reported(write, read, caplog):
    assert read(write([RECORDS["zonek"], {"text": "青岛", "entities": None}])) == [*EXPECTED, ["青岛"]]
    assert "null or blank, read as having no entities: 1 (first at line 2)" in caplog.text


def test_several_people_in_one_record(write, read, refused):
    marks = [{**span, "user": user} for user in (1, 2) for span in spans("start_offset", "end_offset", "label")]
    assert read(write([{"text": TEXT, "annotations": marks}])) == EXPECTED
    refused(write([{"text": TEXT, "annotations": marks[:3]}]), "users 1 and 2 disagree")


def test_label_studio_regions_without_labels_are_reported(write, read, caplog):
    others = [{"type": "taxonomy", "value": {"start": start, "end": start + 2}} for start in (0, 1)]
    assert read(write([{"data": {"text": TEXT}, "annotations": [{"result": RESULT + others}]}])) == EXPECTED
    assert "no <Labels> tag marks them: 1" in caplog.text


def test_cmeee_without_stored_text_needs_the_end_convention(write, read, refused):
    path = write([{"text": TEXT, "entities": [{"start_idx": 0, "end_idx": 1, "type": "PER"}]}])
    refused(path, "--span_end")
    assert read(path, span_end="inclusive") == [[TEXT, "林禾/PER"]]


def test_one_file_per_person(write, read, refused):
    def export(*labels):
        texts = [TEXT, "青岛", "下雨"]
        return [{"id": i, "text": texts[i], "label": label} for i, label in enumerate(labels)]

    files = {"a.jsonl": export(SPANS, [], []), "b.jsonl": export([], [[0, 2, "LOC"]], []), "c.jsonl": export(SPANS)}
    expected = [*EXPECTED, ["青岛", "青岛/LOC"], ["下雨"]]
    assert read(write(files)) == expected
    assert read(write([record for records in files.values() for record in records])) == expected
    disagreeing = write(files | {"c.jsonl": export(SPANS[:1])})
    refused(disagreeing, "a.jsonl, line 1", "c.jsonl", "'青岛' as LOC")
    assert read(disagreeing, skip_bad_records=True) == expected[1:]
    spoilt = {"a.jsonl": export([[0, 9, "PER"]], [], []), "b.jsonl": files["b.jsonl"]}
    assert read(write(spoilt), skip_bad_records=True) == expected[1:]


def test_duplicates_that_are_not_copies_are_kept(write, read):
    records = [{"id": 1, "text": TEXT, "label": SPANS}, {"id": 2, "text": TEXT, "label": SPANS[:1]}]
    assert read(write(records)) == [*EXPECTED, [TEXT, "林禾/PER"]]
    assert read(write([RECORDS["zonek"]] * 2)) == EXPECTED * 2


def test_label_studio_copies(write, read, refused):
    records = [
        {"id": 1, "text": TEXT, "annotator": 1, "annotation_id": 1},
        {"id": 1, "text": TEXT, "annotator": 2, "annotation_id": 2, "label": STUDIO},
        {"id": 2, "text": "下雨", "annotator": 1, "annotation_id": 3},
    ]
    assert read(write(json.dumps(records))) == [*EXPECTED, ["下雨"]]
    task = {"data": {"text": TEXT}, "annotations": [{"id": 7, "result": RESULT}, {"id": 9, "result": RESULT[:1]}]}
    refused(write([task]), "annotation 7", "annotation 9", "disagree")
    tasks = [{**task, "id": i, "annotations": [{"completed_by": i, "result": RESULT[:i]}]} for i in (1, 2)]
    refused(write(tasks), "line 1", "line 2", "disagree")


def test_label_studio_predictions_are_not_labels(write, refused):
    task = {"data": {"text": TEXT}, "annotations": [], "predictions": [{"model_version": "zonek", "result": RESULT}]}
    refused(write([task]), "nobody labelled")


def test_label_studio_without_the_texts(write, refused):
    refused(write([{"data": {"text": "/data/upload/1/a.txt"}, "annotations": [{"result": RESULT}]}]), "address")
    refused(write([{"text": "s3://texts/1?v=2", "label": [{"start": 0, "end": 2, "labels": ["PER"]}]}]), "address")


def test_brat(write, read, caplog):
    files = {
        "a.txt": TEXT,
        "a.ann": "T1\tPER 0 2\t林禾\nT2\tLOC 3 5\t青岛\n*\tAlias T1 T2\n",
        "b.TXT": "\ufeff😀去青\r\n岛",
        "b.ANN": "T1\tLOC 4 6;7 8\t青\r 岛\n",
        "c.txt": "没标过",
        "annotation.conf": "[entities]",
    }
    paths = [write(content, f"brat/{name}") for name, content in files.items()]
    for path in (paths[0].parent, write(files, "brat.zip")):
        assert read(path) == [*EXPECTED, ["😀去青\r\n岛", "青\r\n岛/LOC"]]
    assert "no .ann: 1" in caplog.text
    assert read(paths[0]) == read(paths[1]) == EXPECTED


def test_brat_with_a_folder_for_each_person(write, read, refused, tmp_path):
    for person, marks in {"a": "", "b": "T1\tPER\t0\t2\t林禾\n"}.items():
        write(TEXT, f"brat/{person}/1.txt")
        write(marks, f"brat/{person}/1.ann")
    with tarfile.open(tmp_path / "brat.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "brat", ".")
    assert read(tmp_path / "brat") == read(tmp_path / "brat.tar.gz") == [[TEXT, "林禾/PER"]]
    write("T1\tLOC 3 5\t青岛\n", "brat/a/1.ann")
    refused(tmp_path / "brat", "disagree")


def test_brat_faults(write, refused):
    refused(write("T1\tPER 0 2\t林禾\n", "a.ann"), "a.txt", "missing")
    write(TEXT, "a.txt")
    refused(write("T1\tLOC 0 1;3 5\t林 青岛\n", "a.ann"), "line 1", "discontinuous")
    refused(write("T1\tLOC 2 4\t青岛\n", "a.ann"), "青岛", "去青")


def test_spacy_pairs(write, read):
    assert read(write(json.dumps([[TEXT, {"entities": SPANS}], ["下雨", {"entities": []}]]))) == [*EXPECTED, ["下雨"]]


def test_a_repeated_key_loses_no_entity(write, read, refused):
    good = json.dumps(RECORDS["zonek"])
    twice = '{"text": "林禾去青岛", "label": {"X": {"林禾": [[0, 1]]}, "X": {"青岛": [[3, 4]]}}}'
    refused(write(f"{good}\n{twice}\n"), "line 2", "'X' stands twice", "林禾", "青岛")
    refused(write(f"[{good}, {twice}]"), "'X' stands twice")
    assert read(write(f"{good}\n{twice}\n"), skip_bad_records=True) == EXPECTED
    assert read(write('{"id": 1, "id": 1, ' + good[1:])) == EXPECTED


def test_spans_that_may_count_tokens(write, read, refused):
    record = {"text": TEXT, "tokens": ["林禾", "去", "青岛"], "spans": [{"start": 2, "end": 3, "label": "LOC"}]}
    refused(write([record]), "'去' if its offsets count characters", "'青岛' if they count tokens")
    refused(write([{"text": TEXT, "spans": record["spans"]}, record]), "line 2", "count tokens")
    assert read(write([record]), offset_unit="code_points") == [[TEXT, "去/LOC"]]
    assert read(write([record | {"spans": spans("start", "end", "label")}])) == EXPECTED
    assert read(write([record | {"tokens": list(TEXT)}])) == [[TEXT, "去/LOC"]]
