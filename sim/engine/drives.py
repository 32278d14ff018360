"""Planning the ops that compute a layer's drive: the sum of its synaptic inputs in each step."""

from typing import cast

import numpy as np

from netx_export.errors import InputError
from netx_export.network import Network
from netx_export.nodes import Attention, ClipMap, Integers, Projection, same_site
from sim.engine import packing
from sim.engine.kernels.dense import CHUNK
from sim.engine.kernels.ops import Kind
from sim.engine.kernels.tile import BLOCK
from sim.engine.operands import MOST_SPIKES_IN_A_BYTE, Operands
from sim.engine.program import Buffer, Field, Op, Pass, Stage, constant, reading, round_up, writing


def is_plain(network: Network, projection: Projection) -> bool:
    """Whether each channel of each site goes straight to the same channel of the same site."""
    sites = network[projection.target].sites
    alike = projection.weight is None and network[projection.sources[0]].sites == sites
    return alike and np.array_equal(projection.taps, same_site(sites))


class Drives:
    def __init__(self, network: Network, operands: Operands) -> None:
        self.network, self.operands = network, operands
        self.emitted, self.steps = operands.emitted, operands.steps

    def of_projection(self, projection: Projection) -> list[Op]:
        target, sources = self.network[projection.target], projection.sources
        if is_plain(self.network, projection):
            how = packing.scaling(projection.exponent) | {"negate": projection.negate}
            # Only a right shift has to see the whole sum.
            terms = [sources] if projection.exponent < 0 and len(sources) > 1 else [(s,) for s in sources]
            sizes = [4 if len(term) > 1 else self.emitted[term[0]].size for term in terms]
            operands = map(self.operands.summed, terms, sizes, strict=True)
            return [Op(Kind.COPY, reading(operand.values) | how) for operand in operands]
        if projection.gains is None:
            return [self._synapses(projection, projection.taps, target.sites, projection.exponent)]
        return [self._mix(projection, projection.gains)] if len(projection.taps) else []

    def _synapses(self, projection: Projection, taps: Integers, sites: int, exponent: int) -> Op:
        sources = projection.sources
        channels = self.network[sources[0]].channels
        packing.check_size(self.network, projection)
        weight = self.network.weight_of(projection)
        packing.check_16_bits(weight, projection.target)
        spikes = all(map(self.network.emits_spikes, sources))
        bytes_alone = len(sources) == 1 and self.emitted[sources[0]].size == 1
        narrow = len(sources) <= MOST_SPIKES_IN_A_BYTE if spikes else bytes_alone
        shift = packing.byte_shift(weight, exponent) if narrow else None
        size, binary = 2 if shift is None else 1, shift is not None and spikes and len(sources) == 1
        feedback = self.network.is_fed_back(projection)
        delays: Integers | int = 0
        if projection.delay_steps is None:
            x, planes = self.operands.summed(sources, size)
            if size == 1 and spikes:
                x, taps = self.operands.pooled(x, taps, channels, len(sources))
                binary &= x is self.emitted[sources[0]]
            taps, weight = packing.join_neighbours(taps, weight)
        else:
            taps, weight, delays = packing.split_delays(taps, weight, projection.delay_steps)
            x, planes = self.operands.summed(sources, size, int(delays.max(initial=0)), feedback)
        offsets = taps[:, 2].astype(np.int64) * channels * size - delays * x.stride
        fields = reading(x) | planes | packing.tap_lists(taps, offsets, sites)
        fields |= packing.scaling(exponent, shift or 0)
        weight = weight >> (shift or 0)
        if size == 1 and not spikes:
            fields |= packing.excess(weight, taps, sites)
        _, columns, depth = weight.shape
        rate = packing.break_even_rate(columns, depth, len(taps) / sites) if binary else 0
        # The choice between events and a product looks at this step's spikes, which feedback lacks.
        if not (binary and feedback):
            fields |= packing.dense_weights(weight, x.size)
            if rate <= 0:
                return Op(Kind.SYNAPSES, fields)
        fields |= packing.event_weights(weight) | {
            "source_width": x.width,
            "event_limit": int(rate * x.width),
        }
        fan_in = int(np.bincount(taps[:, 1], minlength=1).max()) * depth
        return Op(Kind.SYNAPSES, fields, spare_bytes=packing.event_spare_bytes(columns, fan_in))

    def _mix(self, projection: Projection, gains: Integers) -> Op:
        """One channel product for each pair of a part and a source site, and then the gains."""
        target = self.network[projection.target]
        pairs, pair_of_tap = np.unique(projection.taps[:, ::2], axis=0, return_inverse=True)
        packing.check_entries(max(target.sites, target.channels) * len(pairs), target.name)
        matrix = np.zeros((target.sites, len(pairs)), np.int64)
        np.add.at(matrix, (projection.taps[:, 1], pair_of_tap.ravel()), gains)
        packing.check_16_bits(matrix, target.name)
        synapses = self._synapses(
            projection, np.insert(pairs, 1, np.arange(len(pairs)), axis=1), len(pairs), 0
        )
        # The weights' shift waits until after the gains, so that the products nearly always fit int16.
        shift = cast(int, synapses.fields.pop("left")) if projection.exponent < 16 else 0
        products, planes = self.operands.blank(len(pairs) * target.channels, 2, planes=True)
        self.operands.passes.append(
            Pass(len(pairs), target.channels, [synapses, Op(Kind.EMIT, writing(products) | planes)])
        )
        fields = reading(products) | planes | packing.gain_matrix(matrix)
        spare_bytes = 4 * BLOCK * round_up(len(pairs), 2)
        return Op(Kind.MIX, fields | packing.scaling(projection.exponent, shift), target.sites, spare_bytes)

    def of_attention(self, node: Attention) -> Op:
        for name in (node.query, node.key, node.value):
            if not self.network.emits_spikes(name):
                raise InputError(
                    f'Layer "{node.name}" attends to "{name}", which is graded. It needs spikes.'
                )
        sites = node.sites // node.groups
        fields = reading(self.emitted[node.query]) | {"heads": node.heads, "group_sites": sites}
        fields |= {"key": self.emitted[node.key], "value": self.emitted[node.value]}
        stride = round_up(sites, CHUNK)
        chunks = round_up(node.channels // node.heads, CHUNK) // CHUNK
        return Op(Kind.ATTEND, fields, sites, spare_bytes=stride * (4 + BLOCK + chunks * stride))

    def of_clip_map(self, node: ClipMap) -> tuple[Stage, Op]:
        """A stage whose product has sites for rows and steps for taps, and the op that reorders it."""
        packing.check_16_bits(node.matrix, node.name)
        source = self.network[node.source]
        x, planes = self.operands.summed((source.name,), 2)
        weight = node.matrix.reshape(-1, self.steps, source.channels).swapaxes(0, 1)
        taps = np.outer(np.arange(self.steps), (1, 0, 0))
        fields = reading(x) | planes | {"source_stride": 2 * source.channels} | packing.scaling(node.exponent)
        fields |= packing.tap_lists(taps, taps[:, 0] * x.stride, 1) | packing.dense_weights(weight, 2)
        mapped = Buffer(source.sites, weight.shape[1], 4)
        product = Pass(1, mapped.width, [Op(Kind.SYNAPSES, fields), Op(Kind.EMIT, writing(mapped))])
        places = np.arange(source.sites)[:, None] * (mapped.stride // 4) + np.arange(mapped.width)
        order = places.reshape(source.sites, *node.matrix.shape[:3]).transpose(2, 1, 0, 3).astype(np.int32)
        gather: dict[str, Field] = {"taps": constant(order), "source_width": node.sites * node.channels}
        return Stage(source.sites, passes=[product]), Op(Kind.GATHER, reading(mapped) | gather)
