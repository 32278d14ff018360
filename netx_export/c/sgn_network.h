/* A spiking network in Loihi's integers, advanced one step at a time. C99, no heap, no floating point.
 *
 * The network is constant data. All that changes is in `state`, an array of network->state_words words that
 * the caller owns, so several streams can run side by side, each with its own.
 */
#ifndef SGN_NETWORK_H
#define SGN_NETWORK_H

#include <stdint.h>

typedef struct sgn_network sgn_network;

/* Put every neuron at rest. Call it before the first step, and between clips. */
void sgn_reset(const sgn_network *network, uint32_t *state);

/* Advance one step. `input` has a value for each site and channel, at site * channels + channel: 0 or 1 for
 * spikes, or else a whole number that fits the input's bits. */
void sgn_step(const sgn_network *network, uint32_t *state, const int32_t *input);

/* Call it after a clip's last step. It does something only if the network has a map over the whole clip. */
void sgn_finish(const sgn_network *network, uint32_t *state);

/* The voltages of the last layer, which are the network's scores. */
const int32_t *sgn_voltages(const sgn_network *network, const uint32_t *state);

/* What a neuron emitted in the last step. Layer 0 is the input. */
int32_t sgn_emitted(const sgn_network *network, const uint32_t *state, uint32_t layer, uint32_t neuron);

/* The rest describes the generated data. Every "offset" is a position in `state`. */

enum {
    SGN_TILE = 256,  /* the channels that a synapse's 8-bit index can tell apart */
    SGN_SITES_AT_ONCE = 8
};

/* One part of the weights, applied between two sites. */
typedef struct {
    uint16_t part, to, from;
    uint32_t gain; /* negative ones wrap */
} sgn_tap;

/* The synapses of one source that share a delay. A word holds two: from its low byte up, a signed weight, its
 * channel, another channel and its weight. Row r is pairs[starts[r]] up to pairs[starts[r + 1]].
 * With taps, there is a row for each part, source channel and tile of target channels.
 * Without, the source is bytes, each site has the same weights, and there is a row for each target channel. */
typedef struct {
    uint32_t source, age; /* the layer, and how many calls of sgn_step ago it emitted */
    uint32_t factor;      /* of every weight */
    uint32_t tap_count;
    const sgn_tap *taps;
    const uint32_t *starts, *pairs;
} sgn_synapses;

/* Synapses whose sum is shifted right before it joins a layer's drive. */
typedef struct {
    uint32_t right_shift, count;
    const sgn_synapses *synapses;
} sgn_projection;

typedef enum { SGN_INPUT, SGN_CUBA, SGN_RELAY, SGN_ATTENTION, SGN_CLIP_MAP } sgn_kind;

typedef struct {
    sgn_kind kind;
    uint32_t sites, channels;
    uint32_t lag; /* the calls of sgn_step before its first step, for a map over the whole clip to fill */

    /* What it emitted is kept for `depth` steps, a power of two. Spikes are bits, in whole words for a site. */
    uint32_t spiking, site_words, depth, emitted_offset;

    /* CUBA and relay */
    uint32_t projection_count;
    const sgn_projection *projections;
    uint32_t left_shift;     /* from the sum of the projections to units of voltage */
    const int32_t *bias;     /* in units of voltage */
    uint32_t bias_site_step; /* 0 if all sites have the same bias */
    int32_t current_kept, voltage_kept, threshold; /* the shares kept are in 4096ths */
    uint32_t voltage_offset;
    uint32_t current_offset; /* 0 if the current lasts one step and cannot wrap */

    /* Attention has a query, a key and a value as its sources, and a map over the clip has one. */
    uint32_t sources[3], heads, groups, coincidences_offset;
    const int32_t *matrix;
    int32_t exponent;
} sgn_layer;

struct sgn_network {
    uint32_t layer_count;
    const sgn_layer *layers;
    uint32_t steps; /* of a clip, or 0 if any number will do */
    uint32_t state_words, drive_offset, scratch_offset;
};

#endif
