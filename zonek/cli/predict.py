"""zonek predict MODEL [FILE]"""

import argparse
import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from queue import Queue
from threading import Thread
from typing import Any

from tqdm import tqdm

from zonek.cli.highlight import highlight, wants_colour
from zonek.cli.opening import add_model_arguments, open_pipeline
from zonek.cli.reading import use_utf8_output
from zonek.data import read_records
from zonek.errors import InputError

CHUNK_RECORDS = 4096
CHUNK_CHARACTERS = 30_000  # per process: enough to sort by length, and few enough for progress to show

Records = list[dict[str, Any]]


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="zonek predict", description="Find the entities in texts.")
    add_model_arguments(parser)
    parser.add_argument(
        "file", nargs="?", metavar="FILE", help="Text lines, JSON Lines, CSV or Parquet. Default: stdin."
    )
    parser.add_argument("--text_column_name", "--text-column-name", metavar="NAME", help="The field with the text.")
    parser.add_argument("--json", action="store_true", help="Print JSON Lines on a terminal too.")
    args = parser.parse_intermixed_args(argv)
    path = None if args.file == "-" else args.file
    processes = int(os.environ.get("WORLD_SIZE", 1))
    if path is None and processes > 1:
        raise InputError("Several processes cannot share standard input. Name a file.")
    records = read_records(path, args.text_column_name)
    if path is None:
        total, chunks = None, _as_they_arrive(records)
    else:
        whole = list(records)  # so that a bad record is reported before any work is done
        total, chunks = len(whole), _in_chunks(whole, CHUNK_CHARACTERS * processes)

    ner = open_pipeline(args)
    from zonek.cli.runtime import leave_process_group
    from zonek.evaluation.parallel import find_spans_together, is_main_process
    from zonek.model.spans import with_predictions

    use_utf8_output()
    on_terminal = sys.stdout.isatty()
    is_main = is_main_process()
    with tqdm(total=total, unit=" texts", disable=None if is_main and not on_terminal else True) as progress:
        for chunk in chunks:
            found = find_spans_together(ner, [record["text"] for record in chunk])
            for record, spans in zip(chunk, found, strict=True) if is_main else ():
                if on_terminal and not args.json:
                    print(highlight(record["text"], spans, ner.processor.labels, colour=wants_colour()))
                else:
                    print(json.dumps(with_predictions(record, spans), ensure_ascii=False))
            sys.stdout.flush()
            progress.update(len(chunk))
    leave_process_group()


def _in_chunks(records: Iterable[dict[str, Any]], characters: int) -> Iterator[Records]:
    chunk, size = [], 0
    for record in records:
        chunk.append(record)
        size += len(record["text"]) + 1
        if size >= characters:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _as_they_arrive(records: Iterator[dict[str, Any]]) -> Iterator[Records]:
    """Whatever has come in so far: a typed line is answered at once, and a fast pipe still fills the batches."""
    waiting: Queue[Any] = Queue(CHUNK_RECORDS)

    def read() -> None:
        try:
            for record in records:
                waiting.put(record)
            waiting.put(None)
        except Exception as error:
            waiting.put(error)

    Thread(target=read, daemon=True).start()
    while True:
        arrived = [waiting.get()]
        arrived += [waiting.get() for _ in range(waiting.qsize())]
        yield from _in_chunks((item for item in arrived if isinstance(item, dict)), CHUNK_CHARACTERS)
        if isinstance(arrived[-1], Exception):
            raise arrived[-1]
        if arrived[-1] is None:
            return
