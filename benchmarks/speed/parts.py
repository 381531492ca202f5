"""The smaller sections: the bare product, the processor, the lexicon, the largest batch and start-up."""

import json
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median

import torch
from transformers import AutoConfig

from benchmarks.circumstances import ROOT
from benchmarks.speed.building import model_folder
from benchmarks.speed.setting import BATCH_SIZE, Setting, device
from benchmarks.speed.training import run_ner
from benchmarks.speed.turns import Clock, Result, alone, memory_mb, take_turns
from zonek.data import Example
from zonek.model.layers import has_native_bf16
from zonek.model.lexicon import Lexicon
from zonek.model.processing_zonek import ZonekProcessor
from zonek.training.dictionaries import jieba_lexicon

PROCESSOR_CHARACTERS = 100_000
LABELS = 50


def measure_product(setting: Setting) -> Result:
    """GFLOP/s of the encoder's widest product, and what a character costs: together, the limit."""
    config = AutoConfig.from_pretrained(setting.encoder)
    width, wider = config.hidden_size, config.intermediate_size
    shape = (round(1024 * setting.scale), width, wider)
    kinds = ["float32", "int8"] + ["bfloat16"] * has_native_bf16(torch.device(device()))
    rates = take_turns({kind: partial(_multiply, kind, shape) for kind in kinds}, ["product"], setting.rounds)
    cost = 2 * config.num_hidden_layers * (4 * width**2 + 2 * width * wider) / 1e9
    return {"shape": shape, "gflops": rates["product"], "gflop_per_character": cost}


def _multiply(kind: str, shape: tuple[int, int, int], clock: Clock) -> None:
    rows, inner, columns = shape
    left, right = ((10 * torch.randn(size, inner)).to(device(), getattr(torch, kind)) for size in (rows, columns))
    multiply = partial(torch._int_mm if kind == "int8" else torch.mm, left, right.T)
    multiply()
    while True:
        clock.start()
        for _ in range(10):
            multiply()
        clock.stop(10 * 2 * rows * inner * columns / 1e9)


def measure_processor(setting: Setting) -> Result:
    """Characters a second on one thread, from texts to tensors with words and pinyin. Each round has new texts."""
    sample = setting.sample("msra", "train", PROCESSOR_CHARACTERS * setting.rounds)
    shares = [[example["text"] for example in sample[index :: setting.rounds]] for index in range(setting.rounds)]
    contender = partial(_process, model_folder(setting, "global_pointer"), shares)
    return take_turns({"processor": contender}, ["msra"], setting.rounds)["msra"]["processor"]


def _process(folder: Path, shares: list[list[str]], clock: Clock) -> None:
    torch.set_num_threads(1)
    processor = ZonekProcessor.from_pretrained(folder)
    processor.encode("南京")
    for texts in shares:
        clock.start()
        for start in range(0, len(texts), BATCH_SIZE):
            processor.pad([processor.encode(text) for text in texts[start : start + BATCH_SIZE]])
        clock.stop(sum(map(len, texts)))
    clock.start()


def measure_lexicon(setting: Setting) -> Result:
    """Loading jieba's list as a checkpoint holds it, up to the first match, in a new process each round."""
    path, lexicon = setting.work / "lexicon.safetensors", jieba_lexicon()
    lexicon.save(path)
    seconds, added = zip(*(alone(_load_lexicon, path) for _ in range(setting.rounds)), strict=True)
    return {"words": len(lexicon.table), "seconds": round(median(seconds), 3), "added_mb": round(median(added))}


def _load_lexicon(path: Path) -> tuple[float, float]:
    before, started = memory_mb("VmRSS"), time.perf_counter()
    Lexicon.load(path).match("南京")
    return time.perf_counter() - started, memory_mb() - before


def measure_memory(setting: Setting) -> Result:
    """GlobalPointer on a batch of full windows. Two steps, as the optimiser's state exists only after the first."""
    length = AutoConfig.from_pretrained(setting.encoder).max_position_embeddings - 2
    news = "".join(example["text"] for example in setting.examples("msra", "train")[:1000])
    examples = [
        Example(
            text=news[row * length : (row + 1) * length],
            entities=[{"start": 2 * index, "end": 2 * index + 2, "label": f"L{index}"} for index in range(LABELS)],
        )
        for row in range(BATCH_SIZE)
    ]
    laps = take_turns({"batch": partial(run_ner, setting, examples, "global_pointer", 3)}, ["step"], 2)
    return {"labels": LABELS, "characters": length, "batch": BATCH_SIZE} | laps["step"]["batch"]


def measure_startup(setting: Setting) -> Result:
    """Seconds from the start of each command to its end, on a file of one line."""
    path = setting.work / "line.jsonl"
    path.write_text(json.dumps({"text": "南京", "entities": [{"start": 0, "end": 2, "label": "LOC"}]}) + "\n")
    commands = {"--help": [], "convert": [str(path)], "check": [str(path)]}
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(setting.rounds):
        for name, arguments in commands.items():
            started = time.perf_counter()
            subprocess.run([sys.executable, "-m", "zonek", name, *arguments], cwd=ROOT, capture_output=True, check=True)
            seconds[name].append(time.perf_counter() - started)
    return {name: round(median(times), 3) for name, times in seconds.items()}
