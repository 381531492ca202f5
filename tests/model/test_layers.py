"""The fast stand-ins for dropout and for a linear layer."""

import pytest
import torch

from zonek.model.layers import dropout, project


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_dropout_drops_at_its_rate_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    values = torch.ones(50_000, 4)  # a column for each quarter of a random number
    output = dropout(values, rate, training=True)
    dropped = (output == 0).float()
    assert output.unique().tolist() == pytest.approx([0, 1 / (1 - rate)])
    assert dropped.mean(0).tolist() == pytest.approx([rate] * 4, abs=0.01)
    torch.testing.assert_close(dropped.T.corrcoef(), torch.eye(4), atol=0.02, rtol=0)


def test_dropout_follows_the_seed_and_is_off_in_prediction():
    values = torch.ones(7, 11, dtype=torch.bfloat16)
    torch.manual_seed(0)
    first, second = dropout(values, 0.5, True), dropout(values, 0.5, True)
    torch.manual_seed(0)
    assert torch.equal(dropout(values, 0.5, True), first) and not torch.equal(first, second)
    assert first.dtype == values.dtype
    assert torch.equal(dropout(values, 0.5, False), values)


TOLERANCES = {torch.float32: {}, torch.bfloat16: {"atol": 0.05, "rtol": 0.02}}
CHANGES = {
    "weight in place": lambda linear: linear.weight.mul_(-3),
    "bias in place": lambda linear: linear.bias.add_(3),
    "loaded": lambda linear: linear.load_state_dict(torch.nn.Linear(16, 8).state_dict()),
    "replaced": lambda linear: setattr(linear, "weight", torch.nn.Parameter(torch.randn(8, 16))),
}


@pytest.mark.parametrize("dtype", TOLERANCES, ids=str)
@pytest.mark.parametrize("change", CHANGES)
@torch.no_grad()
def test_packed_weights_follow_a_change(change, dtype):
    torch.manual_seed(0)
    linear, values = torch.nn.Linear(16, 8).eval(), torch.randn(5, 16)
    neighbour = torch.nn.Linear(16, 8).eval()
    for _ in range(2):
        with torch.autocast("cpu", enabled=dtype == torch.bfloat16):
            beside, packed = project(values, neighbour, linear)
        assert packed.dtype == dtype
        torch.testing.assert_close(beside.float(), neighbour(values), **TOLERANCES[dtype])
        torch.testing.assert_close(packed.float(), linear(values), **TOLERANCES[dtype])
        CHANGES[change](linear)


@pytest.mark.parametrize("dtype", TOLERANCES, ids=str)
def test_packed_weights_follow_a_training_step(dtype):
    """A fused optimiser changes the weights without counting a new version."""
    torch.manual_seed(0)
    linear, values = torch.nn.Linear(16, 8).eval(), torch.randn(5, 16)
    optimizer = torch.optim.AdamW(linear.parameters(), lr=0.5, fused=True)
    for _ in range(2):
        with torch.no_grad(), torch.autocast("cpu", enabled=dtype == torch.bfloat16):
            (packed,) = project(values, linear)
        torch.testing.assert_close(packed.float(), linear(values), **TOLERANCES[dtype])
        project(values, linear)[0].sum().backward()
        optimizer.step()


@torch.no_grad()
def test_a_hook_on_a_layer_still_runs():
    linear = torch.nn.Linear(16, 8).eval()
    linear.register_forward_hook(lambda module, inputs, output: output * 0)
    assert not project(torch.randn(5, 16), linear)[0].any()
