"""How a trained model behaves on what users send it: scores, documents, dictionaries and very long texts.

python -m benchmarks.prediction MODEL FILE --train_file TRAIN [--only SECTION ...]
"""

import argparse
import json
import re
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any

from benchmarks.speed.turns import alone, memory_mb
from zonek import ZonekPipeline, load_model, read_examples
from zonek.data import Entity, Example
from zonek.evaluation import calibration, score_spans

SENTENCES_IN_DOCUMENT = 50


def score(ner: ZonekPipeline, examples: Sequence[Example]) -> dict[str, Any]:
    predictions = ner.find_spans([example["text"] for example in examples])
    references = [example["entities"] for example in examples]
    return score_spans(predictions, references) | calibration(predictions, references)


def join(examples: Sequence[Example], separator: str) -> Example:
    text, entities = "", []
    for example in examples:
        shift = len(text)
        entities += [
            Entity(start=e["start"] + shift, end=e["end"] + shift, label=e["label"]) for e in example["entities"]
        ]
        text += example["text"] + separator
    return Example(text=text, entities=entities)


def documents(ner: ZonekPipeline, examples: list[Example]) -> dict[str, float]:
    groups = [examples[i : i + SENTENCES_IN_DOCUMENT] for i in range(0, len(examples), SENTENCES_IN_DOCUMENT)]
    separators = {"by line breaks": "\n", "by full stops": "。", "by nothing": ""}
    joined = {name: [join(group, separator) for group in groups] for name, separator in separators.items()}
    return {name: score(ner, texts)["f1"] for name, texts in ({"alone": examples} | joined).items()}


def named(examples: Sequence[Example]) -> list[tuple[str, str]]:
    return [(x["text"][e["start"] : e["end"]], e["label"]) for x in examples for e in x["entities"]]


def dictionaries(ner: ZonekPipeline, examples: list[Example], train: list[Example]) -> dict[str, Any]:
    """The dictionary lists every entity of the file that training lacks: the most that a user could know."""
    seen = {word for word, _ in named(train)}
    unseen = {word: label for word, label in named(examples) if word not in seen}
    lexicon = ner.processor.lexicon
    tag_of = dict(zip(lexicon.words, lexicon.table[:, 0].tolist(), strict=True))
    tags: dict[str, Counter[str]] = defaultdict(Counter)
    for word, label in set(named(train)):
        if word in tag_of:
            tags[label][lexicon.tags[tag_of[word]]] += 1
    usual_tag = {label: counts.most_common(1)[0][0] for label, counts in tags.items()}
    gold = [x["entities"] for x in examples]
    new = [[e for e in x["entities"] if x["text"][e["start"] : e["end"]] in unseen] for x in examples]
    lists = {
        "none": [],
        "untagged": list(unseen),
        "tagged": {w: usual_tag.get(label, "") for w, label in unseen.items()},
    }
    results: dict[str, Any] = {"unseen entities": sum(map(len, new)), "tags": usual_tag}
    for name, words in lists.items():
        found = ZonekPipeline(ner.model, lexicon=words).find_spans([example["text"] for example in examples])
        results[name] = {"f1": score_spans(found, gold)["f1"], "unseen recall": score_spans(found, new)["recall"]}
    return results


def time_text(model: str, text: str) -> dict[str, float]:
    ner = ZonekPipeline(load_model(model))
    ner(text[:2000])
    start = time.perf_counter()
    ner(text)
    return {"seconds": time.perf_counter() - start, "peak MB": memory_mb()}


def lengths(model: str, examples: list[Example]) -> dict[str, Any]:
    prose = join(examples, "。")["text"]
    results = {}
    for name, text in {"punctuated": prose, "unpunctuated": re.sub(r"\W", "", prose)}.items():
        for size in (100_000, 1_000_000):
            results[f"{name} {size}"] = alone(time_text, model, "".join(islice(cycle(text), size)))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("file")
    parser.add_argument("--train_file", required=True)
    parser.add_argument("--only", nargs="+", default=["calibration", "documents", "dictionaries", "lengths"])
    args = parser.parse_args()
    examples = read_examples(args.file)
    ner = ZonekPipeline(load_model(args.model))
    sections = {
        "calibration": lambda: {name: value for name, value in score(ner, examples).items() if name in ("ece", "bins")},
        "documents": lambda: documents(ner, examples),
        "dictionaries": lambda: dictionaries(ner, examples, read_examples(args.train_file)),
        "lengths": lambda: lengths(args.model, examples),
    }
    for name in args.only:
        print(json.dumps({name: sections[name]()}, ensure_ascii=False), flush=True)


if __name__ == "__main__":
    main()
