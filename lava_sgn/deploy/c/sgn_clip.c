/* From a clip to scores, a label or an embedding. */
#include <math.h>

#include "model_tables.h"

static sgn_memory memory;

static const int32_t *run(const float *frames, uint32_t count) {
    sgn_feed(frames, count, &memory);
    sgn_finish(&sgn_model_network, memory.state);
    return sgn_voltages(&sgn_model_network, memory.state);
}

int sgn_score(float *frames, uint32_t count, float *scores) {
    const int problem = sgn_repair(&frames, &count);
    if (problem) return problem;
    for (uint32_t i = 0; i < SGN_OUTPUTS; i++) scores[i] = 0;
    for (uint32_t window = 0; window < WINDOWS; window++) {
#if WINDOW_FRAMES /* a walk is the mean of windows that are spread from its start to its end */
        const uint32_t kept = count < WINDOW_FRAMES ? count : WINDOW_FRAMES;
        const double place = WINDOWS > 1 ? window * (1 / (WINDOWS - 1.0)) : 0.5;
        const int32_t *voltages =
            run(frames + (uint32_t)rint(place * (count - kept)) * SGN_FRAME_VALUES, kept);
#else
        const int32_t *voltages = run(frames, count);
#endif
        for (uint32_t i = 0; i < SGN_OUTPUTS; i++)
            scores[i] += (float)voltages[i] * (SCORE_PER_VOLT / WINDOWS);
    }
    return 0;
}

#if SGN_HAS_LABELS

int sgn_classify(float *frames, uint32_t count) {
    float scores[SGN_OUTPUTS];
    const int problem = sgn_score(frames, count, scores);
    if (problem) return problem;
    int best = 0;
    for (int i = 1; i < SGN_OUTPUTS; i++)
        if (scores[i] > scores[best]) best = i;
    return best;
}

#else

int sgn_embed(float *frames, uint32_t count, float *embedding) {
    const int problem = sgn_score(frames, count, embedding);
    if (problem) return problem;
    float squares = 0;
    for (uint32_t i = 0; i < SGN_OUTPUTS; i++) squares += embedding[i] * embedding[i];
    for (uint32_t i = 0; squares > 0 && i < SGN_OUTPUTS; i++) embedding[i] /= sqrtf(squares);
    return 0;
}

float sgn_distance(const float *first, const float *second) {
    float squares = 0;
    for (uint32_t i = 0; i < SGN_OUTPUTS; i++) squares += (first[i] - second[i]) * (first[i] - second[i]);
    return sqrtf(squares);
}

#endif
