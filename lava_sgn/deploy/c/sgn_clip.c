/* From a clip to the network's scores. */
#include <math.h>
#include <stddef.h>

#include "model_tables.h"

static sgn_memory memory;

float sgn_fps = 0;

void sgn_set_fps(float fps) { sgn_fps = fps > 0 && fps < 1e9f ? fps : 0; }

/* What a pass's voltages are multiplied by. */
static float scale_of(const int32_t *voltages) {
    float squares = 0;
    for (uint32_t i = 0; UNIT_WINDOWS && i < SGN_OUTPUTS; i++)
        squares += (float)voltages[i] * (float)voltages[i];
    return (squares > 0 ? 1 / sqrtf(squares) : SCORE_PER_VOLT) / WINDOWS;
}

/* A walk is the mean of windows that are spread from its start to its end. Any other clip is one window. */
static sgn_track window_of(sgn_track track, uint32_t window) {
    if (WINDOW_FRAMES && track.count > WINDOW_FRAMES) {
        const double place = WINDOWS > 1 ? window * (1.0 / (WINDOWS > 1 ? WINDOWS - 1 : 1)) : 0.5;
        track.frames += (uint32_t)rint(place * (track.count - WINDOW_FRAMES)) * SGN_FRAME_VALUES;
        track.count = WINDOW_FRAMES;
    }
    return track;
}

float *sgn_score_people(const sgn_people *people, float *scores) {
    for (uint32_t i = 0; i < SGN_OUTPUTS; i++) scores[i] = 0;
    for (int person = 0; person < people->acting; person++) {
        for (uint32_t window = 0; window < WINDOWS; window++) {
            const sgn_track track = window_of(people->tracks[person], window);
            sgn_feed(&track, people->present > 1 ? &people->tracks[!person] : NULL, &memory);
            sgn_finish(&sgn_model_network, memory.state);
            const int32_t *voltages = sgn_voltages(&sgn_model_network, memory.state);
            const float scale = scale_of(voltages) / (float)people->acting;
            for (uint32_t i = 0; i < SGN_OUTPUTS; i++) scores[i] += (float)voltages[i] * scale;
        }
    }
    return memory.scratch;
}

int sgn_score(float *frames, uint32_t count, float *scores) {
    sgn_people alone = {{{frames, count, 0}}, 1, 1};
    const int problem = sgn_repair(alone.tracks);
    if (!problem) sgn_score_people(&alone, scores);
    return problem;
}
