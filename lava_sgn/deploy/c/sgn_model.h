/* The model, from raw frames to an answer. Include this file, and compile every .c file but example.c.
 *
 * A frame is SGN_FRAME_VALUES floats, in the units and axes of the training data. For a skeleton they are x,
 * y and, in 3D, z of each joint, in the order that model_sizes.h lists. Give NAN for whatever was not
 * detected.
 */
#ifndef SGN_MODEL_H
#define SGN_MODEL_H

#include "model_sizes.h"
#include "sgn_network.h"

#ifdef __cplusplus
extern "C" {
#endif

/* For use with sgn_network.h, on integer inputs. Its state is SGN_STATE_WORDS words. */
extern const sgn_network sgn_model_network;

enum {
    SGN_NO_LABEL = -1,  /* the clip shows none of the classes */
    SGN_NO_DATA = -2,   /* no frames, no joint in any of them, or a channel without any value */
    SGN_TOO_LONG = -3,  /* more than SGN_MOST_FRAMES: a recording, and not one clip */
    SGN_BAD_VALUE = -4, /* the model takes spikes, and a value is neither 0 nor 1 */
    SGN_BAD_RATE = -5   /* the frame rate is too far from that of the training data */
};

#if SGN_HAS_LABELS
/* In UTF-8. */
extern const char *const sgn_labels[SGN_OUTPUTS];
#endif

#if SGN_TAKES_CLIPS
/* These functions take a whole clip of `count` frames, and fill in what was not detected, in place. They work
 * in static memory, so call one at a time. */

/* Say at what rate frames come, if not at that of the training data. */
void sgn_set_fps(float fps);

/* Write SGN_OUTPUTS logits, or an embedding of any length. Returns 0, or a negative code. */
int sgn_score(float *frames, uint32_t count, float *scores);

#if SGN_HAS_LABELS
/* Returns a position in sgn_labels, or a negative code. */
int sgn_classify(float *frames, uint32_t count);

#ifdef SGN_JOINTS
/* The same for two people, in either order. Each has `count` frames, of NAN where they are not there. */
int sgn_score_pair(float *first, float *second, uint32_t count, float *scores);
int sgn_classify_pair(float *first, float *second, uint32_t count);
#endif
#else
/* Write a walk's embedding: SGN_OUTPUTS floats, of length 1. Returns 0, or a negative code. */
int sgn_embed(float *frames, uint32_t count, float *embedding);

/* From 0 to 2. */
float sgn_distance(const float *first, const float *second);

#if SGN_HAS_THRESHOLD
/* The distance up to which a walk is that of the nearest enrolled one's person, such that this share of
 * strangers gets a name. `identify` takes 0.025. */
float sgn_threshold(uint32_t people, uint32_t walks_each, float false_accept_rate);
#endif
#endif
#endif

#if SGN_TAKES_STREAMS
#include "sgn_stream.h"
#endif

#ifdef __cplusplus
}
#endif

#endif
