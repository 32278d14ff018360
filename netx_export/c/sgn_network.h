/* A spiking network in Loihi's integers, advanced one step at a time. C99, no heap, no floating point.
 *
 * The network is constant data. All that changes is in `state`, an array of SGN_STATE_WORDS words that
 * the caller owns, so several streams can run side by side, each with its own.
 */
#ifndef SGN_NETWORK_H
#define SGN_NETWORK_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Stands before the short loops that are run most. */
#if defined(__GNUC__) && __GNUC__ >= 8
#define SGN_UNROLLED _Pragma("GCC unroll 8")
#else
#define SGN_UNROLLED
#endif

typedef struct sgn_network sgn_network;

/* Put every neuron at rest. Call it before the first step, and between clips. */
void sgn_reset(const sgn_network *network, uint32_t *state);

/* Advance one step. `input` has a value for each site and channel, at site * channels + channel: 0 or 1 for
 * spikes, or else a whole number that fits the input's bits. */
void sgn_step(const sgn_network *network, uint32_t *state, const int32_t *input);

/* If the network takes clips of a fixed number of steps, call this after the last. Some of its layers may run
 * behind the input, to look ahead, and now catch up. Those of any other network never do. */
void sgn_finish(const sgn_network *network, uint32_t *state);

/* The voltages of the last layer, which are the network's scores. */
const int32_t *sgn_voltages(const sgn_network *network, const uint32_t *state);

/* What a neuron emitted in its last step. The layers count from 1, as network_data.c lists them. */
int32_t sgn_emitted(const sgn_network *network, const uint32_t *state, uint32_t layer, uint32_t neuron);

#ifdef __cplusplus
}
#endif

#endif
