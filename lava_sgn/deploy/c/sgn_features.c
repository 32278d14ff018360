/* From a step's mean frame to a live model's input: features, rounded to bytes and shown at several lags. */
#include <string.h>

#include "model_tables.h"

#if LANDMARKS

static const float SIZE_RATE = 1 / 16.0f, SLOW_SPEED = 0.05f, LEAST_SIZE = 1e-30f;

/* In bone lengths, and in order: each landmark's velocity and speed, compressed; each landmark's offset from
 * the centre of the joints; the distance of each pair of landmarks; each bone. */
static void describe(sgn_person *person, float *out) {
    float (*pose)[SGN_DIMS] = (float (*)[SGN_DIMS])person->mean,
          (*before)[SGN_DIMS] = (float (*)[SGN_DIMS])person->before;
    float length = 0, centre[SGN_DIMS] = {0};
    for (int bone = 0; bone < 2 * BONES; bone += 2)
        length += sgn_length_between(pose[bones[bone]], pose[bones[bone + 1]]);
    if (!person->steps) memcpy(before, pose, sizeof person->before), person->size = length / BONES;
    person->size += (length / BONES - person->size) * SIZE_RATE;
    const float unit = 1 / (person->size > LEAST_SIZE ? person->size : LEAST_SIZE);
    for (const uint16_t *joint = landmarks; joint != landmarks + LANDMARKS; joint++) {
        const float speed = sgn_length_between(pose[*joint], before[*joint]) * unit,
                    gain = 1 / sqrtf(speed + SLOW_SPEED);
        for (int axis = 0; axis < SGN_DIMS; axis++)
            *out++ = (pose[*joint][axis] - before[*joint][axis]) * unit * gain;
        *out++ = speed * gain;
    }
    memcpy(before, pose, sizeof person->before);
    for (int i = 0; i < SGN_FRAME_VALUES; i++) centre[i % SGN_DIMS] += person->mean[i];
    for (const uint16_t *joint = landmarks; joint != landmarks + LANDMARKS; joint++)
        for (int axis = 0; axis < SGN_DIMS; axis++)
            *out++ = (pose[*joint][axis] - centre[axis] / SGN_JOINTS) * unit;
    for (int first = 0; first < LANDMARKS; first++)
        for (int second = 0; second < first; second++)
            *out++ = sgn_length_between(pose[landmarks[first]], pose[landmarks[second]]) * unit;
    for (int bone = 0; bone < 2 * BONES; bone += 2)
        for (int axis = 0; axis < SGN_DIMS; axis++)
            *out++ = (pose[bones[bone]][axis] - pose[bones[bone + 1]][axis]) * unit;
}

#else

static void describe(sgn_person *person, float *out) { memcpy(out, person->mean, sizeof person->mean); }

#endif

const int32_t *sgn_encode_step(sgn_person *person) {
    float features[SGN_FEATURES];
    describe(person, features);
    person->slot = (person->slot + 1) % SGN_LAGS;
    int8_t *now = person->history[person->slot];
    for (int i = 0; i < SGN_FEATURES; i++) now[i] = sgn_to_byte((features[i] - means[i]) * scales[i]);
    for (int slot = 0; !person->steps && slot < SGN_LAGS; slot++)
        memmove(person->history[slot], now, SGN_FEATURES);
    int32_t *channel = person->input;
    /* A tap is a lag in steps, the first feature, and one past the last. */
    for (const int32_t *tap = taps; tap != taps + sizeof taps / sizeof *taps; tap += 3) {
        const int8_t *then = person->history[(person->slot + SGN_LAGS - tap[0]) % SGN_LAGS];
        for (int32_t i = tap[1]; i < tap[2]; i++) *channel++ = then[i];
    }
    return person->input;
}
