"""Runs the chosen sections, merges them into the record, and prints its tables."""

import argparse
import json
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.circumstances import circumstances
from benchmarks.pages import fill_page
from benchmarks.speed import parts, precision, prediction, training
from benchmarks.speed.setting import Setting, device
from benchmarks.speed.tables import render
from zonek.errors import InputError
from zonek.model.modeling_zonek import find_architecture
from zonek.training.creation import DEFAULT_ENCODER

SECTIONS = {
    "product": parts.measure_product,
    "training": training.measure,
    "prediction": prediction.measure,
    "precision": precision.measure,
    "processor": parts.measure_processor,
    "lexicon": parts.measure_lexicon,
    "memory": parts.measure_memory,
    "startup": parts.measure_startup,
}
GPU_SECTIONS = ("product", "training", "prediction")  # the others check targets that are set for a CPU
GPU_SCALE = 16


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description="Time zonek against plain BERT.")
    parser.add_argument("--data_dir", help="Holds the folders weibo, youku and msra. Default: download them.")
    parser.add_argument("--models", nargs="+", type=Path, default=[], metavar="DIR", help="Models trained on Weibo.")
    parser.add_argument("--only", nargs="*", choices=list(SECTIONS), help="The sections to run. None only prints.")
    parser.add_argument("--record", type=Path, help="Default: cpu.json or cuda.json, beside this code.")
    parser.add_argument("--page", type=Path, help="A page of the docs whose tables are to be rewritten.")
    parser.add_argument("--encoder", default=DEFAULT_ENCODER)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scale", type=float, help=f"Multiplies each sample. Default: 1, and {GPU_SCALE} on a GPU.")
    args = parser.parse_args(argv)
    sections, scale = (GPU_SECTIONS, GPU_SCALE) if device() == "cuda" else (tuple(SECTIONS), 1)
    scale = args.scale or scale
    path = args.record or Path(__file__).with_name(f"{device()}.json")
    record = json.loads(path.read_text()) if path.exists() else {}
    trained = _by_architecture(args.models)
    # Kept with each section, as a record may be merged from several runs.
    conditions = circumstances() | {"encoder": Path(args.encoder).name, "rounds": args.rounds, "scale": scale}
    with TemporaryDirectory() as work:
        setting = Setting(args.encoder, args.data_dir, Path(work), args.rounds, scale, trained)
        for name in sections if args.only is None else args.only:
            print(name, file=sys.stderr)
            started = time.perf_counter()
            if results := SECTIONS[name](setting):  # without --models, the F1 of an earlier run stays
                seconds = round(time.perf_counter() - started)
                record[name] = conditions | {"trained": sorted(trained), "seconds": seconds, "results": results}
                path.write_text(json.dumps(record, indent=1) + "\n")
    print(render(record))
    if args.page:
        fill_page(args.page, render(record))


def _by_architecture(folders: list[Path]) -> dict[str, Path]:
    trained: dict[str, Path] = {}
    for folder in folders:
        architecture = find_architecture(folder) if folder.is_dir() else None
        if architecture is None or architecture in trained:
            raise InputError(f"--models takes one zonek model's folder for each architecture, and {folder} is not one.")
        trained[architecture] = folder.resolve()
    return trained
