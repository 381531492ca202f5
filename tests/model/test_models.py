"""What holds for both whole models, under every switch."""

import pytest
import torch

from zonek import load_model

TEXTS = ["林禾到了青岛。", "", "云杉公司迁往海南海口，我们明天也去了。", "沪", "许舟到了南京。"]
ENTITIES = [[(0, 2, "PER"), (4, 6, "LOC")], [], [(0, 4, "ORG")], [(0, 1, "LOC")], []]
NO_WORDS = {"use_soft_lexicon": False, "lexicon": []}
VARIANTS = [
    ("lexicon_gat", {}),
    ("lexicon_gat", {"use_soft_lexicon": False}),
    ("lexicon_gat", {"use_gat": False}),
    ("lexicon_gat", {"use_sscnn": False}),
    ("lexicon_gat", {"use_bilstm": False}),
    ("lexicon_gat", {"use_gat": False, "use_sscnn": False, **NO_WORDS}),
    ("lexicon_gat", {"use_gat": False, "use_sscnn": False, "use_bilstm": False, **NO_WORDS}),
    ("global_pointer", {}),
    ("global_pointer", {"use_rope": False}),
    ("global_pointer", {"use_pinyin": False}),
    ("global_pointer", NO_WORDS),
    ("global_pointer", {"efficient_pointer": True}),
    ("global_pointer", {"boundary_smoothing": 0.0, "weigh_by_count": True}),
]


def labelled(processor, texts=TEXTS, spans=ENTITIES):
    entities = [[{"start": start, "end": end, "label": label} for start, end, label in row] for row in spans]
    return processor(texts, entities, return_tensors="pt")


@pytest.fixture
def poisoned_memory():
    """Makes `torch.empty` give NaN, where otherwise it may give plausible numbers."""
    torch.use_deterministic_algorithms(True)
    assert torch.empty(1).isnan().all()
    yield
    torch.use_deterministic_algorithms(False)


@pytest.fixture(scope="module")
def stirred(build, architecture):
    """A model in which nothing is zero, so that the adapters count too."""
    model, processor = build(architecture)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.05 * torch.randn_like(parameter))
    return model, processor


@pytest.mark.parametrize(("name", "switches"), VARIANTS, ids=["-".join([name, *s]) for name, s in VARIANTS])
def test_every_variant_starts_initialised_trains_and_reloads(build, name, switches, tmp_path, poisoned_memory):
    model, processor = build(name, **switches)
    assert [key for key, value in model.state_dict().items() if not value.isfinite().all()] == []

    batch, optimizer = labelled(processor), torch.optim.SGD(model.parameters(), lr=0.01)
    for _ in range(2):  # what lies behind a zero projection gets its first gradient in the second step
        optimizer.zero_grad()
        model.train()(**batch).loss.backward()
        optimizer.step()
    gradients = {key: parameter.grad for key, parameter in model.named_parameters()}
    assert [key for key, grad in gradients.items() if grad is None or not grad.isfinite().all()] == []
    # Softmax ignores what is added to every key, so that bias has no gradient but rounding.
    assert [key for key, grad in gradients.items() if not grad.any() and not key.endswith("self.key.bias")] == []

    model.eval().save_pretrained(tmp_path)
    loaded = load_model(tmp_path)
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), atol=0, rtol=0)
    torch.testing.assert_close(loaded(**labelled(loaded.processor)).logits, model(**batch).logits)


def test_a_model_built_from_a_config_is_initialised(stirred, poisoned_memory):
    model = type(stirred[0])(stirred[0].config)
    assert [key for key, value in model.state_dict().items() if not value.isfinite().all()] == []


def test_pretrained_word_vectors_are_used_frozen_and_saved(build, architecture, tmp_path):
    (tmp_path / "words.vec").write_text("2 3\n青岛 1 2 3\n到了 4 5 6\n", "utf-8")
    model, _ = build(architecture, word_vectors=tmp_path / "words.vec")
    model.save_pretrained(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    batch = loaded.processor("到了青岛", return_tensors="pt")
    vectors = loaded.word_vectors(torch.zeros(1, 6, 32), batch["word_spans"], batch["word_features"])
    assert vectors.tolist() == [[[4, 5, 6], [1, 2, 3]]]
    assert not loaded.word_vectors.pretrained.requires_grad


@torch.no_grad()
def test_a_sentence_scores_the_same_alone_and_in_any_batch(stirred):
    model, processor = stirred
    alone = [labelled(processor, [text], [spans]) for text, spans in zip(TEXTS, ENTITIES, strict=True)]
    outputs = [model(**batch) for batch in alone]
    for order in ([0, 1, 2, 3, 4], [2, 4, 0], [3, 1]):
        batch = labelled(processor, [TEXTS[index] for index in order], [ENTITIES[index] for index in order])
        together = model(**batch)
        torch.testing.assert_close(together.loss, sum(outputs[index].loss for index in order) / len(order))
        found = model.decode(together.logits, batch["attention_mask"])
        assert any(found) or len(order) < len(TEXTS)
        for row, index in enumerate(order):
            logits = outputs[index].logits
            torch.testing.assert_close(together.logits[row][tuple(map(slice, logits.shape[1:]))], logits[0])
            [spans] = model.decode(logits, alone[index]["attention_mask"])
            assert found[row] == [pytest.approx(span, abs=1e-5) for span in spans]


@pytest.mark.parametrize("bf16", [False, True], ids=["fp32", "bf16"])
@pytest.mark.parametrize(
    "texts", [["今天下雨", "雨"], ["我们去青岛"], ["", ""]], ids=["no match", "no entity", "empty"]
)
def test_a_bare_batch_trains(stirred, texts, bf16):
    model, processor = stirred
    batch = labelled(processor, texts, [[] for _ in texts])
    with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        output = model.train()(**batch)
    model.eval()
    # This raises for a parameter outside the graph, which would stall distributed training.
    gradients = torch.autograd.grad(output.loss, list(model.parameters()))
    assert all(gradient.isfinite().all() for gradient in gradients)
    assert (output.loss > 0) == any(texts)
    if not any(texts):
        assert model.decode(output.logits, batch["attention_mask"], threshold=0) == [[], []]


@pytest.mark.parametrize("with_gradients", [False, True])
def test_bf16_stays_close_to_fp32(stirred, with_gradients):
    model, processor = stirred
    batch = labelled(processor)
    exact = model(**batch)
    with torch.set_grad_enabled(with_gradients), torch.autocast("cpu", torch.bfloat16):
        mixed = model(**batch)
    assert mixed.logits.dtype == mixed.loss.dtype == torch.float32
    assert not torch.equal(mixed.logits, exact.logits)
    torch.testing.assert_close(mixed.logits, exact.logits, atol=0.05, rtol=0)
    torch.testing.assert_close(mixed.loss, exact.loss, atol=0, rtol=0.01)


def test_a_tokenizers_output_is_refused_with_the_call_to_use(stirred):
    model, processor = stirred
    with pytest.raises(ValueError, match="token-classification"):
        model(**processor.tokenizer("青岛", return_tensors="pt"))
