"""What both models do as Hugging Face models: start, load, save and push, always with their processor."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from pickle import UnpicklingError
from typing import Any
from zipfile import is_zipfile

from torch import nn
from transformers import PreTrainedModel

from .checkpoint import CheckpointError, is_export, match_permissions, read_config, reading
from .configuration_zonek import ZonekConfig
from .encoder import Encoder
from .hub import open_repo, upload_model
from .layers import ZeroLinear
from .pipeline_zonek import ZonekPipeline
from .processing_zonek import ZonekProcessor


class ZonekPreTrainedModel(PreTrainedModel):
    config: ZonekConfig
    bert: Encoder
    processor: ZonekProcessor | None = None
    base_model_prefix = "bert"
    supports_gradient_checkpointing = True
    accepts_loss_kwargs = False  # the loss is a mean; else the Trainer takes it for a sum
    config_class: Any
    _auto_class: Any = "AutoModel"
    _supports_sdpa = True
    _keep_in_fp32_modules_strict = ["crf"]  # noqa: RUF012

    def _init_weights(self, module: nn.Module) -> None:
        # transformers leaves parameters that it does not know as uninitialised memory.
        in_encoder = any(module is part for part in self.bert.modules())
        reset = getattr(module, "reset_parameters", None)
        if reset is not None and (isinstance(module, ZeroLinear) or not in_encoder):
            reset()
        else:
            super()._init_weights(module)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.bert.embeddings.word_embeddings

    @classmethod
    def from_pretrained(cls, source: str | PathLike, *args: Any, **options: Any) -> Any:  # type: ignore[override]
        """Load a zonek checkpoint whole, or a bare BERT or ChineseBERT under a new head."""
        model_type = read_config(source, options).get("model_type", "bert")
        if model_type not in ("bert", cls.config_class.model_type):
            raise CheckpointError(
                f"{source} is a {model_type!r} model. {cls.__name__} loads its own checkpoints, and encoders whose "
                "model_type is 'bert' (BERT, RoBERTa-wwm, MacBERT, RBT3, ChineseBERT)."
            )
        if model_type != "bert" and is_export(source) and not any(Path(source).glob("model*.safetensors")):
            raise CheckpointError(f"{source} is an export, which can only predict. Name the trained model instead.")
        wants_report = options.pop("output_loading_info", False)
        with reading(source, "model.safetensors"), _reading_pickle(source):
            loaded: Any = super().from_pretrained(source, *args, output_loading_info=True, **options)
        model, report = loaded
        missing, unused = sorted(report["missing_keys"]), sorted(report["unexpected_keys"])
        if model_type == "bert":
            if any("glyph_map" in name for name in unused) and not model.config.chinesebert:
                model.config.chinesebert = True  # only its weights tell ChineseBERT from BERT
                return cls.from_pretrained(
                    source, *args, **options | {"config": model.config, "output_loading_info": wants_report}
                )
            missing = [name for name in missing if name.startswith("bert.") and "pinyin_adapter" not in name]
            unused = [name for name in unused if "embeddings." in name and not name.endswith("_ids")]
        else:
            model.processor = ZonekProcessor.from_pretrained(source, **options)
        if missing or unused:
            raise CheckpointError(
                f"The weights in {source} do not fit {cls.__name__}: {len(missing)} are missing {missing[:3]} and "
                f"{len(unused)} are left over {unused[:3]}."
            )
        return (model, report) if wants_report else model

    def save_pretrained(self, save_directory: str | PathLike, is_main_process: bool = True, **options: Any) -> None:  # type: ignore[override]
        if options.pop("push_to_hub", False):
            raise ValueError("Use model.push_to_hub(repo_id): it adds the model card and makes the repo private.")
        model_class = f"modeling_zonek.{type(self).__name__}"
        self.config.auto_map = {
            "AutoConfig": f"configuration_zonek.{type(self.config).__name__}",
            "AutoModel": model_class,
            "AutoModelForTokenClassification": model_class,
            "AutoProcessor": f"processing_zonek.{ZonekProcessor.__name__}",
        }
        pipeline = {"impl": f"pipeline_zonek.{ZonekPipeline.__name__}", "pt": ["AutoModelForTokenClassification"]}
        self.config.custom_pipelines = {"token-classification": pipeline}
        # Under an old encoder's names (gamma, beta), the Trainer would skip every LayerNorm when it reloads.
        options["save_original_format"] = False
        super().save_pretrained(save_directory, is_main_process, **options)
        if is_main_process:
            match_permissions(Path(save_directory, "config.json"), "model*.safetensors")
        if is_main_process and self.processor is not None:
            self.processor.save_pretrained(save_directory)

    def push_to_hub(self, repo_id: str, *, private: bool | None = None, **options: Any) -> Any:  # type: ignore[override]
        """Push weights, code, processor and card. The repo must be private, unless `private=False`."""
        return upload_model(self, open_repo(repo_id, private=private, token=options.get("token")), **options)


@contextmanager
def _reading_pickle(source: str | PathLike) -> Iterator[None]:
    """Older encoders, ChineseBERT among them, come as one pickle, whose faults torch reports in many ways."""
    try:
        yield
    except (OSError, RuntimeError, EOFError, UnpicklingError) as error:
        weights = Path(source, "pytorch_model.bin")
        if weights.is_file() and not is_zipfile(weights) and not Path(source, "model.safetensors").exists():
            raise CheckpointError(
                f"{weights} cannot be read. If it is cut off, copy it again, or run `git lfs pull`."
            ) from error
        raise
