"""Chinese named-entity recognition for the Hugging Face ecosystem."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from zonek.data import read_examples as read_examples
    from zonek.export.runtime import load_onnx as load_onnx
    from zonek.model.configuration_zonek import BertLexiconGatConfig as BertLexiconGatConfig
    from zonek.model.configuration_zonek import ChineseBertGlobalPointerConfig as ChineseBertGlobalPointerConfig
    from zonek.model.modeling_zonek import BertLexiconGatForNER as BertLexiconGatForNER
    from zonek.model.modeling_zonek import ChineseBertGlobalPointerForNER as ChineseBertGlobalPointerForNER
    from zonek.model.modeling_zonek import load_model as load_model
    from zonek.model.pipeline_zonek import ZonekPipeline as ZonekPipeline
    from zonek.model.processing_zonek import ZonekProcessor as ZonekProcessor
    from zonek.training.arguments import ZonekTrainingArguments as ZonekTrainingArguments
    from zonek.training.batches import ZonekCollator as ZonekCollator
    from zonek.training.creation import create_model as create_model
    from zonek.training.trainer import ZonekTrainer as ZonekTrainer

# Imported on first use, so that the commands that only read files start without torch.
_MODULES = {
    "read_examples": "data",
    "load_onnx": "export.runtime",
    "BertLexiconGatConfig": "model.configuration_zonek",
    "ChineseBertGlobalPointerConfig": "model.configuration_zonek",
    "BertLexiconGatForNER": "model.modeling_zonek",
    "ChineseBertGlobalPointerForNER": "model.modeling_zonek",
    "load_model": "model.modeling_zonek",
    "ZonekPipeline": "model.pipeline_zonek",
    "ZonekProcessor": "model.processing_zonek",
    "ZonekTrainingArguments": "training.arguments",
    "ZonekCollator": "training.batches",
    "create_model": "training.creation",
    "ZonekTrainer": "training.trainer",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'zonek' has no attribute {name!r}")
    return getattr(import_module(f"zonek.{_MODULES[name]}"), name)
