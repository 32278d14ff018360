/* Between the model's own files. Each kind of model defines those functions that it needs. */
#ifndef SGN_ENCODER_H
#define SGN_ENCODER_H

#include <math.h>

#include "sgn_model.h"

typedef enum { JOINT, BONE, POSE, LENGTH, DISTANCE } quantity;
typedef enum { NOTHING, FRAME_BEFORE, MEAN_OVER_TIME, MEAN_OVER_ALL } baseline;

/* `width` values for each joint: a quantity, less a baseline, times a scale. */
typedef struct {
    quantity of;
    baseline less;
    uint32_t width;
    float scale;
} feature;

/* One person's frames, and the number that the first of them has in the clip. */
typedef struct {
    float *frames;
    uint32_t count, first;
} sgn_track;

/* The first `acting` of those `present` each take a pass through the network. */
typedef struct {
    sgn_track tracks[2];
    int present, acting;
} sgn_people;

/* Fill in what is missing, and narrow the track to the frames that show anything. Returns 0, or a negative
 * code. */
int sgn_repair(sgn_track *track);

/* Until the network starts, the room for its state is the encoder's. */
typedef union {
    uint32_t state[SGN_STATE_WORDS];
    float scratch[SGN_SCRATCH_WORDS];
} sgn_memory;

/* Turn a repaired track into integers, and give the network, from rest, a step of them at a time. `partner`
 * may be NULL. */
void sgn_feed(const sgn_track *track, const sgn_track *partner, sgn_memory *memory);

/* As sgn_score, for repaired tracks. Returns the scratch memory, which is free again. */
float *sgn_score_people(const sgn_people *people, float *scores);

/* As sgn_classify. */
int sgn_label_people(const sgn_people *people);

/* What sgn_set_fps was given, or 0. */
extern float sgn_fps;

#if SGN_TAKES_STREAMS
/* The network's input for the step whose mean frame is complete. */
const int32_t *sgn_encode_step(sgn_person *person);
#endif

#ifdef SGN_JOINTS
/* Set undetected joints to NAN. Returns the best-seen joint, or -1 if all were always seen. */
int sgn_mark_undetected(float *frames, uint32_t count);

/* The cues. `size` is the mean length of a bone, and `others` is NULL if there is no partner. */
typedef float sgn_point[SGN_DIMS];
void sgn_measure_pace(sgn_point *points, float size, uint32_t count);
void sgn_set_direction(float cosine, float sine);
void sgn_measure_partner(sgn_point *points, sgn_point *others, float size);
void sgn_write_cues(int32_t *channels, int32_t step, int32_t joint);

static inline float sgn_length_between(const float *a, const float *b) {
    const float x = a[0] - b[0], y = a[1] - b[1], z = SGN_DIMS > 2 ? a[SGN_DIMS - 1] - b[SGN_DIMS - 1] : 0;
    return sqrtf(x * x + y * y + z * z);
}
#endif

/* To the nearest of -127 to 127. Floats near 1.5 * 2^23 are whole numbers, so adding that rounds a value, and
 * leaves it in the low bits. */
static inline int8_t sgn_to_byte(float value) {
    const union {
        float value;
        uint32_t bits;
    } sum = {value + 0x1.8p23f};
    if (sum.bits - (0x4B400000 - 127) <= 2 * 127) return (int8_t)sum.bits;
    return value < 0 ? -127 : 127;
}

#endif
