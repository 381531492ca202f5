"""Fills the templates in `page/` to make one self-contained HTML page of scores and errors."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from zonek.errors import InputError
from zonek.evaluation.breakdown import confusion, kinds_by_label, recall_by_length, recall_by_seen
from zonek.evaluation.outcomes import ERROR_KINDS, Outcome, pair_spans
from zonek.evaluation.passages import split_passages
from zonek.evaluation.scores import Entities, Span, calibration, score_spans, spans_by_text

MATRIX_LABELS = 40  # the matrix grows with the square of this

# Characters that a browser would drop, obey or fail to decode. Each has one stand-in, so that offsets hold.
STAND_INS = {
    **{code: chr(0x2400 + code) for code in range(0x20)},  # control pictures: ␀, ␉, ␍
    ord("\n"): "↵",
    **dict.fromkeys([0x61C, 0x200E, 0x200F, *range(0x202A, 0x202F), *range(0x2066, 0x206A)], "⇄"),
    **dict.fromkeys([*range(0x7F, 0xA0), 0xAD, 0x200B, 0x2028, 0x2029, 0x2060, 0xFEFF], "◌"),
    **dict.fromkeys(range(0xD800, 0xE000), "\N{REPLACEMENT CHARACTER}"),
}


def render_report(
    examples: Iterable[Mapping[str, Any]],
    predictions: Sequence[Entities],
    *,
    train_examples: Iterable[Mapping[str, Any]] | None = None,
    title: str = "",
) -> str:
    """The report as HTML, to be saved as UTF-8. `predictions` holds one list of scored entities per example."""
    examples = list(examples)
    texts = [example["text"] for example in examples]
    references = [example["entities"] for example in examples]
    by_text = []
    for index, (found, gold) in enumerate(spans_by_text(predictions, references)):
        _check_offsets(index + 1, texts[index], chain(found, gold))
        by_text.append(pair_spans(found, gold))
    outcomes = list(chain.from_iterable(by_text))
    scores = score_spans(predictions, references)
    by_label = kinds_by_label(outcomes)
    labels = list(scores["labels"])
    worst = sorted(labels, key=lambda label: -sum(by_label[label, kind] for kind in ERROR_KINDS))

    environment = Environment(
        loader=PackageLoader(__package__, "page"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"visible": _visible, "percent": _percent, "number": "{:,}".format}
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment.get_template("report.html").render(
        title=title or "Evaluation report",
        n_texts=len(texts),
        scores=scores,
        error_kinds=ERROR_KINDS,
        kinds=Counter(outcome.kind for outcome in outcomes),
        by_label=by_label,
        confusion=confusion(outcomes),
        matrix_labels=sorted(worst[:MATRIX_LABELS]),
        by_length=recall_by_length(outcomes),
        by_seen=None if train_examples is None else recall_by_seen(texts, by_text, train_examples),
        calibration=calibration(predictions, references),
        data={"labels": [_visible(label) for label in labels], "passages": _passages(texts, by_text, labels)},
    )


def _check_offsets(number: int, text: str, spans: Iterable[Span]) -> None:
    for span in spans:
        if not 0 <= span.start < span.end <= len(text):
            raise InputError(
                f"Text {number} has {len(text)} characters, so {span} is empty or outside it. "
                "Give predictions in the order of the examples, with offsets in code points."
            )


def _passages(texts: Sequence[str], by_text: Sequence[Sequence[Outcome]], labels: Sequence[str]) -> list[Any]:
    """What report.js draws. Rows are arrays, not objects, which halves the size of a large page."""
    label_ids = {label: index for index, label in enumerate(labels)}

    def span_row(span: Span | None) -> tuple[int, int, int] | None:
        return (span.start, span.end, label_ids[span.label]) if span else None

    def outcome_row(outcome: Outcome) -> tuple[Any, ...]:
        score = None if outcome.score is None else round(outcome.score, 6)
        return outcome.kind, span_row(outcome.gold), span_row(outcome.predicted), score

    return [
        (number, start, _visible(text[start:end]), end - start == len(text), [outcome_row(outcome) for outcome in own])
        for number, (text, outcomes) in enumerate(zip(texts, by_text, strict=True), 1)
        for start, end, own in split_passages(text, outcomes)
    ]


def _visible(text: str) -> str:
    return text.translate(STAND_INS)


def _percent(share: float) -> str:
    return f"{100 * share:.1f}"
