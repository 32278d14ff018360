/* Synapses: from what the layers emitted to the drive of one. */
#include <string.h>

#include "sgn_layers.h"

HELPER int32_t first_weight(uint32_t pair) { return (int8_t)pair; }
HELPER uint32_t first_channel(uint32_t pair) { return pair >> 8 & 255; }
HELPER uint32_t second_channel(uint32_t pair) { return pair >> 16 & 255; }
HELPER int32_t second_weight(uint32_t pair) { return (int32_t)pair >> 24; }

HELPER void add_pair(uint32_t *sums, uint32_t pair, uint32_t value) {
    sums[first_channel(pair)] += (uint32_t)first_weight(pair) * value;
    sums[second_channel(pair)] += (uint32_t)second_weight(pair) * value;
}

HELPER void add_two_pairs(uint32_t *sums, const uint32_t *pairs) {
    uint32_t first = pairs[0], second = pairs[1];
    add_pair(sums, first, 1);
    add_pair(sums, second, 1);
}

HELPER void add_eight_pairs(uint32_t *sums, const uint32_t *pairs) {
    add_two_pairs(sums, pairs), add_two_pairs(sums, pairs + 2);
    add_two_pairs(sums, pairs + 4), add_two_pairs(sums, pairs + 6);
}

/* Most of a network's time is spent here: so a spike multiplies nothing, and the loop is unrolled. */
HELPER void add_spike(uint32_t *sums, const uint32_t *pair, const uint32_t *end) {
    const uint32_t count = (uint32_t)(end - pair);
    if (count & 1) add_pair(sums, *pair++, 1);
    if (count & 2) add_two_pairs(sums, pair), pair += 2;
    if (count & 4) add_two_pairs(sums, pair), add_two_pairs(sums, pair + 2), pair += 4;
    if (count & 8) add_eight_pairs(sums, pair), pair += 8;
    for (; pair != end; pair += 16) add_eight_pairs(sums, pair), add_eight_pairs(sums, pair + 8);
}

/* From one site to one tile of another, event by event: whatever emitted nothing costs nothing. */
LOOP void deliver_spikes(const uint32_t *starts, const uint32_t *pairs, const uint32_t *site, uint32_t words,
                         uint32_t *sums) {
    for (const uint32_t *end = site + words; site != end; starts += 32) {
        for (uint32_t bits = *site++; bits; bits &= bits - 1) {
            const uint32_t *row = starts + lowest_bit(bits);
            add_spike(sums, pairs + row[0], pairs + row[1]);
        }
    }
}

LOOP void deliver_value(const uint32_t *row, const uint32_t *pairs, uint32_t value, uint32_t *sums) {
    for (const uint32_t *pair = pairs + row[0], *end = pairs + row[1]; pair != end; pair++)
        add_pair(sums, *pair, value);
}

static void deliver_events(const sgn_synapses *synapses, const sgn_layer *source, const uint32_t *emitted,
                           uint32_t channels, uint32_t *sums) {
    const uint32_t tiles = (channels + SGN_TILE - 1) / SGN_TILE, words = source->site_words;
    const uint32_t *pairs = synapses->pairs;
    for (const sgn_tap *tap = synapses->taps; tap != synapses->taps + synapses->count; tap++) {
        const uint32_t *site = emitted + tap->from * words, factor = synapses->factor * tap->gain;
        for (uint32_t tile = 0; tile < tiles; tile++) {
            const uint32_t *starts = synapses->starts + (tap->part * tiles + tile) * source->channels;
            uint32_t *target = sums + tap->to * channels + tile * SGN_TILE;
            if (source->spiking && factor == 1) {
                deliver_spikes(starts, pairs, site, words, target);
                continue;
            }
            for (uint32_t word = 0; word < words; word++) {
                if (!site[word]) continue;
                if (!source->spiking)
                    deliver_value(starts + word, pairs, factor * site[word], target);
                else
                    for (uint32_t bits = site[word]; bits; bits &= bits - 1)
                        deliver_value(starts + 32 * word + lowest_bit(bits), pairs, factor, target);
            }
        }
    }
}

/* A neuron that fires at this step and the next is delivered once, and its share of the drive carried over.
 * For that, the layer runs a step behind its source, and these synapses come first. */
static void deliver_and_carry(const sgn_synapses *synapses, const sgn_layer *source, const sgn_layer *layer,
                              uint32_t *state, uint32_t *drive, uint32_t *once) {
    const uint32_t *now = state + emitted_at(source, state, synapses->age);
    const uint32_t *next = state + emitted_at(source, state, synapses->age - 1);
    const uint32_t words = source->sites * source->site_words, neurons = layer->sites * layer->channels;
    uint32_t *twice = state + synapses->carry_offset, *carry = twice + words;
    for (uint32_t i = 0; i < words; i++) {
        const uint32_t fresh = now[i] & ~twice[i];
        twice[i] = fresh & next[i], once[i] = fresh & ~next[i];
    }
    deliver_events(synapses, source, twice, layer->channels, drive);
    SGN_UNROLLED
    for (uint32_t i = 0; i < neurons; i++) {
        const uint32_t sum = drive[i];
        drive[i] = sum + carry[i], carry[i] = sum;
    }
    deliver_events(synapses, source, once, layer->channels, drive);
}

/* A graded input is seldom zero, so there is little to skip. Instead, the bytes of two sites share one word,
 * LANE bits apart. Times a weight that is shifted by the rest of 32 bits, each has a half of a 64-bit sum. */
enum { LANE = 23, WORDS_AT_ONCE = SGN_SITES_AT_ONCE / 2 };

HELPER void set_halves(uint32_t *sums, uint32_t channels, int64_t both) {
    const uint32_t low = (uint32_t)both;
    sums[0] = (uint32_t)((int32_t)low >> (32 - LANE));
    sums[channels] = (uint32_t)(both >> 32) + (low >> 31);
}

/* One target channel of SGN_SITES_AT_ONCE sites. Returns where the next channel's weights start. */
LOOP const sgn_shared_weight *deliver_lanes(const sgn_shared_weight *own, const int32_t *lane,
                                            uint32_t channels, uint32_t *sums) {
    int64_t a = 0, b = 0, c = 0, d = 0;
    for (int32_t weight; (weight = own->weight) != 0; own++) {
        lane += own->skip * WORDS_AT_ONCE;
        a += (int64_t)lane[0] * weight;
        b += (int64_t)lane[1] * weight;
        c += (int64_t)lane[2] * weight;
        d += (int64_t)lane[3] * weight;
    }
    set_halves(sums, channels, a);
    set_halves(sums += 2 * channels, channels, b);
    set_halves(sums += 2 * channels, channels, c);
    set_halves(sums + 2 * channels, channels, d);
    return own + 1;
}

/* These are a layer's first synapses, so they set the `sums`. Those have room for a whole multiple of
 * SGN_SITES_AT_ONCE sites, and the spare ones get zeros. */
static void deliver_bytes(const sgn_synapses *synapses, const sgn_layer *source, const uint32_t *emitted,
                          uint32_t channels, uint32_t *sums, uint32_t *lanes) {
    const uint32_t width = source->channels;
    for (uint32_t first = 0; first < source->sites; first += SGN_SITES_AT_ONCE) {
        for (uint32_t site = first; site < first + SGN_SITES_AT_ONCE; site += 2) {
            uint32_t *lane = lanes + (site - first) / 2, *end = lane + width * WORDS_AT_ONCE;
            const uint32_t *value = emitted + (site < source->sites ? site * width : 0);
            if (site + 1 < source->sites) {
                SGN_UNROLLED
                for (; lane != end; lane += WORDS_AT_ONCE, value++) *lane = value[0] + (value[width] << LANE);
            }
            for (; lane != end; lane += WORDS_AT_ONCE, value++) *lane = site < source->sites ? *value : 0;
        }
        const sgn_shared_weight *own = synapses->shared;
        for (uint32_t *sum = sums + first * channels, *end = sum + channels; sum != end; sum++)
            own = deliver_lanes(own, (const int32_t *)lanes, channels, sum);
    }
}

void sgn_gather_drive(const sgn_network *network, const sgn_layer *layer, uint32_t *state,
                      const int32_t *input) {
    const uint32_t neurons = layer->sites * layer->channels;
    uint32_t *drive = state + network->drive_offset, *scratch = state + network->scratch_offset;
    for (uint32_t index = 0; index < layer->projection_count; index++) {
        const sgn_projection *projection = &layer->projections[index];
        const uint32_t shift = projection->right_shift;
        if (shift) memset(scratch, 0, neurons * sizeof *scratch);
        for (uint32_t each = 0; each < projection->count; each++) {
            const sgn_synapses *synapses = &projection->synapses[each];
            const sgn_layer *source = &network->layers[synapses->source];
            const uint32_t *emitted =
                source->depth ? state + emitted_at(source, state, synapses->age) : (const uint32_t *)input;
            if (synapses->carry_offset)
                deliver_and_carry(synapses, source, layer, state, drive, scratch);
            else if (synapses->taps)
                deliver_events(synapses, source, emitted, layer->channels, shift ? scratch : drive);
            else
                deliver_bytes(synapses, source, emitted, layer->channels, drive, scratch);
        }
        if (shift)
            for (uint32_t i = 0; i < neurons; i++) drive[i] += (uint32_t)((int32_t)scratch[i] >> shift);
    }
}
