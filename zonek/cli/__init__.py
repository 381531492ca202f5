"""The `zonek` command. Each subcommand is a module with `main(argv)`, imported only when called."""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from zonek.errors import InputError

COMMANDS = {
    "train": "train, evaluate, save and push a model",
    "predict": "find the entities in texts",
    "evaluate": "score a model on a labelled file",
    "convert": "turn any supported file into JSON Lines or a labelling tool's import file",
    "check": "count what labelled files hold, and list what would hurt training",
    "export": "write a model as ONNX",
    "demo": "train on the bundled sample, then tag a few sentences",
}


@contextmanager
def plain_errors() -> Iterator[None]:
    """Exit with one message and no traceback on a fault that the user can mend."""
    try:
        yield
    except BrokenPipeError:  # the reader, `head` for one, has all it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (InputError, OSError) as error:
        sys.exit(f"zonek: error: {error}")


def main(argv: Sequence[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(prog="zonek", description="Chinese named-entity recognition.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    command = parser.parse_args(argv[:1]).command
    with plain_errors():
        import_module(f"zonek.cli.{command}").main(argv[1:])
