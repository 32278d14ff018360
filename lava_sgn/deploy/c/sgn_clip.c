/* From a clip to the network's scores. */
#include <math.h>

#include "model_tables.h"

static sgn_memory memory;

static const int32_t *run(const float *frames, uint32_t count) {
    sgn_feed(frames, count, &memory);
    sgn_finish(&sgn_model_network, memory.state);
    return sgn_voltages(&sgn_model_network, memory.state);
}

/* What a pass's voltages are multiplied by. */
static float scale_of(const int32_t *voltages) {
    float squares = 0;
    for (uint32_t i = 0; UNIT_WINDOWS && i < SGN_OUTPUTS; i++)
        squares += (float)voltages[i] * (float)voltages[i];
    return (squares > 0 ? 1 / sqrtf(squares) : SCORE_PER_VOLT) / WINDOWS;
}

float *sgn_score_repaired(const float *frames, uint32_t count, float *scores) {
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
        const float scale = scale_of(voltages);
        for (uint32_t i = 0; i < SGN_OUTPUTS; i++) scores[i] += (float)voltages[i] * scale;
    }
    return memory.scratch;
}

int sgn_score(float *frames, uint32_t count, float *scores) {
    const int problem = sgn_repair(&frames, &count);
    if (!problem) sgn_score_repaired(frames, count, scores);
    return problem;
}
