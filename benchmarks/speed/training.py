"""Training, in characters a second: a round is one epoch over a sample of Weibo, after all start-up."""

import json
import runpy
import sys
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoTokenizer, BertForTokenClassification, DataCollatorForTokenClassification, TrainerCallback

from benchmarks.circumstances import ROOT
from benchmarks.speed.building import peer_folder
from benchmarks.speed.setting import BATCH_SIZE, Setting, device, thinned
from benchmarks.speed.turns import Clock, Contender, Result, take_turns
from zonek.cli.runtime import prepare_process
from zonek.data import Example
from zonek.model.layers import has_native_bf16
from zonek.model.modeling_zonek import ARCHITECTURES

CHARACTERS = 5_000
STOCK_STEP = 4  # the stock Trainer gets every fourth text


def measure(setting: Setting) -> Result:
    sample, peer = setting.sample("weibo", "train", CHARACTERS), peer_folder(setting)
    epochs = setting.rounds + 1  # so that each is left waiting for a turn, and none goes on to save
    contenders: dict[str, Contender] = {
        "stock": partial(_train_peer, peer, thinned(sample, STOCK_STEP), epochs, tuned=False),
        "tuned": partial(_train_peer, peer, sample, epochs, tuned=True),
    }
    for architecture in ARCHITECTURES:
        contenders[architecture] = partial(run_ner, setting, sample, architecture, epochs)
    return take_turns(contenders, ["weibo"], setting.rounds)


def run_ner(setting: Setting, examples: list[Example], architecture: str, epochs: int, clock: Clock) -> None:
    """The script itself, at its defaults."""
    path = setting.work / f"{architecture}.jsonl"
    path.write_text("".join(json.dumps(example) + "\n" for example in examples))
    flags = {"train_file": path, "output_dir": setting.work / f"{architecture}_run", "architecture": architecture}
    flags |= {"model_name_or_path": setting.encoder} | _schedule(epochs)
    sys.argv = ["run_ner.py", *(f"--{name}={value}" for name, value in flags.items())]
    transformers.trainer.DEFAULT_CALLBACKS.append(_EpochsInTurn(clock, examples))  # type: ignore[arg-type]
    runpy.run_path(str(ROOT / "run_ner.py"), run_name="__main__")


def _train_peer(folder: Path, examples: list[Example], epochs: int, clock: Clock, *, tuned: bool) -> None:
    on_cpu = device() == "cpu"
    options: dict[str, Any] = _schedule(epochs) | {"dataloader_pin_memory": not on_cpu}
    if tuned:
        prepare_process()
        bf16 = has_native_bf16(torch.device(device()))
        options |= {"use_cpu": on_cpu, "bf16": bf16, "fp16": not bf16 and not on_cpu}
        # The sample comes in groups of like length, so in order it has less padding than `group_by_length` leaves.
        options |= {"per_device_train_batch_size": BATCH_SIZE, "train_sampling_strategy": "sequential"}
    model = BertForTokenClassification.from_pretrained(
        folder, attn_implementation="eager" if tuned and on_cpu else None
    )
    tokenizer = AutoTokenizer.from_pretrained(folder)
    rows = [_encode(example, tokenizer, list((model.config.id2label or {}).values())) for example in examples]
    args = transformers.TrainingArguments(str(folder / "run"), **options)
    args._n_gpu = min(args.n_gpu, 1)  # as zonek uses
    collator = DataCollatorForTokenClassification(tokenizer)
    transformers.Trainer(model, args, collator, rows, callbacks=[_EpochsInTurn(clock, examples)]).train()


def _schedule(epochs: int) -> dict[str, Any]:
    nothing_else = {"eval_strategy": "no", "save_strategy": "no", "logging_strategy": "no", "disable_tqdm": True}
    return {"num_train_epochs": epochs} | nothing_else


def _encode(example: Example, tokenizer: Any, tags: list[str]) -> dict[str, list[int]]:
    """One token for each character, as transformers' run_ner.py gives on these corpora."""
    labels = [0] * len(example["text"])
    for span in example["entities"]:
        for place in range(span["start"], span["end"]):
            labels[place] = tags.index(f"{'B' if place == span['start'] else 'I'}-{span['label']}")
    ids = tokenizer.convert_tokens_to_ids([tokenizer.cls_token, *example["text"], tokenizer.sep_token])
    return {"input_ids": ids, "labels": [-100, *labels, -100]}


class _EpochsInTurn(TrainerCallback):
    def __init__(self, clock: Clock, examples: list[Example]) -> None:
        self.clock, self.characters = clock, sum(len(example["text"]) for example in examples)

    def on_epoch_begin(self, *unused: Any, **ignored: Any) -> None:
        self.clock.start()

    def on_epoch_end(self, *unused: Any, **ignored: Any) -> None:
        self.clock.stop(self.characters)
