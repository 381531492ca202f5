"""Finds a checkpoint's files, in a folder or on the Hub, and says plainly what is wrong with them."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from transformers.utils import cached_file

from .configuration_zonek import FORMAT_VERSION

GRAPH_FILE = "model.onnx"
_HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "revision", "subfolder", "token")


class CheckpointError(OSError):
    pass


def is_export(folder: str | PathLike) -> bool:
    return Path(folder, GRAPH_FILE).is_file()


def match_permissions(like: Path, *patterns: str) -> None:
    """safetensors and onnx write files that only their owner can read, whatever the umask."""
    with suppress(OSError):  # a mounted bucket has no permissions to set
        for pattern in patterns:
            for path in like.parent.glob(pattern):
                shutil.copymode(like, path)


def hub_options(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in _HUB_OPTIONS if options.get(name) is not None}


def find_file(source: str | PathLike, name: str, options: Mapping[str, Any]) -> Path:
    try:
        if (path := cached_file(source, name, **hub_options(options))) is None:
            raise FileNotFoundError(name)
        return Path(path)
    except OSError as error:
        if Path(source).is_dir():
            raise CheckpointError(f"{source} has no {name}. Name a whole model folder, or copy it again.") from error
        raise CheckpointError(
            f"{source} is neither a folder nor a Hub model whose {name} can be fetched. Check the name, the "
            f"network, and `hf auth login` if it is private. ({str(error).splitlines()[0]})"
        ) from error


@contextmanager
def reading(source: str | PathLike, name: str) -> Iterator[None]:
    try:
        yield
    except (SafetensorError, json.JSONDecodeError, UnicodeDecodeError) as error:
        raise CheckpointError(f"{name} in {source} is cut off or damaged ({error}). Copy it again.") from error


def read_json(source: str | PathLike, name: str, options: Mapping[str, Any]) -> dict[str, Any]:
    with reading(source, name):
        return json.loads(find_file(source, name, options).read_text("utf-8"))


def read_config(source: str | PathLike, options: Mapping[str, Any]) -> dict[str, Any]:
    config = read_json(source, "config.json", options)
    if config.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
        raise CheckpointError(
            f"{source} has checkpoint format {config['format_version']}, and this zonek reads up to "
            f"{FORMAT_VERSION}. Upgrade zonek."
        )
    return config
