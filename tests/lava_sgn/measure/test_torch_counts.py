import pytest
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from lava_sgn.measure.torch_counts import count_module
from netx_export.errors import InputError


class Applying(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function, self.matrix = function, nn.Parameter(torch.ones(5, 7))

    def forward(self, x):
        return self.function(x, self.matrix)


@pytest.mark.parametrize(
    ("module", "shape"),
    [
        (nn.Linear(5, 3), (2, 4, 5)),
        (nn.Conv1d(6, 6, 5, groups=6, padding=2, padding_mode="reflect"), (2, 6, 9)),
        (nn.Conv2d(4, 6, (3, 1), stride=(2, 1), padding=1, groups=2), (2, 4, 9, 5)),
        (nn.ConvTranspose1d(4, 6, 3, stride=2), (2, 4, 9)),
        (Applying(lambda x, matrix: torch.einsum("ncv,vw->ncw", x, matrix * matrix[0, 0])), (2, 3, 5)),
        (Applying(lambda x, _: x @ x.mT), (2, 3, 4, 5)),
    ],
)
def test_products_are_half_of_torchs_flops(module, shape):
    with FlopCounterMode(display=False) as flops:
        module(torch.ones(shape))
    counts = count_module(module, torch.ones(shape))
    assert (counts.macs, counts.sops) == (flops.get_total_flops() / 2 / shape[0], 0)


def test_layers_on_paper():
    module = nn.Sequential(
        nn.Conv1d(2, 4, 3), nn.BatchNorm1d(4), nn.GELU(), nn.ReLU(), nn.AdaptiveAvgPool1d(1), nn.Flatten()
    ).append(nn.LayerNorm(4))
    counts = count_module(module, [torch.ones(3, 2, 7)])
    by_layer = {layer.name: layer.macs for layer in counts.layers}
    assert by_layer == {"0": 20 * 6, "1": 20, "2": 20, "4": 4, "6": 4 * 3}
    assert counts.weight_bytes == 4 * (28 + 16 + 8)
    assert module[1].training and module[1].num_batches_tracked == 0


def test_fused_attention_costs_what_it_does_written_out():
    x = torch.ones(1, 2, 6, 4)
    fused = Applying(lambda x, _: nn.functional.scaled_dot_product_attention(x, x, x))
    plain = Applying(lambda x, _: (x @ x.mT * 0.5).softmax(-1) @ x)
    assert count_module(fused, x).macs == count_module(plain, x).macs == 2 * 36 * (4 + 4 + 3)


def test_a_transformer_layer_is_seen_through_even_in_inference_mode():
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()
    with torch.inference_mode():
        counts = count_module(layer, torch.ones(1, 5, 8))
    assert counts["self_attn"].macs == 4 * 5 * 64 + 2 * 25 * (4 + 4 + 3)
    assert counts["linear1"].macs == 5 * 8 * 16


def test_an_input_written_into_another_tensor_is_still_counted():
    def padded(x, matrix):
        room = torch.zeros(1, 5)
        room[:, :3] = x
        return room @ matrix

    assert count_module(Applying(padded), torch.ones(1, 3)).macs == 35


def test_an_unknown_operation_is_an_error():
    with pytest.raises(InputError, match=r'"Applying" runs aten\._fft_r2c'):
        count_module(Applying(lambda x, _: torch.fft.rfft(x)), torch.ones(1, 8))
