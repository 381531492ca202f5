"""Writes a model card from the config alone, so that a model loaded anywhere can be pushed again."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCardData

from .configuration_zonek import BertLexiconGatConfig, ChineseBertGlobalPointerConfig, ZonekConfig

MEASURES = ("precision", "recall", "f1")
SPLITS = {"eval": "validation", "predict": "test"}
PAPERS = {
    BertLexiconGatConfig.model_type: (
        'Zhang and Lu, "A Local Information Perception Enhancement–Based Method for Chinese NER", '
        "Applied Sciences 13(17), 9948, 2023."
    ),
    ChineseBertGlobalPointerConfig.model_type: (
        'Li, Cheng, Yang, Yang and Chua, "Named entity recognition for Chinese based on global pointer and '
        'adversarial training", Scientific Reports 13, 2023, doi 10.1038/s41598-023-30355-y.'
    ),
}
CARD = """\
---
{metadata}
---

# {title}

Chinese named-entity recognition, trained with zonek. Labels: {labels}.{teacher}

## Use

```bash
pip install "transformers>=5.27.1" torch pytorch-crf pypinyin
```

```python
from transformers import pipeline

ner = pipeline(model={name}, trust_remote_code=True)
print(ner("我曾在高雄住过几天"))
```

Each entity has `entity_group`, `score`, `word`, `start` and `end`, with `text[start:end] == word`. Texts may be of
any length. Entities {nesting}.
{scores}{settings}{examples}
## Citations

{citations}
"""


def write_model_card(config: ZonekConfig, folder: str | PathLike, name: str, tags: Iterable[str] = ()) -> None:
    record = config.training_record or {}
    scores = {SPLITS[prefix]: result for prefix, result in record.get("scores", {}).items()}
    examples = record.get("examples", [])
    title = Path(name).name
    metadata = ModelCardData(
        language="zh",
        library_name="transformers",
        pipeline_tag="token-classification",
        base_model=record.get("base_model"),
        datasets=[record["dataset"]] if record.get("dataset") else None,
        tags=["ner", "zonek", *tags],
        widget=[{"text": text} for text in examples] or None,
    )
    if scores:
        results = [_result(record.get("dataset"), split, result) for split, result in scores.items()]
        metadata["model-index"] = [{"name": title, "results": results}]
    citations = [PAPERS[config.model_type]]
    if config.chinesebert:
        citations.append("ChineseBERT: Sun et al., ACL 2021.")
    if record.get("dataset_citation"):
        citations.append(f"Data: {_plain(record['dataset_citation'])}")
    card = CARD.format(
        metadata=metadata.to_yaml(),
        title=_plain(title),
        name=json.dumps(name, ensure_ascii=False),
        labels=", ".join(map(_plain, config.labels)),
        teacher=f" Distilled from {_plain(record['teacher'])}." if record.get("teacher") else "",
        nesting="may nest or overlap" if config.nested else "never overlap",
        scores="".join(_score_table(split, result) for split, result in scores.items()),
        settings=_table("Settings", ("Setting", "Value"), list(record.get("settings", {}).items())),
        examples=_table("Training examples", ("Text",), [(text,) for text in examples]),
        citations="\n".join(f"- {citation}" for citation in citations),
    )
    Path(folder, "README.md").write_text(card, "utf-8")


def _result(dataset: str | None, split: str, result: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "task": {"type": "token-classification", "name": "Named Entity Recognition"},
        "dataset": {"type": dataset or "unpublished", "name": dataset or "Unpublished data", "split": split},
        "metrics": [{"type": measure, "value": round(result[measure], 4)} for measure in MEASURES],
    }


def _score_table(split: str, result: Mapping[str, Any]) -> str:
    rows = [
        (label, *(f"{100 * scores[measure]:.2f}" for measure in MEASURES), scores["support"])
        for label, scores in [*result["labels"].items(), ("All", result)]
    ]
    heading = f"Scores on the {split} split, by exact match of span and label"
    return _table(heading, ("Label", "Precision", "Recall", "F1", "Entities"), rows)


def _table(heading: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    lines = [columns, ["---"] * len(columns), *([_plain(str(cell)) for cell in row] for row in rows)]
    return f"\n## {heading}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines) if rows else ""


def _plain(text: str) -> str:
    """Keeps a user's text from being read as Markdown or HTML. An underscore inside a word is safe."""
    marks = r"[\\`*\[\]<>|&#~$!:@]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(marks, lambda mark: f"&#{ord(mark[0])};", " ".join(text.split()))
