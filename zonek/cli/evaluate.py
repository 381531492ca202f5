"""zonek evaluate MODEL FILE"""

import argparse
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from zonek.cli.highlight import as_plain_text
from zonek.cli.opening import add_model_arguments, open_pipeline
from zonek.cli.reading import add_read_arguments, read_options, use_utf8_output
from zonek.data import read_examples
from zonek.errors import InputError
from zonek.evaluation import calibration, score_spans
from zonek.evaluation.labels import report_unknown_labels
from zonek.evaluation.report import render_report


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="zonek evaluate", description="Score a model on a labelled file.")
    add_model_arguments(parser)
    parser.add_argument("file", metavar="FILE", help="Labelled examples, in any supported format.")
    parser.add_argument("--json", action="store_true", help="Print the scores as JSON, from 0 to 1.")
    parser.add_argument("--report", type=Path, metavar="OUT.html", help="Also write a page that shows the errors.")
    parser.add_argument("--train_file", "--train-file", metavar="FILE", help="Lets the report tell unseen entities.")
    add_read_arguments(parser)
    args = parser.parse_args(argv)
    if args.report and (args.report.suffix.lower() not in (".html", ".htm") or not args.report.parent.is_dir()):
        raise InputError(f"--report {args.report}: give a name that ends in .html, in a folder that exists.")
    examples = read_examples(args.file, **read_options(args))
    train_examples = read_examples(args.train_file, **read_options(args)) if args.train_file else None

    ner = open_pipeline(args)
    from zonek.cli.runtime import leave_process_group
    from zonek.evaluation.parallel import find_spans_together, is_main_process

    predictions = find_spans_together(ner, [example["text"] for example in examples])
    leave_process_group()
    if not is_main_process():
        return
    report_unknown_labels(args.file, examples, ner.processor.labels)
    references = [example["entities"] for example in examples]
    scores = score_spans(predictions, references) | {"calibration": calibration(predictions, references)}
    use_utf8_output()
    print(json.dumps(scores, ensure_ascii=False) if args.json else _table(scores))
    if args.report:
        title = f"{Path(args.model).name} on {Path(args.file).name}"
        args.report.write_text(
            render_report(examples, predictions, train_examples=train_examples, title=title), "utf-8"
        )


def _table(scores: Mapping[str, Any]) -> str:
    lines = ["Precision  Recall      F1  Entities  Label"]  # the label is last, as Chinese ones are twice as wide
    for label, row in [*scores["labels"].items(), *scores["groups"].items(), ("all", scores)]:
        precision, recall, f1 = (100 * row[measure] for measure in ("precision", "recall", "f1"))
        lines.append(f"{precision:9.2f} {recall:7.2f} {f1:7.2f} {row['support']:9}  {as_plain_text(label)}")
    if scores["nested_support"]:
        lines.append(f"Recall on the {scores['nested_support']} nested entities: {100 * scores['nested_recall']:.2f}")
    return "\n".join(lines)
