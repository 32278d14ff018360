/* Clips of two people. Each who acts is one pass through the network, with the other as their partner. */
#include <math.h>

#include "model_tables.h"

static const float PASSER_BY_SHARE = 0.2f, BYSTANDER_SHARE = 0.1f;

typedef struct {
    float frames_seen, movement;
} presence;

/* Repairs the track. Movement is greater for someone who moves more, is nearer to the camera or stays longer.
 */
static presence repair_person(sgn_track *track) {
    presence found = {0, 0};
    float joints_seen = 0;
    if (!track->frames || !track->count) return found;
    sgn_mark_undetected(track->frames, track->count);
    for (uint32_t frame = 0; frame < track->count; frame++) {
        const float before = joints_seen;
        for (uint32_t i = 0; i < SGN_FRAME_VALUES; i += SGN_DIMS)
            joints_seen += (float)!isnan(track->frames[frame * SGN_FRAME_VALUES + i]);
        found.frames_seen += (float)(joints_seen > before);
    }
    if (sgn_repair(track)) return (presence){0, 0};
    for (uint32_t i = 0; i < SGN_FRAME_VALUES; i++) {
        float mean = 0, squares = 0;
        for (uint32_t frame = 0; frame < track->count; frame++) {
            const float value = track->frames[frame * SGN_FRAME_VALUES + i], offset = value - mean;
            mean += offset / (float)(frame + 1);
            squares += offset * (value - mean);
        }
        found.movement += sqrtf(fabsf(squares) / (float)track->count) * joints_seen;
    }
    return found;
}

/* Someone who is seen only briefly is left out. Someone who hardly moves is a partner, but no pass. */
static int find_people(float *first, float *second, uint32_t count, sgn_people *people) {
    sgn_track tracks[2] = {{first, count, 0}, {second, count, 0}};
    const presence found[2] = {repair_person(&tracks[0]), repair_person(&tracks[1])};
    const int longer = found[1].frames_seen > found[0].frames_seen;
    if (!(found[longer].frames_seen > 0)) return SGN_NO_DATA;
    const int both = found[!longer].frames_seen >= PASSER_BY_SHARE * found[longer].frames_seen;
    const int lead = both ? found[1].movement > found[0].movement : longer;
    people->tracks[0] = tracks[lead], people->tracks[1] = tracks[!lead];
    people->present = 1 + both;
    people->acting = 1 + (both && found[!lead].movement >= BYSTANDER_SHARE * found[lead].movement);
    return 0;
}

int sgn_score_pair(float *first, float *second, uint32_t count, float *scores) {
    sgn_people people;
    const int problem = find_people(first, second, count, &people);
    if (!problem) sgn_score_people(&people, scores);
    return problem;
}

int sgn_classify_pair(float *first, float *second, uint32_t count) {
    sgn_people people;
    const int problem = find_people(first, second, count, &people);
    return problem ? problem : sgn_label_people(&people);
}
