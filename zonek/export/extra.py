"""The optional packages, imported only when an export is written or run."""

from importlib import import_module
from typing import Any

from zonek.errors import InputError


def import_extra(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise InputError(f"ONNX needs the package {name}. Add it with: pip install onnx onnxruntime") from error
