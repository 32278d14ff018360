/* What resampling, facing and centring take from a clip, given back as a few more channels at every joint.
 * A cue that the model is shown has its first value at X_VALUE in the tables, and its first channel at
 * X_CHANNEL. */
#include <math.h>
#include <string.h>

#include "model_tables.h"

enum { FRAMES = SGN_STEPS * FRAMES_PER_STEP, POINTS = FRAMES * SGN_JOINTS };

static int8_t round_cue(int index, float value) {
    return sgn_to_byte((value - cue_means[index]) * cue_scales[index]);
}

#ifdef PACE_VALUE
static const float LEAST_SPEED = 0.01f, TINY = 1e-6f;
static int8_t pace[2];

/* The logarithms of the duration and of the speed. That is the mean along the joints' paths, and not over
 * time. */
void sgn_measure_pace(sgn_point *points, float size, uint32_t count) {
    const float length = count > 1 ? (float)(count - 1) : 1;
    float weighted = 0, total = 0;
    for (uint32_t frame = 1; frame < FRAMES; frame++) {
        const float frames = (float)(count - 1) * (times[frame] - times[frame - 1]);
        float path = 0;
        for (uint32_t i = frame * SGN_JOINTS; i < (frame + 1) * SGN_JOINTS; i++)
            path += sgn_length_between(points[i], points[i - SGN_JOINTS]);
        path /= SGN_JOINTS * size;
        weighted += path * path / fmaxf(frames, TINY), total += path;
    }
    const float rate = sgn_fps > 0 && CUE_FPS > 0 ? sgn_fps : CUE_FPS > 0 ? CUE_FPS : 1;
    pace[0] = round_cue(PACE_VALUE, logf(length / rate));
    pace[1] = round_cue(PACE_VALUE + 1, logf((weighted / fmaxf(total, TINY) + LEAST_SPEED / length) * rate));
}
#endif

#ifdef DIRECTION_VALUE
static int8_t direction[2];

void sgn_set_direction(float cosine, float sine) {
    direction[0] = round_cue(DIRECTION_VALUE, cosine);
    direction[1] = round_cue(DIRECTION_VALUE + 1, sine);
}
#endif

#ifdef PARTNER_VALUE
enum {
    BONE_AT = SGN_DIMS + LANDMARKS,
    MOTION_AT = BONE_AT + SGN_DIMS,
    PARTNER_VALUES = MOTION_AT + SGN_DIMS
};
static int8_t partner[POINTS][PARTNER_VALUES];

/* The way to the other person's same joint, the distances to their landmarks, and that joint's bone and
 * motion. */
void sgn_measure_partner(sgn_point *points, sgn_point *others, float size) {
    memset(partner, 0, sizeof partner);
    for (uint32_t i = 0; others && i < POINTS; i++) {
        const uint32_t joint = i % SGN_JOINTS;
        sgn_point *pose = others + (i - joint);
        float values[PARTNER_VALUES];
        for (int axis = 0; axis < SGN_DIMS; axis++) {
            values[axis] = others[i][axis] - points[i][axis];
            values[BONE_AT + axis] = others[i][axis] - pose[parents[joint]][axis];
            values[MOTION_AT + axis] = i < SGN_JOINTS ? 0 : others[i][axis] - others[i - SGN_JOINTS][axis];
        }
        for (int k = 0; k < LANDMARKS; k++)
            values[SGN_DIMS + k] = sgn_length_between(pose[landmarks[k]], points[i]);
        for (int k = 0; k < PARTNER_VALUES; k++)
            partner[i][k] = round_cue(PARTNER_VALUE + k, values[k] / size);
    }
}
#endif

void sgn_write_cues(int32_t *channels, int32_t step, int32_t joint) {
    (void)step, (void)joint;
#ifdef PACE_VALUE
    channels[PACE_CHANNEL] = pace[0], channels[PACE_CHANNEL + 1] = pace[1];
#endif
#ifdef DIRECTION_VALUE
    channels[DIRECTION_CHANNEL] = direction[0], channels[DIRECTION_CHANNEL + 1] = direction[1];
#endif
#ifdef PARTNER_VALUE
    channels += PARTNER_CHANNEL;
    for (int32_t frame = step * FRAMES_PER_STEP; frame < (step + 1) * FRAMES_PER_STEP; frame++)
        for (int k = 0; k < PARTNER_VALUES; k++) *channels++ = partner[frame * SGN_JOINTS + joint][k];
#endif
}
