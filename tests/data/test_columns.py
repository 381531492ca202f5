import csv
import io
import random

import pytest

from zonek.data import read_examples

CLEAN = "林 B-PER\n禾 I-PER\n来 O\n\n去 O\n青 B-LOC\n岛 I-LOC\n"
EXPECTED = [["林禾来", "林禾/PER"], ["去青岛", "青岛/LOC"]]
SCHEMES = {"BIO": "BIIB", "BIOES": "BIES", "BMES": "BMES", "BILOU": "BILU", "BIOS": "BIIS"}  # first, middle, last, only


def random_examples(rng):
    examples = []
    for _ in range(60):
        text = "".join(rng.choices('林禾青岛OBI01#,;|" \u3000\xa0\x85\u2028𠮷[{，', k=rng.randint(1, 15)))
        cuts = sorted({0, len(text), *(rng.randrange(len(text)) for _ in range(4))})
        pieces = [(cuts[i], cuts[i + 1]) for i in range(len(cuts) - 1) if rng.random() < 0.6]
        labels = ["PER", "PER.NAM", "ORG-COM", "地点", "WORK_OF_ART"]
        examples.append(
            {"text": text, "entities": [{"start": s, "end": e, "label": rng.choice(labels)} for s, e in pieces]}
        )
    return examples


def tags_of(example, scheme, form):
    first, middle, last, only = SCHEMES[scheme]
    tags = ["O"] * len(example["text"])
    for entity in example["entities"]:
        size = entity["end"] - entity["start"]
        roles = only if size == 1 else first + middle * (size - 2) + last
        tags[entity["start"] : entity["end"]] = [form.format(role, entity["label"]) for role in roles]
    return tags


@pytest.mark.parametrize("form", ["{0}-{1}", "{0}_{1}", "{1}-{0}"])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_random_examples_survive_every_scheme(scheme, form, write, caplog):
    examples = random_examples(random.Random(scheme + form))
    sentences = [list(zip(e["text"], tags_of(e, scheme, form), strict=True)) for e in examples]
    for separator in " \t,":
        raw = "\n".join("".join(f"{char}{separator}{tag}\n" for char, tag in rows) for rows in sentences)
        assert read_examples(write(raw)) == examples
        for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL):
            sheet = io.StringIO()
            writer = csv.writer(sheet, delimiter=separator, quoting=quoting)
            writer.writerows(row for rows in sentences for row in [*rows, ()])
            assert read_examples(write(sheet.getvalue())) == examples
    records = [{"tokens": list(e["text"]), "ner_tags": tags_of(e, scheme, form)} for e in examples]
    assert read_examples(write(records)) == examples
    assert not caplog.text


FORMS = {
    "cr": CLEAN.replace("\n", "\r"),
    "cr cr lf": CLEAN.replace("\n", "\r\r\n"),
    "tabs and spaces": CLEAN.replace(" ", "\t", 2),
    "ideographic space": CLEAN.replace(" ", "\u3000"),
    "semicolons": CLEAN.replace(" ", ";").replace("\n\n", "\n;\n"),
    "comma and space": CLEAN.replace(" ", ", "),
    "full-width": CLEAN.replace(" ", "，").replace("B-PER", "Ｂ－ＰＥＲ"),
    "header": "字 标签\n" + CLEAN,
    "docstart": "-DOCSTART- -X- O\n" + CLEAN.replace(" ", " -X- _ "),
    "extra column last": CLEAN.replace("\n", " n\n").replace("\n n\n", "\n\n"),
    "word boundaries": "林 B-PER B\n禾 I-PER E\n来 O S\n\n去 O S\n青 B-LOC B\n岛 I-LOC E\n",
    "numbered": "1 林 B-PER\n2 禾 I-PER\n3 来 O\n\n1 去 O\n2 青 B-LOC\n3 岛 I-LOC\n",
    "tag first": "B-PER\t林\nI-PER\t禾\nO\t来\n\nO\t去\nB-LOC\t青\nI-LOC\t岛\n",
    "words": "林禾 B-PER\n来 O\n\n去 O\n青岛 S-LOC\n",
    "sentence ids": "sentence_id,words,labels\n0,林禾,B-PER\n,,\n0,来,O\n1,去,O\n1,青岛,B-LOC\n",
    "ids, no header": "0,林禾,B-PER\n0,来,O\n1,去,O\n1,青岛,B-LOC\n",
    "id on first row": "Sentence #,Word,POS,Tag\nS1,林禾,n,B-PER\n,来,v,O\nS2,去,v,O\n,青岛,n,B-LOC\n",
    "ids with letters": "s1\t林禾\tB-PER\ns1\t来\tO\ns2\t去\tO\ns2\t青岛\tB-LOC\n",
    "ids last": "word,tag,doc_id\n林禾,B-PER,7\n来,O,7\n去,O,3\n青岛,B-LOC,3\n",
    "offsets first": "1-1 0-2 林禾 B-PER\n1-2 2-3 来 O\n\n2-1 4-5 去 O\n2-2 5-7 青岛 B-LOC\n",
    "pandas index": ",word,tag\n0,林禾,B-PER\n1,来,O\n2,,\n3,去,O\n4,青岛,B-LOC\n",
    "pandas header": "0,1\n" + CLEAN.replace(" ", ","),
    "repeated header": "word tag\n" + CLEAN.replace("去", "word tag\n去"),
    "tags before the text": "label,text\nB-PER I-PER O,林禾来\nO B-LOC I-LOC,去青岛\n",
    "tags under any name": 'text,BIO_anno,class\n林禾来,B-PER I-PER O,2\n去青岛,"O,B-LOC,I-LOC",1\n',
    "joined files": "\ufeff" + CLEAN.replace("去", "\ufeff去"),
    "row per text": "林 禾 来\tB-PER I-PER O\n去 青 岛\tO B-LOC I-LOC\n",
    "paddlenlp": "text_a\tlabel\n林\x02禾\x02来\tB-PER\x02I-PER\x02O\n去\x02青\x02岛\tO\x02B-LOC\x02I-LOC\n",
    "numpy lists": "tokens,ner_tags\n['林禾' '来'],['B-PER' 'O']\n['去' '青岛'],['O' 'B-LOC']\n",
    "span cells": 'id, text, label\n1, 林禾来, "[[0, 2, ""PER""]]"\n2, 去青岛, "[(1, 3, \'LOC\')]"\n',
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_one_file_read_alike(form, write, read, caplog):
    assert read(write(FORMS[form])) == EXPECTED
    assert not caplog.text


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("第三批标注,\n,\nword,tag\n" + CLEAN.replace(" ", ","), "title lines skipped: 1 (first at line 1"),
        ("# key = value\r\n" * 18 + CLEAN, "title lines skipped: 18"),
        (CLEAN.replace("去", "# sent_id = 2\n去"), "comment lines skipped: 1 (first at line 5)"),
        ("林禾 B-NP B-PER\n来 B-VP O\n\n去 B-VP O\n青岛 B-NP B-LOC\n", "--label_column_name 2"),
        (CLEAN.replace("B-", "I-"), "tag sequences repaired: 2 (first at line 1)"),
        (CLEAN.replace("I-PER", "E-PER"), "tag sequences repaired: 1 (first at line 5)"),
    ],
)
def test_what_is_left_out_or_repaired_is_reported(content, warning, write, read, caplog):
    assert read(write(content)) == EXPECTED
    assert warning in caplog.text


def test_a_change_of_label_starts_an_entity(write, read):
    assert read(write("青 B-LOC\n岛 I-ORG\n队 I-ORG\n")) == [["青岛队", "青/LOC", "岛队/ORG"]]


def test_odd_tokens_are_kept(write, read):
    assert read(write("word,tag\n[1],O\n沪,B-LOC\n")) == [["[1]沪", "沪/LOC"]]
    assert read(write('word,tag\n"1,000",B-NUM\n元,O\n')) == [["1,000元", "1,000/NUM"]]
    assert read(write("1 沪 B-LOC\n2   O\n3 好 O\n")) == [["沪 好", "沪/LOC"]]


@pytest.mark.parametrize("line", ["林禾 PER", "林禾 0", "林禾 B:PER"])
def test_a_bad_first_word_is_not_a_title(line, write, refused):
    refused(write(f"{line}\n{CLEAN}"), "line 1:")


def test_a_file_without_sentence_breaks_is_reported(write, read, caplog):
    assert len(read(write(CLEAN.replace("\n\n", "\n") * 100))) == 1
    assert "no blank line parts them: 600" in caplog.text


def test_parts_of_speech_are_not_sentence_ids(write, read):
    assert read(write("n 林禾 B-PER\nv 去 O\nv 了 O\n")) == [["林禾去了", "林禾/PER"]]


def test_bare_tags(write, read):
    assert read(write("青 B\n岛 I\n去 O\n")) == [["青岛去", "青岛/ENTITY"]]


def test_digits_stay_unless_the_whole_file_has_positions(write, read, refused):
    assert read(write("歼20 B-PROD\n有 O\n30 O\n架 O\n")) == [["歼20有30架", "歼20/PROD"]]
    assert read(write("林0 B-PER\n\ufffd\ufffd0 O\n110 O\n 0 O\n")) == [["林\ufffd1 ", "林/PER"]]
    refused(write("林0 B-PER\n禾1 I-PER\n来 O\n了0 O\n"), "line 3", "position")


def test_columns_can_be_chosen(write, read, refused):
    path = write("繁\t简\t粗\t细\n島\t岛\tB-LOC\tB-ISLAND\n".replace("繁", "繁体"))
    assert read(path, text_column_name="简", label_column_name="3") == [["岛", "岛/LOC"]]
    refused(path, "繁体, 简, 粗, 细", label_column_name="tag")


def test_integer_tags(write, read, refused):
    path = write("林 1\n禾 2\n来 0\n")
    refused(path, "--tag_names")
    assert read(path, tag_names=["O", "B-PER", "I-PER"]) == EXPECTED[:1]


@pytest.mark.parametrize("line", ["林", "林 PER", "林 0", "林 B-", "林 B-PER 禾 I-PER"])
def test_a_bad_line_is_named_and_only_its_sentence_skipped(line, write, read, refused, caplog):
    path = write(CLEAN.replace("林 B-PER", line))
    refused(path, "line 1:", "--skip_bad_records")
    assert read(path, skip_bad_records=True) == EXPECTED[1:]
    assert "bad records skipped: 1" in caplog.text


def test_a_bad_first_row_belongs_to_its_own_sentence(write, read):
    assert read(write(FORMS["sentence ids"].replace("去,O", "去,?")), skip_bad_records=True) == EXPECTED[:1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no labelled examples"),
        ("林禾来了\n去青岛\n", "prediction only"),
        ("林 O\n禾 O\n", "no record has labels"),
        (CLEAN.encode().replace(b"\n\n", b"\n\xff\n"), "UTF-8"),
        ({"[Content_Types].xml": "", "xl/workbook.xml": ""}, "CSV UTF-8"),
        ({"train.txt": CLEAN, "test.txt": CLEAN}, "test.txt, train.txt"),
        (b"PK\x03\x04cut short", "archive"),
        (b"PAR1cut short", "Parquet"),
    ],
)
def test_unusable_files(content, cause, write, refused):
    refused(write(content), cause)


def test_utf8_full_of_invisible_characters_is_not_taken_for_gbk(write, read):
    text = "\ufeff何\u200b知秋在杭\xad州\u200e见了\ue056\x00\ufffd宋晚晴"
    assert read(write([{"text": text, "label": [[3, 5, "PER"]]}])) == [[text, "知秋/PER"]]


def test_big5(write, read):
    text = "我們明天要去臺灣大學參加會議"
    content = "".join(f"{char} {'I-ORG' if char in '臺灣大學' else 'O'}\n" for char in text)
    assert read(write(content, encoding="big5")) == [[text, "臺灣大學/ORG"]]


def test_windows_big5_has_more_characters(write, read):
    text = "恒生銀行在這裏"
    assert read(write([{"text": text, "label": [[0, 4, "ORG"]]}], encoding="cp950")) == [[text, "恒生銀行/ORG"]]


@pytest.mark.parametrize("text", ["林禾", "青岛", "北京大学", "小王来了"])
def test_a_few_characters_of_gbk_are_not_taken_for_big5(text, write, read):
    assert read(write(f"{text} B-X\n", encoding="gbk")) == [[text, f"{text}/X"]]


def test_missing_file(tmp_path, refused):
    refused(tmp_path / "absent.txt", "No such file")
