"""What bf16 and the exports do to a trained model's entities, on Weibo's dev split."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks.speed.building import export_folder
from benchmarks.speed.setting import Setting, device
from benchmarks.speed.turns import Result, alone
from zonek.cli.runtime import prepare_process
from zonek.data import Example
from zonek.evaluation import score_spans
from zonek.export.runtime import load_onnx
from zonek.model.layers import has_native_bf16
from zonek.model.modeling_zonek import load_model
from zonek.model.pipeline_zonek import ZonekPipeline


def measure(setting: Setting) -> Result:
    examples, results = setting.examples("weibo", "validation"), {}
    for architecture, folder in setting.trained.items():
        exports = {f"onnx {kind}": export_folder(setting, architecture, kind) for kind in ("fp32", "int8")}
        results[architecture] = alone(_score, folder, exports, examples)
    return results


def _score(folder: Path, exports: dict[str, Path], examples: list[Example]) -> Result:
    prepare_process()
    model = load_model(folder)
    pipelines = {name: ZonekPipeline(model, device=device(), dtype=name) for name in ("float32", "bfloat16")}
    pipelines |= {name: load_onnx(path) for name, path in exports.items()}
    is_native = has_native_bf16(torch.device(device()))
    results, entities = {}, {}
    for name, ner in pipelines.items():
        with _WidenedProducts() if name == "bfloat16" and not is_native else nullcontext():
            found = ner.find_spans([example["text"] for example in examples])
        entities[name] = {(row, s["start"], s["end"], s["label"]) for row, spans in enumerate(found) for s in spans}
        results[name] = {
            "f1": round(100 * score_spans(found, [example["entities"] for example in examples])["f1"], 2),
            "entities": len(entities[name]),
            "changed": len(entities[name] ^ entities["float32"]),
        }
    results["bfloat16"]["emulated"] = not is_native
    return results


class _WidenedProducts(TorchDispatchMode):
    """Multiplies bf16 values in fp32 and rounds the sum, as bf16 instructions do. torch's fallback is far slower."""

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if operator.overloadpacket.__name__ in ("mm", "addmm", "bmm") and args[0].dtype == torch.bfloat16:
            return operator(*(tensor.float() for tensor in args), **kwargs or {}).bfloat16()
        return operator(*args, **kwargs or {})
