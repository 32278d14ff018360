/* Sums wrap at 32 bits, so they are unsigned. Signed right shifts are taken to be arithmetic, and conversions to
 * signed types to wrap, as with every compiler for a two's complement processor. */
#include "sgn_network.h"

#include <string.h>

enum { CLOCK_OFFSET = 0, VOLTAGE_LIMIT = (1L << 23) - 1 };

/* The inner loops need every register, which they do not get once they are merged into their callers. */
#ifdef __GNUC__
#define OWN_REGISTERS __attribute__((noinline))
#else
#define OWN_REGISTERS
#endif

static uint32_t lowest_bit(uint32_t bits) {
#ifdef __GNUC__
    return (uint32_t)__builtin_ctzl(bits);
#else
    uint32_t position = 0;
    while (!(bits >> position & 1)) position++;
    return position;
#endif
}

/* The offset of what a layer emitted `age` calls of sgn_step ago. */
static uint32_t emitted_at(const sgn_layer *layer, const uint32_t *state, uint32_t age) {
    uint32_t slot = (state[CLOCK_OFFSET] - age) & (layer->depth - 1);
    return layer->emitted_offset + slot * layer->sites * layer->site_words;
}

static uint32_t value_at(const sgn_layer *layer, const uint32_t *emitted, uint32_t site, uint32_t channel) {
    emitted += site * layer->site_words;
    return layer->spiking ? emitted[channel / 32] >> channel % 32 & 1 : emitted[channel];
}

/* Synapses */

static inline int32_t first_weight(uint32_t pair) { return (int8_t)pair; }
static inline uint32_t first_channel(uint32_t pair) { return pair >> 8 & 255; }
static inline uint32_t second_channel(uint32_t pair) { return pair >> 16 & 255; }
static inline int32_t second_weight(uint32_t pair) { return (int32_t)pair >> 24; }

static inline void add_pair(uint32_t *sums, uint32_t pair, uint32_t value) {
    sums[first_channel(pair)] += (uint32_t)first_weight(pair) * value;
    sums[second_channel(pair)] += (uint32_t)second_weight(pair) * value;
}

static inline void add_two_pairs(uint32_t *sums, const uint32_t *pairs) {
    uint32_t first = pairs[0], second = pairs[1];
    add_pair(sums, first, 1);
    add_pair(sums, second, 1);
}

/* Most of a network's time is spent here, on spikes: so they multiply nothing, and the loop is unrolled. */
static inline void add_rows(uint32_t *sums, const uint32_t *pairs, const uint32_t *starts, uint32_t tiles,
                            uint32_t value) {
    const uint32_t *pair = pairs + *starts;
    for (; tiles; tiles--, sums += SGN_TILE) {
        const uint32_t *end = pairs + *++starts;
        if (value == 1) {
            const uint32_t *whole = end - (uint32_t)(end - pair) % 8;
            for (; pair != whole; pair += 8) {
                add_two_pairs(sums, pair);
                add_two_pairs(sums, pair + 2);
                add_two_pairs(sums, pair + 4);
                add_two_pairs(sums, pair + 6);
            }
            for (; pair != end; pair++) add_pair(sums, *pair, 1);
        }
        for (; pair != end; pair++) add_pair(sums, *pair, value);
    }
}

/* Event by event: whatever emitted nothing costs nothing. */
static OWN_REGISTERS void deliver_events(const sgn_synapses *synapses, const sgn_layer *source,
                                         const uint32_t *emitted, uint32_t channels, uint32_t *sums) {
    const uint32_t tiles = (channels + SGN_TILE - 1) / SGN_TILE, words = source->site_words;
    const uint32_t *pairs = synapses->pairs;
    for (const sgn_tap *tap = synapses->taps; tap != synapses->taps + synapses->tap_count; tap++) {
        const uint32_t *starts = synapses->starts + tap->part * source->channels * tiles;
        const uint32_t *site = emitted + tap->from * words;
        const uint32_t factor = synapses->factor * tap->gain;
        uint32_t *target = sums + tap->to * channels;
        for (uint32_t word = 0; word < words; word++) {
            if (source->spiking) {
                for (uint32_t bits = site[word]; bits; bits &= bits - 1)
                    add_rows(target, pairs, starts + (32 * word + lowest_bit(bits)) * tiles, tiles, factor);
            } else if (site[word]) {
                add_rows(target, pairs, starts + word * tiles, tiles, factor * site[word]);
            }
        }
    }
}

/* Graded inputs are seldom zero, so there is little to skip. Instead, two sites' bytes share one word, LANE
 * bits apart, and one multiplication serves both. */
enum { LANE = 23, WORDS_AT_ONCE = SGN_SITES_AT_ONCE / 2 };

static inline void multiply_lanes(int64_t *sums, const int32_t *lanes, int32_t weight) {
    sums[0] += (int64_t)lanes[0] * weight;
    sums[1] += (int64_t)lanes[1] * weight;
    sums[2] += (int64_t)lanes[2] * weight;
    sums[3] += (int64_t)lanes[3] * weight;
}

static inline void add_lanes(uint32_t *sums, uint32_t channels, int64_t both) {
    int32_t low = (int32_t)((uint32_t)both << (32 - LANE)) >> (32 - LANE);
    sums[0] += (uint32_t)low;
    sums[channels] += (uint32_t)(both >> LANE) + (low < 0);
}

static OWN_REGISTERS void deliver_lanes(const sgn_synapses *synapses, const int32_t *lanes, uint32_t channels,
                                        uint32_t *sums) {
    const uint32_t *pair = synapses->pairs;
    for (uint32_t channel = 0; channel < channels; channel++) {
        int64_t totals[WORDS_AT_ONCE] = {0};
        for (const uint32_t *end = synapses->pairs + synapses->starts[channel + 1]; pair != end; pair++) {
            multiply_lanes(totals, lanes + first_channel(*pair) * WORDS_AT_ONCE, first_weight(*pair));
            multiply_lanes(totals, lanes + second_channel(*pair) * WORDS_AT_ONCE, second_weight(*pair));
        }
        add_lanes(sums + channel, channels, totals[0]);
        add_lanes(sums + channel + 2 * channels, channels, totals[1]);
        add_lanes(sums + channel + 4 * channels, channels, totals[2]);
        add_lanes(sums + channel + 6 * channels, channels, totals[3]);
    }
}

/* `sums` has room for a whole multiple of SGN_SITES_AT_ONCE sites. The spare ones get zeros. */
static void deliver_bytes(const sgn_synapses *synapses, const sgn_layer *source, const uint32_t *emitted,
                          uint32_t channels, uint32_t *sums, uint32_t *lanes) {
    const uint32_t width = source->channels;
    for (uint32_t first = 0; first < source->sites; first += SGN_SITES_AT_ONCE) {
        for (uint32_t word = 0; word < WORDS_AT_ONCE; word++) {
            const uint32_t site = first + 2 * word;
            const uint32_t low = site < source->sites, high = site + 1 < source->sites;
            const uint32_t *lower = emitted + low * site * width, *upper = lower + high * width;
            for (uint32_t channel = 0; channel < width; channel++)
                lanes[channel * WORDS_AT_ONCE + word] = lower[channel] * low + upper[channel] * (high << LANE);
        }
        deliver_lanes(synapses, (const int32_t *)lanes, channels, sums + first * channels);
    }
}

/* The drive is all zeros before, since whatever uses it clears it. */
static void gather_drive(const sgn_network *network, const sgn_layer *layer, uint32_t *state) {
    const uint32_t neurons = layer->sites * layer->channels;
    uint32_t *drive = state + network->drive_offset, *scratch = state + network->scratch_offset;
    for (uint32_t index = 0; index < layer->projection_count; index++) {
        const sgn_projection *projection = &layer->projections[index];
        const uint32_t shift = projection->right_shift;
        if (shift) memset(scratch, 0, neurons * sizeof *scratch);
        for (uint32_t each = 0; each < projection->count; each++) {
            const sgn_synapses *synapses = &projection->synapses[each];
            const sgn_layer *source = &network->layers[synapses->source];
            const uint32_t *emitted = state + emitted_at(source, state, synapses->age);
            if (synapses->taps)
                deliver_events(synapses, source, emitted, layer->channels, shift ? scratch : drive);
            else
                deliver_bytes(synapses, source, emitted, layer->channels, drive, scratch);
        }
        if (shift)
            for (uint32_t i = 0; i < neurons; i++) drive[i] += (uint32_t)((int32_t)scratch[i] >> shift);
    }
}

/* Neurons */

/* value * kept / 4096, rounded toward zero. */
static inline uint32_t decay(int32_t value, int32_t kept) {
    return (uint32_t)(((int64_t)value * kept + (uint32_t)(value >> 31) % 4096) >> 12);
}

/* Leaves the current in the place of the drive. Loihi's wraps at 24 bits, once. */
static void update_currents(const sgn_layer *layer, uint32_t *drive, int32_t *currents) {
    for (uint32_t i = 0; i < layer->sites * layer->channels; i++) {
        int32_t current = (int32_t)(decay(currents[i], layer->current_kept) + (drive[i] << layer->left_shift));
        if (current > VOLTAGE_LIMIT + 1)
            current -= 2 * (VOLTAGE_LIMIT + 1);
        else if (current < -VOLTAGE_LIMIT)
            current += 2 * (VOLTAGE_LIMIT + 1);
        currents[i] = current;
        drive[i] = (uint32_t)current;
    }
}

/* The neurons of one site. */
static OWN_REGISTERS void update_voltages(const sgn_layer *layer, const int32_t *bias, uint32_t *drive,
                                          int32_t *voltages, uint32_t *spikes) {
    const uint32_t scale = layer->current_offset ? 1 : (uint32_t)1 << layer->left_shift;
    const int32_t kept = layer->voltage_kept, threshold = layer->threshold;
    for (int32_t *neuron = voltages, *end = voltages + layer->channels; neuron != end; neuron++) {
        int32_t voltage = (int32_t)(decay(*neuron, kept) + *drive * scale + (uint32_t)*bias++);
        *drive++ = 0;
        if (voltage > threshold || voltage < -VOLTAGE_LIMIT) {
            voltage = voltage > VOLTAGE_LIMIT ? VOLTAGE_LIMIT : voltage < -VOLTAGE_LIMIT ? -VOLTAGE_LIMIT : voltage;
            if (voltage > threshold) {
                const uint32_t channel = (uint32_t)(neuron - voltages);
                spikes[channel / 32] |= (uint32_t)1 << channel % 32;
                voltage = 0;
            }
        }
        *neuron = voltage;
    }
}

static void update_neurons(const sgn_layer *layer, uint32_t *state, uint32_t *drive, uint32_t *emitted) {
    int32_t *voltages = (int32_t *)state + layer->voltage_offset;
    if (layer->current_offset) update_currents(layer, drive, (int32_t *)state + layer->current_offset);
    for (uint32_t site = 0; site < layer->sites; site++) {
        const int32_t *bias = layer->bias + site * layer->bias_site_step;
        if (layer->kind == SGN_CUBA) {
            update_voltages(layer, bias, drive, voltages, emitted);
        } else {
            for (uint32_t i = 0; i < layer->channels; i++) {
                emitted[i] = (drive[i] << layer->left_shift) + (uint32_t)bias[i];
                voltages[i] = (int32_t)emitted[i];
                drive[i] = 0;
            }
        }
        drive += layer->channels, voltages += layer->channels, emitted += layer->site_words;
    }
}

/* The two layers that only Signal-SGN has */

/* (Q K^T) V, within each head and each group of sites. */
static void attend(const sgn_network *network, const sgn_layer *layer, uint32_t *state, uint32_t *emitted) {
    const uint32_t width = layer->channels / layer->heads, group = layer->sites / layer->groups;
    const sgn_layer *sources[3];
    const uint32_t *values[3];
    for (int i = 0; i < 3; i++) {
        sources[i] = &network->layers[layer->sources[i]];
        values[i] = state + emitted_at(sources[i], state, layer->lag - sources[i]->lag);
    }
    state[layer->coincidences_offset] = 0;
    for (uint32_t site = 0; site < layer->sites; site++, emitted += layer->channels) {
        for (uint32_t other = site - site % group; other < site - site % group + group; other++) {
            for (uint32_t first = 0; first < layer->channels; first += width) {
                uint32_t score = 0;
                for (uint32_t c = first; c < first + width; c++)
                    score += value_at(sources[0], values[0], site, c) * value_at(sources[1], values[1], other, c);
                for (uint32_t c = first; score && c < first + width; c++)
                    emitted[c] += score * value_at(sources[2], values[2], other, c);
                state[layer->coincidences_offset] += score;
            }
        }
    }
}

/* One step of a linear map of the whole clip, whose matrix is (bands, steps, channels, steps, source channels). */
static void map_clip(const sgn_network *network, const sgn_layer *layer, const uint32_t *state, uint32_t *emitted) {
    const sgn_layer *source = &network->layers[layer->sources[0]];
    const uint32_t steps = network->steps, clock = state[CLOCK_OFFSET];
    if (clock - layer->lag >= steps) return;
    for (uint32_t site = 0; site < layer->sites; site++) {
        const uint32_t band = site / source->sites, row = (band * steps + clock - layer->lag) * layer->channels;
        const int32_t *weight = layer->matrix + row * steps * source->channels;
        for (uint32_t channel = 0; channel < layer->channels; channel++) {
            uint32_t sum = 0;
            for (uint32_t step = 0; step < steps; step++) {
                const uint32_t *values = state + emitted_at(source, state, clock - source->lag - step);
                for (uint32_t c = 0; c < source->channels; c++)
                    sum += (uint32_t)*weight++ * value_at(source, values, site % source->sites, c);
            }
            *emitted++ = layer->exponent < 0 ? (uint32_t)((int32_t)sum >> -layer->exponent) : sum << layer->exponent;
        }
    }
}

/* The interface */

static void take_input(const sgn_layer *layer, const int32_t *input, uint32_t *emitted) {
    if (!layer->spiking) {
        memcpy(emitted, input, layer->sites * layer->channels * sizeof *input);
        return;
    }
    for (uint32_t site = 0; site < layer->sites; site++, emitted += layer->site_words)
        for (uint32_t c = 0; c < layer->channels; c++) emitted[c / 32] |= (uint32_t)(*input++ != 0) << c % 32;
}

void sgn_reset(const sgn_network *network, uint32_t *state) {
    memset(state, 0, network->state_words * sizeof *state);
}

void sgn_step(const sgn_network *network, uint32_t *state, const int32_t *input) {
    for (const sgn_layer *layer = network->layers; layer != network->layers + network->layer_count; layer++) {
        uint32_t *emitted = state + emitted_at(layer, state, 0);
        if (state[CLOCK_OFFSET] < layer->lag) break;
        if (layer->kind != SGN_INPUT || layer->spiking)
            memset(emitted, 0, layer->sites * layer->site_words * sizeof *emitted);
        if (layer->kind == SGN_INPUT) {
            if (input) take_input(layer, input, emitted);
        } else if (layer->kind == SGN_ATTENTION) {
            attend(network, layer, state, emitted);
        } else if (layer->kind == SGN_CLIP_MAP) {
            map_clip(network, layer, state, emitted);
        } else {
            gather_drive(network, layer, state);
            update_neurons(layer, state, state + network->drive_offset, emitted);
        }
    }
    state[CLOCK_OFFSET]++;
}

void sgn_finish(const sgn_network *network, uint32_t *state) {
    for (uint32_t left = network->layers[network->layer_count - 1].lag; left; left--) sgn_step(network, state, NULL);
}

const int32_t *sgn_voltages(const sgn_network *network, const uint32_t *state) {
    return (const int32_t *)state + network->layers[network->layer_count - 1].voltage_offset;
}

int32_t sgn_emitted(const sgn_network *network, const uint32_t *state, uint32_t layer, uint32_t neuron) {
    const sgn_layer *own = &network->layers[layer];
    const uint32_t *emitted = state + emitted_at(own, state, 1);
    return (int32_t)value_at(own, emitted, neuron / own->channels, neuron % own->channels);
}
