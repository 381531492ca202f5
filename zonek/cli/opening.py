"""What `predict` and `evaluate` share: the flags that choose how a model runs, and the pipeline that they give."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zonek.errors import InputError, checking_input

if TYPE_CHECKING:
    from zonek.model.pipeline_zonek import ZonekPipeline


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="A model's folder or Hub name, or an exported folder.")
    group = parser.add_argument_group("running the model")
    group.add_argument("--threshold", type=float, help="The score that an entity needs, from 0 to 1.")
    group.add_argument("--lexicon", action="append", metavar="FILE", help="A dictionary whose words join the lexicon.")
    group.add_argument("--device", help="cpu, cuda, cuda:1 and so on. Default: a GPU if there is one.")
    group.add_argument("--dtype", choices=["auto", "float32", "bfloat16", "float16"], default="auto")
    group.add_argument("--batch_size", "--batch-size", type=int, help="Windows in a batch, at most.")


def open_pipeline(args: argparse.Namespace) -> "ZonekPipeline":
    # Imported here, so that a bad flag or file is reported before the seconds that torch takes to load.
    import torch
    from accelerate import PartialState

    from zonek.cli.runtime import prepare_process
    from zonek.export.runtime import OnnxModel
    from zonek.model.checkpoint import is_export
    from zonek.model.modeling_zonek import load_model
    from zonek.model.pipeline_zonek import ZonekPipeline

    prepare_process()
    exported = is_export(args.model)
    if exported and (args.device not in (None, "cpu") or args.dtype not in ("auto", "float32")):
        raise InputError(
            f"{args.model} is an export, which runs on the CPU as it was written. Drop --device and --dtype."
        )
    state = PartialState(cpu=exported or args.device == "cpu" or not torch.accelerator.is_available())
    model = OnnxModel(args.model) if exported else load_model(args.model)
    with checking_input():
        processor = _with_dictionaries(model.processor, args.lexicon or [])
        device = _check_device(args.device) if args.device else state.device
        options = {"dtype": args.dtype, "threshold": args.threshold, "batch_size": args.batch_size}
        return ZonekPipeline(model.to(device), processor, device=device, **options)


def _with_dictionaries(processor: Any, paths: list[str]) -> Any:
    from zonek.model.lexicon import NO_TAG
    from zonek.training.dictionaries import read_dictionary

    tags = processor.lexicon.tags
    for path in paths:
        name = Path(path).stem  # a gazetteer that the model was trained with gave its words this tag
        processor = processor.with_words(read_dictionary(path, tags, name if name in tags else NO_TAG))
    return processor


def _check_device(name: str) -> Any:
    import torch

    try:
        return torch.empty(0, device=int(name) if name.isdecimal() else name).device
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"--device {name} cannot be used: {str(error).splitlines()[0]}") from error
