"""What the commands that read a labelled file share: the flags of `ReadOptions`, and output in UTF-8."""

import argparse
import io
import sys
from dataclasses import fields
from typing import Any

from zonek.data import ReadOptions


def add_read_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading labelled files")
    for field in fields(ReadOptions):
        settings: dict[str, Any] = dict(field.metadata)
        if field.type is bool:
            settings["action"] = "store_true"
        elif field.type == list[str] | None:
            settings |= {"nargs": "+", "metavar": "NAME"}
        elif "choices" not in settings:
            settings["metavar"] = "NAME"
        # Both spellings, as HfArgumentParser takes in `zonek train`.
        group.add_argument(f"--{field.name}", f"--{field.name.replace('_', '-')}", **settings)


def read_options(args: argparse.Namespace) -> dict[str, Any]:
    return {field.name: getattr(args, field.name) for field in fields(ReadOptions)}


def use_utf8_output() -> None:
    """Chinese Windows would write a redirected output as GBK, which lacks many characters."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
