"""The SSCNN and the BiLSTM against torch's own layers on unpadded sentences."""

import pytest
import torch
from torch import nn
from torch.nn.functional import conv1d, max_pool1d
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from zonek.model.context import BiLstm, ShortSequenceCnn


def test_the_sscnn_is_a_convolution_and_a_max_pool_over_characters_alone():
    torch.manual_seed(0)
    cnn, states, lengths = ShortSequenceCnn(5, 16), torch.randn(3, 8, 5), torch.tensor([6, 1, 3])
    places = torch.arange(8)
    output = cnn(states, (places > 0) & (places <= lengths[:, None]))
    for row, length in enumerate(lengths):
        local = conv1d(states[row, 1 : length + 1].T, cnn.conv.weight[..., None], cnn.conv.bias).tanh()
        torch.testing.assert_close(output[row, 1 : length + 1], max_pool1d(local, 3, stride=1, padding=1).T)


@pytest.mark.parametrize("training", [False, True])
def test_the_bilstm_equals_a_packed_lstm(training):
    torch.manual_seed(0)
    ours, stock = BiLstm(5, 4).train(training), nn.LSTM(5, 4, batch_first=True, bidirectional=True)
    leftward = {f"{name}_reverse": weight for name, weight in ours.leftward.state_dict().items()}
    stock.load_state_dict(ours.rightward.state_dict() | leftward)
    states, lengths = torch.randn(6, 7, 5, requires_grad=True), torch.tensor([4, 7, 2, 5, 2, 3])
    real = torch.arange(7) < lengths[:, None]
    packed = pack_padded_sequence(states, lengths, batch_first=True, enforce_sorted=False)
    outputs = ours(states, real.long())[real], pad_packed_sequence(stock(packed)[0], batch_first=True)[0][real]
    torch.testing.assert_close(*outputs)
    torch.testing.assert_close(*(torch.autograd.grad(output.square().sum(), states) for output in outputs))


def test_the_bilstm_stays_in_fp32_under_fp16_autocast(monkeypatch):
    monkeypatch.setattr("zonek.model.context.has_native_bf16", lambda device: True)
    lstm, states, mask = BiLstm(5, 4).eval(), torch.randn(2, 3, 5), torch.ones(2, 3, dtype=torch.long)
    with torch.autocast("cpu", torch.float16):
        found = lstm(states, mask)
    torch.testing.assert_close(found, lstm(states, mask))
