"""Prediction, in characters a second, from strings to entities, after all start-up."""

import json
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from pathlib import Path
from threading import Thread

from benchmarks.circumstances import ROOT
from benchmarks.speed.building import export_folder, model_folder, peer_folder
from benchmarks.speed.peers import Predict, runtime_peer, stock_pipeline, tuned_pipeline
from benchmarks.speed.setting import Setting, device, thinned
from benchmarks.speed.turns import Clock, Contender, Result, take_turns
from zonek.cli.runtime import prepare_process
from zonek.export.runtime import load_onnx
from zonek.model.modeling_zonek import ARCHITECTURES, load_model
from zonek.model.pipeline_zonek import ZonekPipeline

CHARACTERS = 4_500
SENTENCE = "我曾在高雄住过几天"
SENTENCE_CALLS = 12
STOCK_STEP, FP32_STEP = 4, 2  # the slow contenders get every fourth or second text

Jobs = dict[str, list[list[str]]]  # each job's calls, and each call's texts


def measure(setting: Setting) -> Result:
    peer = peer_folder(setting)
    whole, for_fp32, for_stock = (_jobs(setting, step) for step in (1, FP32_STEP, STOCK_STEP))
    contenders: dict[str, Contender] = {
        "stock": partial(time_calls, partial(stock_pipeline, peer), for_stock),
        "tuned": partial(time_calls, partial(tuned_pipeline, peer), whole),
    }
    for architecture in ARCHITECTURES:
        folder = model_folder(setting, architecture)
        contenders[architecture] = partial(time_calls, partial(_pipeline, folder), whole)
        contenders[f"{architecture} predict"] = partial(_command, folder, whole)
    if device() == "cpu":  # where an export runs
        contenders |= _exports(setting, "fp32", for_fp32) | _exports(setting, "int8", whole)
    return take_turns(contenders, list(whole), setting.rounds)


def _exports(setting: Setting, precision: str, jobs: Jobs) -> dict[str, Contender]:
    peer = peer_folder(setting, with_graphs=True)
    openers: dict[str, partial] = {"bert": partial(runtime_peer, peer, precision)}
    openers |= {name: partial(open_export, export_folder(setting, name, precision)) for name in ARCHITECTURES}
    return {f"{name} onnx {precision}": partial(time_calls, opener, jobs) for name, opener in openers.items()}


def _jobs(setting: Setting, step: int) -> Jobs:
    short, mixed = (
        [example["text"] for example in thinned(setting.sample(*source, CHARACTERS), step)]
        for source in (("youku", "validation"), ("msra", "train"))
    )
    news = [example["text"] for example in setting.examples("msra", "train")]
    count = sum(end <= CHARACTERS * setting.scale / step for end in accumulate(map(len, news)))
    document = "".join(news[: count + 1])
    return {"sentence": [[SENTENCE]] * SENTENCE_CALLS, "youku": [short], "msra": [mixed], "document": [[document]]}


def _pipeline(folder: Path) -> Predict:
    # As a library user has it: without the malloc setting, which the commands and the tuned peers have.
    return ZonekPipeline(load_model(folder), device=device())


def open_export(folder: Path) -> ZonekPipeline:
    prepare_process()  # as its peer does
    return load_onnx(folder)


def time_calls(open_predictor: Callable[[], Predict], jobs: Jobs, clock: Clock, process: int | str = "self") -> None:
    predict = open_predictor()
    predict([SENTENCE])
    while True:
        calls = jobs[clock.start()]
        for texts in calls:
            predict(texts)
        clock.stop(sum(len(text) for texts in calls for text in texts), process)


def _command(folder: Path, jobs: Jobs, clock: Clock) -> None:
    """`zonek predict`, kept running on a pipe. It ends when this process does, as its input closes."""
    command = [sys.executable, "-m", "zonek", "predict", str(folder)]
    process = subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def feed(texts: list[str]) -> None:
        assert process.stdin is not None
        process.stdin.write("".join(json.dumps({"text": text}) + "\n" for text in texts).encode())
        process.stdin.flush()

    def predict(texts: list[str]) -> list[dict]:
        assert process.stdout is not None
        Thread(target=feed, args=(texts,)).start()  # both pipes could fill
        return [json.loads(process.stdout.readline()) for _ in texts]

    time_calls(lambda: predict, jobs, clock, process.pid)
