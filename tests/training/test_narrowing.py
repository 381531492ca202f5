import copy

import numpy as np
import pytest
import torch
from torch import nn

from zonek import create_model, load_model
from zonek.cli import main
from zonek.errors import InputError
from zonek.training.narrowing import RIDGE, Activity, keep_neurons


@pytest.mark.parametrize(("seed", "tokens"), [(0, 500), (1, 40), (2, 3)])
def test_the_kept_neurons_give_the_ridge_regression_of_the_old_output(seed, tokens):
    torch.manual_seed(seed)
    block = nn.Sequential(nn.Linear(4, 12), nn.GELU(), nn.Linear(12, 4)).requires_grad_(False)
    old, values, activity = copy.deepcopy(block), torch.randn(tokens, 4), Activity(12)
    with block[2].register_forward_pre_hook(activity):
        for part in values.split(7):
            block(part)
    keep_neurons(block[0], block[2], activity, 5)

    neurons, weight = old[:2](values).double().numpy(), old[2].weight.numpy()
    effects = [np.outer(neurons[:, neuron], weight[:, neuron]).var(0).sum() for neuron in range(12)]
    kept, centred = np.argsort(effects)[-5:], neurons - neurons.mean(0)
    own = centred[:, kept] @ weight[:, kept].T
    penalty = np.sqrt(RIDGE * neurons.var(0).mean() * tokens) * np.eye(5)
    wanted = np.vstack([centred @ weight.T - own, np.zeros((5, 4))])
    slopes, *_ = np.linalg.lstsq(np.vstack([centred[:, kept], penalty]), wanted)
    expected = old(values).mean(0).numpy() + own + centred[:, kept] @ slopes
    np.testing.assert_allclose(block(values).detach(), expected, atol=1e-4)


def test_a_narrowed_model_stays_close_and_saves_whole(trained, examples, tmp_path):
    model, processor = create_model(examples, trained, intermediate_size=24)
    assert all(parameter.requires_grad for parameter in model.parameters())
    model.save_pretrained(tmp_path)
    loaded, inputs = load_model(tmp_path), processor([x["text"] for x in examples[:20]], return_tensors="pt")
    assert loaded.bert.encoder["layer"][1].output.dense.weight.shape == (32, 24)
    cut = load_model(trained)
    for layer in cut.bert.encoder["layer"]:
        layer.output.dense.weight.data[:, 24:] = 0
    models = model, loaded, cut, load_model(trained)
    ours, again, crude, whole = (each.eval()(**inputs).last_hidden_state for each in models)
    torch.testing.assert_close(again, ours)
    assert 0 < (ours - whole).norm() < 0.5 * (crude - whole).norm()
    with pytest.raises(InputError, match="--intermediate_size can be at most the 24"):
        create_model(examples, tmp_path, intermediate_size=32)


def test_a_bare_encoder_is_narrowed_on_one_short_text(build, architecture):
    given = [{"text": "沪", "entities": [{"start": 0, "end": 1, "label": "LOC"}]}, {"text": "", "entities": []}]
    model, processor = build(architecture, given, intermediate_size=16)
    assert (
        model.config.intermediate_size == 16 and model(**processor("去沪", return_tensors="pt")).logits.isfinite().all()
    )


def test_a_narrow_checkpoint_is_not_resumed_at_full_width(train_flags, refusal, tmp_path):
    main(["train", *train_flags("global_pointer", tmp_path / "narrow", intermediate_size=16, max_steps=1)])
    flags = train_flags("global_pointer", tmp_path / "wide", resume_from_checkpoint=tmp_path / "narrow/checkpoint-1")
    assert "another architecture, size" in refusal("train", *flags)
