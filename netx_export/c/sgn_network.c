/* Neurons, and the order of a step. */
#include <string.h>

#include "sgn_layers.h"

#define VOLTAGE_LIMIT ((INT32_C(1) << 23) - 1)

/* `more` + value * kept / 4096, rounded toward zero. The quotient is the upper half of a 64-bit product. */
HELPER int32_t decay_and_add(int32_t value, int32_t kept, uint32_t more) {
    const uint64_t rounding = (uint64_t)more << 32 | (uint32_t)(value >> 31);
    return (int32_t)((rounding + (uint64_t)((int64_t)(value * 4) * (kept << 18))) >> 32);
}

/* Loihi's current wraps at 24 bits, once. */
HELPER int32_t wrap(int32_t current) {
    if (current > VOLTAGE_LIMIT + 1) return current - 2 * (VOLTAGE_LIMIT + 1);
    return current < -VOLTAGE_LIMIT ? current + 2 * (VOLTAGE_LIMIT + 1) : current;
}

/* For currents that last. It leaves them in the place of the drive. */
static void update_currents(const sgn_layer *layer, uint32_t *drive, int32_t *currents) {
    for (uint32_t i = 0; i < layer->sites * layer->channels; i++) {
        const uint32_t kept = (uint32_t)((int64_t)currents[i] * layer->current_kept / 4096);
        currents[i] = wrap((int32_t)(kept + (drive[i] << layer->left_shift)));
        drive[i] = (uint32_t)currents[i];
    }
}

/* For a new voltage outside the quiet range: wraps its current, saturates it, and says whether it fires. */
HELPER int settle(const sgn_layer *layer, uint32_t drive, int32_t *voltage) {
    const int32_t current = layer->current_offset ? 0 : (int32_t)(drive << layer->left_shift);
    int32_t settled = (int32_t)((uint32_t)*voltage + (uint32_t)(wrap(current) - current));
    *voltage = 0;
    if (settled > layer->threshold && layer->threshold < VOLTAGE_LIMIT) return 1;
    settled = settled > VOLTAGE_LIMIT ? VOLTAGE_LIMIT : settled < -VOLTAGE_LIMIT ? -VOLTAGE_LIMIT : settled;
    if (settled <= layer->threshold) *voltage = settled;
    return settled > layer->threshold;
}

/* Up to 32 neurons, backward from where the pointers stand. Returns those that fire, as bits. Most stay in
 * the quiet range, where nothing fires, wraps or saturates. */
LOOP uint32_t update_voltages(const sgn_layer *layer, const int32_t *bias, uint32_t *drive, int32_t *voltages,
                              uint32_t last_bit) {
    const uint32_t scale = layer->current_offset ? 1 : (uint32_t)1 << layer->left_shift;
    const uint32_t quiet_from = (uint32_t)layer->quiet_from, quiet_count = layer->quiet_count;
    const int32_t kept = layer->voltage_kept;
    uint32_t spikes = 0, bit = last_bit;
    do {
        const int32_t voltage = decay_and_add(*--voltages, kept, *--drive * scale + (uint32_t)*--bias);
        *voltages = voltage;
        if (SELDOM((uint32_t)voltage - quiet_from >= quiet_count) && settle(layer, *drive, voltages))
            spikes |= bit;
        *drive = 0;
    } while (bit >>= 1);
    return spikes;
}

static void update_neurons(const sgn_layer *layer, uint32_t *state, uint32_t *drive, uint32_t *emitted) {
    int32_t *voltages = (int32_t *)state + layer->voltage_offset;
    if (layer->current_offset) update_currents(layer, drive, (int32_t *)state + layer->current_offset);
    for (uint32_t site = 0; site < layer->sites; site++) {
        const int32_t *bias = layer->bias + site * layer->bias_site_step;
        if (layer->kind == SGN_CUBA) {
            for (uint32_t first = 0; first < layer->channels; first += 32) {
                const uint32_t end = first + 32 < layer->channels ? first + 32 : layer->channels;
                emitted[first / 32] = update_voltages(layer, bias + end, drive + end, voltages + end,
                                                      (uint32_t)1 << (end - 1) % 32);
            }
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
    memset(emitted, 0, layer->sites * layer->channels * sizeof *emitted);
    for (uint32_t site = 0; site < layer->sites; site++, emitted += layer->channels) {
        for (uint32_t other = site - site % group; other < site - site % group + group; other++) {
            for (uint32_t first = 0; first < layer->channels; first += width) {
                uint32_t score = 0;
                for (uint32_t c = first; c < first + width; c++)
                    score +=
                        value_at(sources[0], values[0], site, c) * value_at(sources[1], values[1], other, c);
                for (uint32_t c = first; score && c < first + width; c++)
                    emitted[c] += score * value_at(sources[2], values[2], other, c);
                state[layer->coincidences_offset] += score;
            }
        }
    }
}

/* One step of a linear map of the whole clip, whose matrix is (bands, steps, channels, steps, source
 * channels). */
static void map_clip(const sgn_network *network, const sgn_layer *layer, const uint32_t *state,
                     uint32_t *emitted) {
    const sgn_layer *source = &network->layers[layer->sources[0]];
    const uint32_t steps = network->steps, clock = state[SGN_CLOCK_OFFSET];
    for (uint32_t site = 0; site < layer->sites; site++) {
        const uint32_t band = site / source->sites,
                       row = (band * steps + clock - layer->lag) * layer->channels;
        const int32_t *weight = layer->matrix + row * steps * source->channels;
        for (uint32_t channel = 0; channel < layer->channels; channel++) {
            uint32_t sum = 0;
            for (uint32_t step = 0; step < steps; step++) {
                const uint32_t *values = state + emitted_at(source, state, clock - source->lag - step);
                for (uint32_t c = 0; c < source->channels; c++)
                    sum += (uint32_t)*weight++ * value_at(source, values, site % source->sites, c);
            }
            *emitted++ =
                layer->exponent < 0 ? (uint32_t)((int32_t)sum >> -layer->exponent) : sum << layer->exponent;
        }
    }
}

/* The interface */

static void take_input(const sgn_layer *layer, const int32_t *input, uint32_t *emitted) {
    if (!layer->spiking) {
        memcpy(emitted, input, layer->sites * layer->channels * sizeof *input);
        return;
    }
    memset(emitted, 0, layer->sites * layer->site_words * sizeof *emitted);
    for (uint32_t site = 0; site < layer->sites; site++, emitted += layer->site_words)
        for (uint32_t c = 0; c < layer->channels; c++) emitted[c / 32] |= (uint32_t)(*input++ != 0) << c % 32;
}

void sgn_reset(const sgn_network *network, uint32_t *state) {
    memset(state, 0, network->state_words * sizeof *state);
}

void sgn_step(const sgn_network *network, uint32_t *state, const int32_t *input) {
    for (const sgn_layer *layer = network->layers; layer != network->layers + network->layer_count; layer++) {
        if (!layer->depth || (network->steps && state[SGN_CLOCK_OFFSET] - layer->lag >= network->steps))
            continue;
        uint32_t *emitted = state + emitted_at(layer, state, 0);
        if (layer->kind == SGN_INPUT) {
            take_input(layer, input, emitted);
        } else if (layer->kind == SGN_ATTENTION) {
            attend(network, layer, state, emitted);
        } else if (layer->kind == SGN_CLIP_MAP) {
            map_clip(network, layer, state, emitted);
        } else {
            sgn_gather_drive(network, layer, state, input);
            update_neurons(layer, state, state + network->drive_offset, emitted);
        }
    }
    state[SGN_CLOCK_OFFSET]++;
}

void sgn_finish(const sgn_network *network, uint32_t *state) {
    for (uint32_t left = network->layers[network->layer_count - 1].lag; left; left--)
        sgn_step(network, state, NULL);
}

const int32_t *sgn_voltages(const sgn_network *network, const uint32_t *state) {
    return (const int32_t *)state + network->layers[network->layer_count - 1].voltage_offset;
}

int32_t sgn_emitted(const sgn_network *network, const uint32_t *state, uint32_t layer, uint32_t neuron) {
    const sgn_layer *own = &network->layers[layer];
    const uint32_t steps = state[SGN_CLOCK_OFFSET] - own->lag;
    const uint32_t since_end = network->steps && steps > network->steps ? steps - network->steps : 0;
    const uint32_t *emitted = state + emitted_at(own, state, 1 + since_end);
    return (int32_t)value_at(own, emitted, neuron / own->channels, neuron % own->channels);
}
