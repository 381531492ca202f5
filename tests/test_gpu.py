"""What only a GPU can show: `ZONEK_TEST_GPU=0 pytest tests/test_gpu.py`. The CPU is the reference."""

import json

import pytest
import torch

from zonek import ZonekPipeline, load_model
from zonek.cli import main

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

PRECISIONS = {"bf16": {"bf16": None}, "fp16": {"fp16": True}, "no": {}}


def places(found):
    return [[(span["start"], span["end"], span["label"]) for span in spans] for spans in found]


def assert_learnt(folder, examples):
    assert json.loads((folder / "all_results.json").read_text())["eval_f1"] > 0.9
    found = ZonekPipeline(load_model(folder), device="cpu").find_spans(example["text"] for example in examples)
    wanted = places(example["entities"] for example in examples)
    assert sum(ours == theirs for ours, theirs in zip(places(found), wanted, strict=True)) > 0.9 * len(examples)


def test_the_loss_and_the_gradients_are_the_cpus(architecture, build, examples, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    results = []
    for device in ("cpu", "cuda"):
        model, processor = build(architecture)
        for module in model.to(device).modules():
            module.training = isinstance(module, torch.nn.LSTM)  # cuDNN gives gradients only then
        batch = processor.pad([processor.encode(example["text"], example["entities"]) for example in examples[:12]])
        loss = model(**{name: tensor.to(device) for name, tensor in batch.items()}).loss
        loss.backward()
        results.append({"loss": loss} | {name: weight.grad for name, weight in model.named_parameters()})
    torch.testing.assert_close(*results, check_device=False, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("fgm_epsilon", [0, 0.5])
@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_model_learns_and_then_runs_on_a_cpu(architecture, precision, fgm_epsilon, train_flags, examples, tmp_path):
    flags = {"num_train_epochs": 16, "save_steps": 48, "fgm_epsilon": fgm_epsilon} | PRECISIONS[precision]
    main(["train", *train_flags(architecture, tmp_path, **flags)])
    assert load_model(tmp_path).config.training_record["settings"]["mixed_precision"] == precision
    assert_learnt(tmp_path, examples)


def test_a_narrow_student_learns(architecture, trained, train_flags, examples, tmp_path):
    flags = {"teacher": trained, "model_name_or_path": None, "num_hidden_layers": 1, "intermediate_size": 48}
    flags |= {"num_train_epochs": 16, "save_steps": 48, "weight_averaging": 0.25, "bf16": None}
    main(["train", *train_flags(architecture, tmp_path, **flags)])
    assert_learnt(tmp_path, examples)


@pytest.mark.parametrize("weights", ["float32", "own"])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
def test_the_entities_are_the_cpus(trained, dtype, weights, examples):
    texts = ["", " ", *(example["text"] for example in examples[:40])]
    wanted = ZonekPipeline(load_model(trained), device="cpu", dtype="float32").find_spans(texts)
    model = load_model(trained, dtype=dtype if weights == "own" else weights)
    assert places(ZonekPipeline(model, device="cuda", dtype=dtype).find_spans(texts)) == places(wanted)
    assert any(wanted)
