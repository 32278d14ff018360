/* From a skeleton clip to the network's inputs: resample, face the camera, normalise, take features and
 * round. */
#include <math.h>
#include <string.h>

#include "model_tables.h"

enum { FRAMES = SGN_STEPS * FRAMES_PER_STEP, POINTS = FRAMES * SGN_JOINTS };

static sgn_point points[POINTS];
static int8_t rounded[POINTS][FEATURE_VALUES];
static int32_t input[SGN_INPUTS];

/* `track`, at evenly spread moments of the frames that `own` is in. */
static void resample(const sgn_track *track, const sgn_track *own, sgn_point *out) {
    const float last = (float)(track->count - 1),
                later = (float)((int32_t)own->first - (int32_t)track->first);
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        const float moment = (float)(own->count - 1) * times[frame] + later;
        const float position = moment < 0 ? 0 : moment > last ? last : moment;
        const uint32_t before = position < last ? (uint32_t)position : track->count - 1;
        const float *a = track->frames + before * SGN_FRAME_VALUES;
        const float *b = before + 1 < track->count ? a + SGN_FRAME_VALUES : a;
        const float share = position - (float)before;
        for (uint32_t joint = 0; joint < SGN_JOINTS; joint++, out++)
            for (int axis = 0; axis < SGN_DIMS; axis++, a++, b++) (*out)[axis] = *a + share * (*b - *a);
    }
}

#if SIDES
enum { ALONG = (UP_AXIS + 1) % 3, ACROSS = (UP_AXIS + 2) % 3 };

static void turn(sgn_point *body, float cosine, float sine) {
    for (uint32_t i = 0; body && i < POINTS; i++) {
        const float x = body[i][ALONG], y = body[i][ACROSS];
        body[i][ALONG] = cosine * x + sine * y;
        body[i][ACROSS] = cosine * y - sine * x;
    }
}

/* Turn about the up axis, until the mean line across the hips and shoulders lies along the next axis. */
static void face_camera(sgn_point *others) {
    float along = 0, across = 0;
    for (uint32_t first = 0; first < POINTS; first += SGN_JOINTS) {
        for (int side = 0; side < 2 * SIDES; side += 2) {
            along += points[first + sides[side]][ALONG] - points[first + sides[side + 1]][ALONG];
            across += points[first + sides[side]][ACROSS] - points[first + sides[side + 1]][ACROSS];
        }
    }
    const float length = sqrtf(along * along + across * across);
    const float cosine = length > 0 ? along / length : 0, sine = length > 0 ? across / length : 0;
#ifdef DIRECTION_VALUE
    sgn_set_direction(cosine, sine);
#endif
    if (FACE && length > 0) turn(points, cosine, sine), turn(others, cosine, sine);
}
#endif

static float mean_bone_length(void) {
    float total = 0;
    for (uint32_t first = 0; first < POINTS; first += SGN_JOINTS)
        for (uint32_t joint = 0; joint < SGN_JOINTS; joint++)
            total += sgn_length_between(points[first + joint], points[first + parents[joint]]);
    return total / POINTS;
}

static void normalise(float size) {
    for (int axis = 0; axis < SGN_DIMS; axis++) {
        const float first = points[0][axis];
        float total = 0, low = first, high = first;
        for (uint32_t i = 0; i < POINTS; i++) {
            total += points[i][axis] - first;
            if (MIN_TO_MAX || size == 0)
                low = fminf(low, points[i][axis]), high = fmaxf(high, points[i][axis]);
        }
        const float origin = MIN_TO_MAX ? low : first + total / POINTS;
        const float extent = !MIN_TO_MAX && size > 0 ? size : high > low ? high - low : 1;
        for (uint32_t i = 0; i < POINTS; i++) points[i][axis] = (points[i][axis] - origin) / extent;
    }
}

/* A quantity at every frame and joint. */
static void measure(quantity of, float *value) {
    for (float (*pose)[SGN_DIMS] = points; pose != points + POINTS; pose += SGN_JOINTS) {
        float centre[SGN_DIMS] = {0};
        for (int axis = 0; of == POSE && axis < SGN_DIMS; axis++) {
            for (int joint = 0; joint < SGN_JOINTS; joint++) centre[axis] += pose[joint][axis];
            centre[axis] /= SGN_JOINTS;
        }
        if (of == DISTANCE) {
            for (int i = 0; i < LANDMARKS; i++) {
                float landmark[SGN_DIMS];
                memcpy(landmark, pose[landmarks[i]], sizeof landmark);
                for (int joint = 0; joint < SGN_JOINTS; joint++)
                    value[joint * LANDMARKS + i] = sgn_length_between(pose[joint], landmark);
            }
            value += SGN_JOINTS * LANDMARKS;
            continue;
        }
        for (int joint = 0; joint < SGN_JOINTS; joint++) {
            const float *from = of == BONE ? pose[parents[joint]] : centre;
            if (of == LENGTH)
                *value++ = sgn_length_between(pose[joint], pose[parents[joint]]);
            else
                for (int axis = 0; axis < SGN_DIMS; axis++) *value++ = pose[joint][axis] - from[axis];
        }
    }
}

/* Of `count` values that lie `stride` apart. */
static float mean_of(const float *values, uint32_t count, uint32_t stride) {
    float total = 0;
    SGN_UNROLLED
    for (uint32_t i = 0; i < count; i++) total += values[i * stride];
    return total / (float)count;
}

/* Subtracts the baseline from frames of `size` values, or returns it if it is one number. */
static float subtract(baseline less, float *values, uint32_t size) {
    if (less == FRAME_BEFORE) {
        for (uint32_t i = FRAMES * size; i-- > size;) values[i] -= values[i - size];
        memset(values, 0, size * sizeof *values);
    }
    for (uint32_t i = 0; less == MEAN_OVER_TIME && i < size; i++) {
        const float mean = mean_of(values + i, FRAMES, size);
        for (uint32_t frame = 0; frame < FRAMES; frame++) values[frame * size + i] -= mean;
    }
    return less == MEAN_OVER_ALL ? mean_of(values, FRAMES * size, 1) : 0;
}

static void round_feature(const feature *own, uint32_t column, float *values) {
    const uint32_t width = own->width;
    measure(own->of, values);
    float mean = subtract(own->less, values, SGN_JOINTS * width), scale = own->scale;
    for (uint32_t i = 0; i < width; i++) {
        for (uint32_t point = 0; point < POINTS; point++) {
#if VELOCITIES /* gait standardises each joint's values by themselves */
            const uint32_t at = point % SGN_JOINTS * FEATURE_VALUES + column + i;
            mean = means[at], scale = scales[at];
#endif
            rounded[point][column + i] = sgn_to_byte((values[point * width + i] - mean) * scale);
        }
    }
}

/* A step shows each joint's last few frames, oldest first. For gait, it shows its shape and its last
 * velocities. */
static void gather_input(int32_t step) {
    int32_t *channel = input;
    for (int joint = 0; joint < SGN_JOINTS; joint++) {
#if VELOCITIES
        for (int i = 0; i < FEATURE_VALUES - SGN_DIMS; i++)
            *channel++ = rounded[step * SGN_JOINTS + joint][i];
        for (int32_t frame = step + 1 - VELOCITIES; frame <= step; frame++)
            for (int i = FEATURE_VALUES - SGN_DIMS; i < FEATURE_VALUES; i++)
                *channel++ = frame < 0 ? 0 : rounded[frame * SGN_JOINTS + joint][i];
#else
        for (int32_t frame = step * FRAMES_PER_STEP - HISTORY; frame < (step + 1) * FRAMES_PER_STEP;
             frame++) {
            const int32_t shown = frame >= 0 ? frame : WRAP ? (frame % FRAMES + FRAMES) % FRAMES : 0;
            SGN_UNROLLED
            for (int i = 0; i < FEATURE_VALUES; i++) *channel++ = rounded[shown * SGN_JOINTS + joint][i];
        }
#endif
#if CUE_CHANNELS
        sgn_write_cues(channel, step, joint);
        channel += CUE_CHANNELS;
#endif
    }
}

void sgn_feed(const sgn_track *track, const sgn_track *partner, sgn_memory *memory) {
    sgn_point *others = CUE_CHANNELS && partner ? (sgn_point *)memory->scratch : NULL;
    resample(track, track, points);
    if (others) resample(partner, track, others);
#if SIDES
    face_camera(others);
#endif
    const float size = mean_bone_length();
#ifdef PACE_VALUE
    sgn_measure_pace(points, size > 0 ? size : 1, track->count);
#endif
#ifdef PARTNER_VALUE
    sgn_measure_partner(points, others, size > 0 ? size : 1);
#endif
    normalise(IN_BODY_SIZES ? size : 1);
    for (uint32_t i = 0, column = 0; i < sizeof features / sizeof *features; column += features[i++].width)
        round_feature(&features[i], column, memory->scratch);
    sgn_reset(&sgn_model_network, memory->state);
    for (int32_t step = 0; step < SGN_STEPS; step++) {
        gather_input(step);
        sgn_step(&sgn_model_network, memory->state, input);
    }
}
