/* Filling in the joints of a skeleton clip that were not detected. */
#include <math.h>

#include "model_tables.h"

#define FARTHEST 1e12f

typedef float pose[SGN_JOINTS][SGN_DIMS];

static float size_of(const float *point) {
    float size = fabsf(point[0]);
    for (int axis = 1; axis < SGN_DIMS; axis++) size += fabsf(point[axis]);
    return size;
}

static int is_seen(const float *point) {
    const float size = size_of(point);
    return size > 0 && size < FARTHEST;
}

static int is_known(const float *point) { return !isnan(point[0]); }

static int shows_anybody(pose frame) {
    for (int joint = 0; joint < SGN_JOINTS; joint++)
        if (is_seen(frame[joint])) return 1;
    return 0;
}

/* Whether the origin is amid the joints that were seen, as it is if the poses were centred. */
static int surrounds_origin(pose *frames, uint32_t count) {
    float middle[SGN_DIMS] = {0}, seen = 0, distance = 0, reach = 0;
    int negative = 0;
    for (int round = 0; round < 2; round++) {
        for (uint32_t i = 0; i < count * SGN_JOINTS; i++) {
            const float *point = frames[i / SGN_JOINTS][i % SGN_JOINTS];
            if (!is_seen(point)) continue;
            float squares = 0;
            seen += !round;
            for (int axis = 0; axis < SGN_DIMS; axis++) {
                const float offset = point[axis] - middle[axis];
                negative |= point[axis] < 0;
                squares += offset * offset;
                if (!round) middle[axis] += offset / seen;
            }
            if (round && squares > reach) reach = squares;
        }
    }
    for (int axis = 0; axis < SGN_DIMS; axis++) distance += middle[axis] * middle[axis];
    return negative && distance <= reach;
}

/* Zeros mean "undetected", but for the one joint on which every pose has been centred. Returns it, or -1. */
static int origin_joint(pose *frames, uint32_t count) {
    for (int joint = 0; joint < SGN_JOINTS; joint++) {
        uint32_t frame = 0;
        while (frame < count && (size_of(frames[frame][joint]) == 0 || !shows_anybody(frames[frame])))
            frame++;
        if (frame == count) return surrounds_origin(frames, count) ? joint : -1;
    }
    return -1;
}

static float base_of(pose frame, int neighbour, int axis) {
    return neighbour < 0 ? 0 : frame[neighbour][axis];
}

/* The joint's offset from its neighbour is interpolated in time. One that was never seen sits on its
 * neighbour. */
static void fill_joint(pose *frames, uint32_t count, int joint, int neighbour) {
    for (uint32_t start = 0, end; start < count; start = end + 1) {
        for (end = start; end < count && !is_known(frames[end][joint]);) end++;
        const uint32_t before = start ? start - 1 : end, after = end < count ? end : before;
        for (uint32_t frame = start; frame < end; frame++) {
            const float share = after > before ? (float)(frame - before) / (float)(after - before) : 0;
            for (int axis = 0; axis < SGN_DIMS; axis++) {
                float first = 0, last = 0;
                if (before < count) {
                    first = frames[before][joint][axis] - base_of(frames[before], neighbour, axis);
                    last = frames[after][joint][axis] - base_of(frames[after], neighbour, axis);
                }
                frames[frame][joint][axis] =
                    base_of(frames[frame], neighbour, axis) + first + share * (last - first);
            }
        }
    }
}

/* Outward from the best-seen joint, so that a hidden hand travels with its arm. */
static void fill(pose *frames, uint32_t count, int anchor) {
    uint8_t filled[SGN_JOINTS] = {0};
    int left = SGN_JOINTS;
    for (int joint = anchor, neighbour = -1; !filled[joint]; neighbour = joint, joint = parents[joint]) {
        fill_joint(frames, count, joint, neighbour);
        filled[joint] = 1, left--;
    }
    for (int joint = 0; left; joint = (joint + 1) % SGN_JOINTS) {
        const int neighbour = parents[joint] == joint ? anchor : parents[joint];
        if (filled[joint] || !filled[neighbour]) continue;
        fill_joint(frames, count, joint, neighbour);
        filled[joint] = 1, left--;
    }
}

int sgn_mark_undetected(float *values, uint32_t count) {
    pose *frames = (pose *)values;
    const int origin = origin_joint(frames, count);
    uint32_t fewest = count, total = 0;
    int best = 0;
    for (int joint = 0; joint < SGN_JOINTS; joint++) {
        uint32_t missing = 0;
        for (pose *frame = frames, *end = frames + count; frame != end; frame++) {
            if (is_seen((*frame)[joint]) || (joint == origin && shows_anybody(*frame))) continue;
            for (int axis = 0; axis < SGN_DIMS; axis++) (*frame)[joint][axis] = NAN;
            missing++;
        }
        if (missing < fewest) fewest = missing, best = joint;
        total += missing;
    }
    return total ? best : -1;
}

int sgn_repair(sgn_track *track) {
    pose *frames = (pose *)track->frames;
    while (track->count && !shows_anybody(frames[0])) frames++, track->count--, track->first++;
    while (track->count && !shows_anybody(frames[track->count - 1])) track->count--;
    if (!track->count) return SGN_NO_DATA;
    track->frames = (float *)frames;
    const int anchor = sgn_mark_undetected(track->frames, track->count);
    if (anchor >= 0) fill(frames, track->count, anchor);
    return 0;
}
