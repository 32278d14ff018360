import pytest
import torch
from neurobench.metrics.workload import SynapticOperations
from neurobench.models import TorchModel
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
    assert (counts.dense_ops, counts.sops) == (flops.get_total_flops() / 2 / shape[0], 0)


def test_layers_on_paper():
    module = nn.Sequential(
        nn.Conv1d(2, 4, 3), nn.BatchNorm1d(4), nn.GELU(), nn.ReLU(), nn.AdaptiveAvgPool1d(1), nn.Flatten()
    ).append(nn.LayerNorm(4))
    counts = count_module(module, [torch.ones(3, 2, 7)])
    by_layer = {layer.name: layer.dense_ops for layer in counts.layers}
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
    assert counts["self_attn"].dense_ops == 4 * 5 * 64 + 2 * 25 * (4 + 4 + 3)
    assert counts["linear1"].dense_ops == 5 * 8 * 16


def test_an_input_written_into_another_tensor_is_still_counted():
    def padded(x, matrix):
        room = torch.zeros(1, 5)
        room[:, :3] = x
        return room @ matrix

    assert count_module(Applying(padded), torch.ones(1, 3)).macs == 3 * 7


def test_an_unknown_operation_is_an_error():
    with pytest.raises(InputError, match=r'"Applying" runs aten\._fft_r2c'):
        count_module(Applying(lambda x, _: torch.fft.rfft(x)), torch.ones(1, 8))


@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        (lambda: nn.Linear(9, 4), (3, 9)),
        (lambda: nn.Conv1d(6, 4, 3, padding=2, dilation=2, groups=2), (3, 6, 9)),
        (lambda: nn.Conv2d(4, 6, (3, 2), stride=(2, 1), padding=1), (3, 4, 9, 5)),
    ],
)
def test_zeros_are_free_as_in_neurobench(layer, shape):
    torch.manual_seed(0)
    module, inputs = nn.Sequential(nn.ReLU(), layer()), torch.randn(shape)
    module[1].weight.data *= torch.rand_like(module[1].weight) < 0.7
    counts = count_module(module, inputs)
    model = TorchModel(module)
    model.register_hooks()
    theirs = SynapticOperations()(model, model(inputs), (inputs, None))
    assert counts.macs == pytest.approx(theirs["Effective_MACs"])
    assert 0 < counts.macs < counts.dense_ops / 2


def test_a_transposed_convolution_spreads_each_value_over_its_kernel():
    inputs = torch.zeros(1, 4, 9)
    inputs[0, 1, 2] = inputs[0, 3, 8] = 5
    assert count_module(nn.ConvTranspose1d(4, 6, 3, stride=2, groups=2), inputs).macs == 2 * 3 * 3


def test_a_spiking_network_is_refused_by_name():
    import snntorch

    class Own(snntorch.Leaky):
        pass

    with pytest.raises(InputError, match='"1" is snnTorch\'s Leaky'):
        count_module(nn.Sequential(nn.Linear(3, 4), Own(beta=0.5, init_hidden=True)), torch.ones(1, 3))
