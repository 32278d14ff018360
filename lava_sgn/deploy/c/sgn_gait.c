/* Walks as embeddings, and how near two must be to be one person's. */
#include <math.h>

#include "model_tables.h"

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

#if SGN_HAS_THRESHOLD
/* Of the pairs of walks by different people, each of `log_shares` lies within its entry of `log_distances`.
 */
float sgn_threshold(uint32_t people, uint32_t walks_each, float false_accept_rate) {
    const float chances = (float)people * powf((float)walks_each, INDEPENDENCE);
    const float share = logf(-expm1f(log1pf(-false_accept_rate) / chances));
    if (!(share > log_shares[0])) return expf(log_distances[0]);
    uint32_t i = 1;
    while (i + 1 < sizeof log_shares / sizeof *log_shares && log_shares[i] < share) i++;
    const float part = (share - log_shares[i - 1]) / (log_shares[i] - log_shares[i - 1]);
    return expf(log_distances[i - 1] + part * (log_distances[i] - log_distances[i - 1]));
}
#endif
