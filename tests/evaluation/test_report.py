"""The report as a reader gets it: opened from a file in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from zonek.errors import InputError
from zonek.evaluation.report import render_report

# Text, gold, predicted. An entity is written as word/label or word/label/score.
SENTENCES = [
    ("许诺回厦门", "许诺/PER 厦门/LOC", "厦门/LOC/.99"),
    ("赵清和在杭州分行", "赵清和/PER 杭州分行/ORG 杭州/LOC", "赵清/PER/.75 杭州分行/ORG/.85 杭州/LOC/.95"),
    ("成都赢了", "成都/ORG", "成都/LOC/.65"),
    ("陈默去崂山", "陈默/PER", "陈默/PER/.95 崂山/LOC/.91"),
    ("何远来了", "何远/PER", "何远/PER/.95"),
    ("下雨了", "", ""),
]

# Per bar: its side, its tooltip, and the characters that lie within its width on the screen.
READ_BARS = """article => {
  const bars = {};
  for (const bar of article.querySelectorAll(".bar")) {
    const characters = bar.closest(".piece").querySelector(".characters");
    const [box, text] = [bar, characters].map((node) => node.getBoundingClientRect());
    const side = box.bottom <= text.top ? "above" : box.top >= text.bottom ? "below" : "over";
    const key = `${side} ${bar.title}`;
    const spansText = box.left <= text.left + 2 && box.right >= text.right - 2;
    if (spansText) bars[key] = (bars[key] ?? "") + characters.textContent;
  }
  return bars;
}"""
READ_TEXT = "text => [...text.childNodes].map((node) => (node.querySelector?.('.characters') ?? node).textContent)"


def entity(start, end, label, score=0.5):
    return {"start": start, "end": end, "label": label, "score": float(score)}


def parse(rows):
    def entities(text, notation):
        fields = [item.split("/") for item in notation.split()]
        return [entity(text.index(word), text.index(word) + len(word), *rest) for word, *rest in fields]

    examples = [{"text": text, "entities": entities(text, gold)} for text, gold, _ in rows]
    return examples, [entities(text, found) for text, _, found in rows]


@pytest.fixture(scope="module")
def tab():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        yield browser.new_page()


@pytest.fixture
def show(tab, tmp_path):
    """Opens a report, and fails the test if the page logs anything, throws or loads another resource."""
    path = tmp_path / "report.html"
    events = []

    def record(event):
        if getattr(event, "url", None) != path.as_uri():
            events.append(event)

    def open_report(*args, **kwargs):
        path.write_text(render_report(*args, **kwargs), encoding="utf-8")
        tab.goto(path.as_uri())
        tab.wait_for_selector("#status:not(:empty)")
        return tab

    for name in ("console", "pageerror", "request"):
        tab.on(name, record)
    yield open_report
    for name in ("console", "pageerror", "request"):
        tab.remove_listener(name, record)
    assert not events


def table(page, name):
    rows = page.locator(f"#{name} :is(tbody, tfoot) tr")
    return rows.evaluate_all(
        "rows => rows.map((row) => [...row.cells].map((c) => c.innerText.trim() || '-').join(' '))"
    )


def listed(page):
    return [int(place.split()[1]) for place in page.locator("article > .note").all_inner_texts()]


def test_tables(show):
    train, _ = parse([("杭州的许诺和陈默", "杭州/ORG 许诺/PER", "")])
    page = show(*parse(SENTENCES), train_examples=iter(train))
    assert page.locator("#overall dd").all_inner_texts() == ["62.5", "62.5", "62.5"]
    assert page.locator("#kinds b").all_inner_texts() == ["1", "1", "1", "1"]
    assert table(page, "labels") == [
        "LOC 50.0 100.0 66.7 2 - 1 - 1",
        "ORG 100.0 50.0 66.7 2 - 1 - -",
        "PER 66.7 50.0 57.1 4 1 - 1 -",
    ]
    assert table(page, "confusion") == ["LOC 2 - - -", "ORG 1 1 - -", "PER - - 3 1", "none 1 - - -"]
    assert table(page, "recall") == [
        "Length 2 66.7 6",
        "Length 3 0.0 1",
        "Length 4 100.0 1",
        "Seen in training 50.0 2",
        "Unseen in training 66.7 6",
        "Nested 100.0 1",
    ]
    assert table(page, "calibration") == [
        "0.6–0.7 0.65 0.0 1",
        "0.7–0.8 0.75 0.0 1",
        "0.8–0.9 0.85 100.0 1",
        "0.9–1.0 0.95 80.0 5",
    ]


def test_groups_and_no_training_data(show):
    page = show(*parse([("陈默的妈妈", "陈默/PER.NAM 妈妈/PER.NOM", "陈默/PER.NAM")]))
    assert table(page, "labels")[2:] == ["All NAM 100.0 100.0 100.0 1 -", "All NOM 0.0 0.0 0.0 1 -"]
    assert table(page, "recall") == ["Length 2 50.0 2"]


def test_filters_keep_confident_mistakes_first(show):
    page = show(*parse(SENTENCES))
    assert listed(page) == [4, 2, 3, 1]
    for kind, label, expected in [
        ("boundary", "any", [2]),
        ("missed", "any", [1]),
        ("all errors", "LOC", [4, 3]),
        ("type", "ORG", [3]),
        ("spurious", "PER", []),
        ("correct", "PER", [4, 5]),
        ("everything", "any", [4, 2, 3, 1, 5, 6]),
    ]:
        page.select_option("#kind", label=kind)
        page.select_option("#label", label=label)
        assert listed(page) == expected
    page.fill("#search", "了")
    assert listed(page) == [3, 5, 6]
    page.click("#labels tr:has-text('PER') .boundary")
    assert page.locator("article li").all_inner_texts() == ["boundary赵清和 PER → 赵清 PER 0.75"]
    page.click("#kinds .spurious")
    assert listed(page) == [4]


def test_nested_and_crossing_spans_cover_their_characters(show):
    page = show(*parse([("👨‍👩‍👧𠮷武汉市长江大桥", "武汉/A 武汉市/A 市长/B 长江大桥/A", "武汉市/A 江大桥/C/.25")]))
    assert page.locator("article").evaluate(READ_BARS) == {
        "above A, 6–8, missed": "武汉",
        "above A, 6–9, correct": "武汉市",
        "above B, 8–10, missed": "市长",
        "above A, 9–13, missed": "长江大桥",
        "below A 0.50, 6–9, correct": "武汉市",
        "below C 0.25, 10–13, spurious": "江大桥",
    }


@pytest.mark.parametrize(
    ("raw", "shown"),
    [
        ("</script></title></option><script>console.log(1)</script><!--<script>", None),
        ("\"'><img src=x onerror=console.log(1)>&amp;{{7*7}}${1}\\u0041", None),
        ("__proto__", None),
        ("\0\r\n\t\u202e\u2066\u2028\ufeff", "␀␍↵␉⇄⇄◌◌"),
        ("\ud83d\ude00𠮷\udc00\ud800", "��𠮷��"),
    ],
    ids=["tags", "quotes", "prototype", "controls", "surrogates"],
)
def test_text_labels_and_title_stay_text(show, raw, shown):
    shown = shown or raw
    start = len(raw)
    page = show([{"text": f"{raw}北京{raw}", "entities": [entity(start, start + 2, raw)]}], [[]], title=raw)
    assert page.title() == shown
    for place in ("h1", "#labels tbody th", "#confusion thead bdi", "#label option:last-child", ".bar"):
        assert page.locator(place).text_content() == shown
    assert page.locator(".text").evaluate(READ_TEXT) == [shown, "北京", shown]
    assert page.locator("article").evaluate(READ_BARS) == {f"above {shown}, {start}–{start + 2}, missed": "北京"}
    assert page.locator("script, img").count() == 2


def test_many_sentences_come_in_pages(show):
    page = show(*parse([("北京", "", f"北京/LOC/{i / 100}") for i in range(1, 31)]))
    assert (listed(page), page.is_disabled("#previous")) == (list(range(30, 5, -1)), True)
    page.click("#next")
    assert (listed(page), page.is_disabled("#next")) == ([5, 4, 3, 2, 1], True)
    assert page.inner_text("#status") == "26–30 of 30"
    page.select_option("#label", label="LOC")
    assert page.inner_text("#status") == "1–25 of 30"


def test_a_million_characters_make_a_small_document(show):
    gold = [entity(start, start + 2, "LOC") for start in range(1, 10**6, 40)]
    found = [*gold[:-1], entity(999_961, 999_964, "LOC", 0.9), entity(0, 10**6, "ORG", 0.1)]
    page = show([{"text": ("𠮷北京市" + "字" * 36) * 25_000, "entities": gold}], [found])
    assert page.locator("article li").all_inner_texts() == [
        "boundary北京 LOC → 北京市 LOC 0.90",
        f"spurious𠮷北京市{'字' * 26}… ORG 0.10",
    ]
    assert page.locator("*").count() < 2000


def test_what_is_left_out_for_room_is_counted(show):
    page = show([{"text": "字", "entities": []}], [[entity(0, 1, f"L{i}") for i in range(50)]])
    assert page.locator(".bar").count() == 6
    assert page.locator("article li.note").all_inner_texts() == ["and 38 more", "Spans not drawn, for lack of room: 44"]
    assert len(table(page, "confusion")) == 41
    assert "Only the 40 labels" in page.inner_text("#confusion")


@pytest.mark.parametrize("rows", [[], [("", "", "")]])
def test_nothing_to_show(show, rows):
    page = show(*parse(rows))
    assert (page.title(), page.inner_text("#status")) == ("Evaluation report", "Nothing matches")


@pytest.mark.parametrize("extent", [(1, 3), (-1, 1), (1, 1)])
def test_spans_outside_their_text_are_refused(extent):
    with pytest.raises(InputError, match="Text 1 has 2 characters"):
        render_report([{"text": "北京", "entities": [entity(*extent, "A")]}], [[entity(*extent, "B")]])
