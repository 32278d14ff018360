/* From a clip's scores to its label, or to none. */
#include <math.h>

#include "model_tables.h"

enum { PARTS = 8 };

static float squared_distance(const float *a, const float *b) {
    float total = 0;
    for (int i = 0; i < POINT_VALUES; i++) total += (a[i] - b[i]) * (a[i] - b[i]);
    return total;
}

/* The clip is cut in parts, each of which is averaged, so that a tracker's jitter hardly counts. This is the
 * RMS distance of those means from theirs, for the joint that moves most, in mean bone lengths. */
static float measure_movement(const float *frames, uint32_t count, float (*averages)[SGN_FRAME_VALUES]) {
    const uint32_t parts = count < PARTS ? count : PARTS;
    float *overall = averages[PARTS], spread = 0, size = BONES ? 0 : 1;
    for (int i = 0; i < SGN_FRAME_VALUES; i++) overall[i] = 0;
    for (uint32_t part = 0; part < parts; part++) {
        const uint32_t start = part * count / parts, end = (part + 1) * count / parts;
        for (uint32_t i = 0; i < SGN_FRAME_VALUES; i++) {
            float total = 0;
            const float *value = frames + start * SGN_FRAME_VALUES + i;
            for (uint32_t left = end - start; left; left--, value += SGN_FRAME_VALUES) total += *value;
            averages[part][i] = total / (float)(end - start);
            overall[i] += averages[part][i] / (float)parts;
        }
#if BONES
        for (const uint16_t *bone = bones; bone != bones + 2 * BONES; bone += 2) {
            const float *a = averages[part] + bone[0] * POINT_VALUES,
                        *b = averages[part] + bone[1] * POINT_VALUES;
            size += sqrtf(squared_distance(a, b)) / (float)(parts * BONES);
        }
#endif
    }
    for (int first = 0; first < SGN_FRAME_VALUES; first += POINT_VALUES) {
        float total = 0;
        for (uint32_t part = 0; part < parts; part++)
            total += squared_distance(averages[part] + first, overall + first);
        if (total > spread) spread = total;
    }
    return size > 0 ? sqrtf(spread / (float)parts) / size : 0;
}

int sgn_label_people(const sgn_people *people) {
    const sgn_track *end = people->tracks + people->acting;
    const float pace = sgn_fps > 0 && TRAINED_FPS > 0 ? TRAINED_FPS / sgn_fps : 1;
    for (const sgn_track *track = people->tracks; track != end; track++)
        if (SGN_MOST_FRAMES && (float)track->count * pace > SGN_MOST_FRAMES) return SGN_TOO_LONG;
    float scores[SGN_OUTPUTS], total = 0, *scratch = sgn_score_people(people, scores);
    int best = 0;
    for (int i = 1; i < SGN_OUTPUTS; i++)
        if (scores[i] > scores[best]) best = i;
    for (int i = 0; i < SGN_OUTPUTS; i++) total += expf(scores[i] - scores[best]);
    for (const sgn_track *track = people->tracks; track != end && 1 / total >= least_scores[best]; track++)
        if (measure_movement(track->frames, track->count, (float (*)[SGN_FRAME_VALUES])scratch) >=
            least_movements[best])
            return best;
    return SGN_NO_LABEL;
}

int sgn_classify(float *frames, uint32_t count) {
    sgn_people alone = {{{frames, count, 0}}, 1, 1};
    const int problem = sgn_repair(alone.tracks);
    return problem ? problem : sgn_label_people(&alone);
}
