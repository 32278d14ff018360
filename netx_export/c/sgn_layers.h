/* The form of the generated data, and what the runtime's files share. An "offset" is a position in `state`.
 *
 * Sums wrap at 32 bits, so they are unsigned. Signed right shifts are taken to be arithmetic, and conversions
 * to signed types to wrap, as with every compiler for a two's complement processor.
 */
#ifndef SGN_LAYERS_H
#define SGN_LAYERS_H

#include "sgn_network.h"

enum {
    SGN_CLOCK_OFFSET = 0, /* of the count of calls of sgn_step */
    SGN_TILE = 256,       /* the channels that a synapse's 8-bit index can tell apart */
    SGN_SITES_AT_ONCE = 8
};

/* One part of the weights, applied between two sites. */
typedef struct {
    uint16_t part, to, from;
    uint32_t gain; /* negative ones wrap */
} sgn_tap;

/* A weight from an input of bytes that every site has alike. */
typedef struct {
    int32_t weight; /* times 512 */
    uint32_t skip;  /* its source channel, less that of the weight before it in its row */
} sgn_shared_weight;

/* The synapses of one source that share a delay, in one of two forms. */
typedef struct {
    uint32_t source, age; /* the layer, and how many calls of sgn_step ago it emitted */

    /* There is a row for each part, tile of target channels and source channel, in that order. Row r is
     * pairs[starts[r]] up to pairs[starts[r + 1]]. A word holds two synapses: from its low byte up, a signed
     * weight, its channel, another channel and its weight. Every weight counts `factor` times. */
    uint32_t count, factor;
    const sgn_tap *taps;
    const uint32_t *starts, *pairs;
    uint32_t carry_offset; /* if not 0, two spikes in a row are delivered as one */

    /* Or else, without taps: for each target channel, its weights and then one of 0. */
    const sgn_shared_weight *shared;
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
    uint32_t lag; /* the calls of sgn_step before its first step */

    /* What it emitted is kept for `depth` steps, a power of two. Spikes are bits, in whole words for a site.
     * An input that is read only at once is not kept, and has a depth of 0. */
    uint32_t spiking, site_words, depth, emitted_offset;

    /* CUBA and relay */
    uint32_t projection_count;
    const sgn_projection *projections;
    uint32_t left_shift;                           /* from the sum of the projections to units of voltage */
    const int32_t *bias;                           /* in units of voltage */
    uint32_t bias_site_step;                       /* 0 if all sites have the same bias */
    int32_t current_kept, voltage_kept, threshold; /* the shares kept are in 4096ths */
    int32_t quiet_from; /* a new voltage that is one of the quiet_count from here needs no further check */
    uint32_t quiet_count;
    uint32_t voltage_offset;
    uint32_t current_offset; /* 0 if the current lasts one step */

    /* Attention has a query, a key and a value as its sources, and a map over the clip has one. */
    uint32_t sources[3], heads, groups, coincidences_offset;
    const int32_t *matrix;
    int32_t exponent;
} sgn_layer;

struct sgn_network {
    uint32_t layer_count;
    const sgn_layer *layers;
    uint32_t steps; /* of a clip, or 0 for a network that takes any number */
    uint32_t state_words, drive_offset, scratch_offset;
};

/* Add up a layer's projections, in the drive. It is all zeros before, since the neurons clear it. */
void sgn_gather_drive(const sgn_network *network, const sgn_layer *layer, uint32_t *state,
                      const int32_t *input);

/* The inner loops need every register, so they are kept apart from their callers and merged with their
 * helpers. */
#ifdef __GNUC__
#define LOOP static __attribute__((noinline))
#define HELPER static inline __attribute__((always_inline))
#define SELDOM(condition) __builtin_expect(condition, 0)
#else
#define SELDOM(condition) (condition)
#define LOOP static
#define HELPER static inline
#endif

HELPER uint32_t lowest_bit(uint32_t bits) {
#ifdef __GNUC__
    return (uint32_t)__builtin_ctzl(bits);
#else
    uint32_t position = 0;
    while (!(bits >> position & 1)) position++;
    return position;
#endif
}

/* The offset of what a layer emitted `age` calls of sgn_step ago. */
HELPER uint32_t emitted_at(const sgn_layer *layer, const uint32_t *state, uint32_t age) {
    uint32_t slot = (state[SGN_CLOCK_OFFSET] - age) & (layer->depth - 1);
    return layer->emitted_offset + slot * layer->sites * layer->site_words;
}

HELPER uint32_t value_at(const sgn_layer *layer, const uint32_t *emitted, uint32_t site, uint32_t channel) {
    emitted += site * layer->site_words;
    return layer->spiking ? emitted[channel / 32] >> channel % 32 & 1 : emitted[channel];
}

#endif
