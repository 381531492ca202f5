"""zonek train [RECIPE.yaml] [flags]"""

import json
import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from difflib import get_close_matches
from typing import Any, NoReturn

import yaml
from transformers import HfArgumentParser
from transformers.hf_argparser import string_to_bool

from zonek.cli.reading import add_read_arguments, read_options, use_utf8_output
from zonek.cli.runtime import leave_process_group, prepare_process
from zonek.data import ReadOptions, read_text
from zonek.errors import InputError, checking_input
from zonek.model.modeling_zonek import ARCHITECTURES
from zonek.training.arguments import STUDENT_RATE, ZonekTrainingArguments
from zonek.training.corpus import DataArguments, NamedCorpus
from zonek.training.creation import model_settings
from zonek.training.run import STAGES, ModelArguments, Run, execute

# Flags of transformers' run_ner.py that ask for what zonek always does, or has no need of.
NEEDLESS_FLAGS = (
    "ignore_mismatched_sizes",
    "label_all_tokens",
    "overwrite_cache",
    "pad_to_max_length",
    "return_entity_level_metrics",
    "task_name",
    "trust_remote_code",
)


class Parser(HfArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. `zonek train --help` lists the flags.")

    def refuse_unknown(self, name: str, where: str) -> NoReturn:
        close = get_close_matches(name, [action.dest for action in self._actions], n=1)
        self.error(f"{where} {name!r} is unknown" + (f". The nearest is {close[0]!r}" if close else ""))


def main(argv: Sequence[str], corpora: Mapping[str, NamedCorpus] | None = None) -> None:
    run = parse(argv, corpora or {})
    prepare_process()
    use_utf8_output()
    if run.model.token:
        os.environ["HF_TOKEN"] = run.model.token  # for a private dataset too
    if run.training.process_index > 0:
        logging.getLogger("zonek").setLevel(logging.ERROR)
    results = execute(run)
    leave_process_group()
    if run.training.process_index == 0:
        for prefix, split in (("eval", "Dev"), ("predict", "Test")):
            if f"{prefix}_f1" in results:
                precision, recall, f1 = (100 * results[f"{prefix}_{name}"] for name in ("precision", "recall", "f1"))
                print(f"{split} F1 {f1:.2f} (precision {precision:.2f}, recall {recall:.2f})")
        print(f"{'The model and its' if 'train_loss' in results else 'The'} results are in {run.training.output_dir}")
        if run.training.push_to_hub:
            print(f"It is on the Hub as {run.training.hub_model_id}")
        elif run.training.hub_model_id:
            print("It was not pushed: that takes --push_to_hub")


def parse(argv: Sequence[str], corpora: Mapping[str, NamedCorpus]) -> Run:
    kinds: Any = (ModelArguments, DataArguments, ZonekTrainingArguments)
    parser = Parser(kinds, prog="zonek train", usage="%(prog)s [RECIPE.yaml] [flags]", allow_abbrev=False)
    parser.set_defaults(**dict.fromkeys(STAGES))
    add_read_arguments(parser)
    settings = _add_model_settings(parser)
    for name in NEEDLESS_FLAGS:
        parser.add_argument(f"--{name}", nargs="?", help="Accepted from transformers' run_ner.py, and has no effect.")
    if argv and not argv[0].startswith("-"):
        argv = [*_recipe_flags(parser, argv[0], overridden=argv[1:]), *argv[1:]]
    args, _ = parser.parse_known_args(argv)
    if args.teacher and not args.freeze_encoder:
        parser.set_defaults(learning_rate=STUDENT_RATE)
    args, unknown = parser.parse_known_args(argv)
    if unknown and not unknown[0].startswith("-"):
        parser.error(f"{unknown[0]!r} follows no flag. A recipe comes first, before the flags")
    if unknown:
        parser.refuse_unknown(unknown[0].lstrip("-").split("=")[0], "The flag")
    given = vars(args)
    with checking_input():
        model, data, training = (kind(**{f.name: given[f.name] for f in fields(kind) if f.init}) for kind in kinds)
    return Run(
        model=model,
        data=data,
        reading=ReadOptions(**read_options(args)),
        training=training,
        stages={stage: given[stage] for stage in STAGES if given[stage] is not None},
        settings={name: given[name] for name in settings if given[name] is not None},
        corpora=corpora,
    )


def _add_model_settings(parser: Parser) -> list[str]:
    group = parser.add_argument_group("the model's parts and sizes")
    by_architecture = {architecture: model_settings(architecture) for architecture in ARCHITECTURES}
    defaults = {name: default for settings in by_architecture.values() for name, default in settings.items()}
    for name, default in defaults.items():
        owners = " and ".join(architecture for architecture, settings in by_architecture.items() if name in settings)
        kind: dict[str, Any] = {"type": type(default), "metavar": "N"}
        if isinstance(default, bool):
            kind = {"type": string_to_bool, "nargs": "?", "const": True, "metavar": "true|false"}
        group.add_argument(f"--{name}", f"--{name.replace('_', '-')}", help=f"For {owners}; usually {default}.", **kind)
    return list(defaults)


def _recipe_flags(parser: Parser, path: str, overridden: Sequence[str]) -> list[str]:
    """The recipe as flags, so that it is checked as they are."""
    try:
        recipe = yaml.safe_load(read_text(path))
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(recipe, dict):
        raise InputError(f"{path} is not a recipe, which has lines of `flag: value`. Data go after --train_file.")
    actions = {action.dest: action for action in parser._actions}
    given = {flag[2:].split("=")[0].replace("-", "_") for flag in overridden if flag.startswith("--")}
    flags = []
    for key, value in recipe.items():
        if key not in actions:
            parser.refuse_unknown(str(key), f"{path}: the key")
        if key in given or value is None:
            continue
        if actions[key].const is True and actions[key].nargs == 0:
            flags += [f"--{key}"] * bool(value)
        elif value is False and "no" in (actions[key].choices or ()):  # YAML reads `no` as false
            flags += [f"--{key}", "no"]
        else:
            values = value if isinstance(value, list) else [json.dumps(value) if isinstance(value, dict) else value]
            flags += [f"--{key}", *(os.path.expanduser(str(value)) for value in values)]  # noqa: PTH111
    return flags
