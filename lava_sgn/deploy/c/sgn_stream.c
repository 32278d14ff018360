/* A live model: frames are averaged into steps, the network scores each, and sums of the scores decide
 * events. */
#include <string.h>

#include "model_tables.h"

/* Time is counted in whole ticks, so that it never drifts. */
enum { FRAME_TICKS = 960, NOTHING_CLASS = SGN_OUTPUTS - 1 };

/* Decoding, by Page's cumulative sums. Each action sums, from 0 up, by how much its score passes those of
 * nothing and of the action under way. It starts once the sum reaches its evidence, and is dated to when the
 * sum last left 0. The last sum ends it in the same way. */

static int64_t frame_of(const sgn_stream *stream, int64_t step, int64_t most) {
    const int64_t frame = step * stream->step_ticks / FRAME_TICKS;
    return frame < most ? frame : most;
}

static void announce(const sgn_stream *stream, int ended, int64_t end_step) {
    const sgn_person *person = &stream->person;
    const int64_t start = frame_of(stream, person->start, person->frames - 1);
    const int64_t end = frame_of(stream, end_step, person->frames);
    const sgn_event event = {person->action, ended, person->first + start,
                             ended ? person->first + (end > start ? end : start + 1) : -1};
    stream->listener(&event, stream->context);
}

static void add_evidence(sgn_person *person, int index, float amount, int64_t now) {
    person->sums[index] += amount > MOST_A_STEP ? MOST_A_STEP : amount < -MOST_A_STEP ? -MOST_A_STEP : amount;
    if (person->sums[index] <= 0) person->sums[index] = 0, person->since[index] = now + 1;
}

static void decode(sgn_stream *stream, const int32_t *voltages, int64_t now) {
    sgn_person *person = &stream->person;
    const float idle = (float)voltages[NOTHING_CLASS] * SCORE_PER_VOLT + CAUTION;
    const float own = (float)voltages[person->action] * SCORE_PER_VOLT;
    const float rival = person->action != NOTHING_CLASS && own > idle ? own : idle;
    float best_other = idle;
    int chosen = person->action;
    for (int action = 0; action < NOTHING_CLASS; action++) {
        if (action == person->action) continue;
        const float score = (float)voltages[action] * SCORE_PER_VOLT;
        if (score > best_other) best_other = score;
        add_evidence(person, action, score - rival, now);
        const int leads = chosen == person->action || person->sums[action] > person->sums[chosen];
        if (leads && person->sums[action] >= evidence[action]) chosen = action;
    }
    if (person->action != NOTHING_CLASS) {
        add_evidence(person, NOTHING_CLASS, best_other - own, now);
        if (chosen == person->action && person->sums[NOTHING_CLASS] >= evidence[NOTHING_CLASS])
            chosen = NOTHING_CLASS;
        if (chosen == person->action) return;
        const int64_t end =
            person->since[person->since[chosen] < person->since[NOTHING_CLASS] ? chosen : NOTHING_CLASS];
        announce(stream, 1, end > person->start ? end : person->start + 1);
        person->start = end > person->start ? end : person->start + 1;
        person->since[person->action] = now + 1;
    }
    person->action = chosen;
    if (chosen == NOTHING_CLASS) return;
    if (person->since[chosen] > person->start) person->start = person->since[chosen];
    for (int i = 0; i < SGN_OUTPUTS; i++) person->sums[i] = 0, person->since[i] = now + 1;
    announce(stream, 0, 0);
}

/* From frames to steps */

/* An undetected joint moves as the others do on average. In the first frame it is at their centre. */
static void complete(sgn_person *person, const float *frame, float *whole) {
    for (int axis = 0; axis < SGN_DIMS; axis++) {
        float total = 0, seen = 0;
        for (int i = axis; frame && i < SGN_FRAME_VALUES; i += SGN_DIMS)
            if (isfinite(frame[i])) total += frame[i] - person->last[i], seen++;
        for (int i = axis; i < SGN_FRAME_VALUES; i += SGN_DIMS)
            whole[i] =
                frame && isfinite(frame[i]) ? frame[i] : person->last[i] + (seen > 0 ? total / seen : 0);
    }
    if (!person->steps && !person->ticks) memcpy(person->last, whole, sizeof person->last);
}

/* During a frame's ticks, the pose moves evenly from the last frame to it. A step's is the mean over its
 * ticks. `frame` is NULL if it shows nothing. */
static void advance(sgn_stream *stream, const float *frame) {
    sgn_person *person = &stream->person;
    float whole[SGN_FRAME_VALUES];
    complete(person, frame, whole);
    for (int32_t used = 0; used < FRAME_TICKS;) {
        const int32_t left = stream->step_ticks - person->ticks;
        const int32_t taken = FRAME_TICKS - used < left ? FRAME_TICKS - used : left;
        const float middle = ((float)used + (float)taken / 2) / FRAME_TICKS;
        used += taken, person->ticks += taken;
        const float share = (float)taken / (float)person->ticks;
        for (int i = 0; i < SGN_FRAME_VALUES; i++)
            person->mean[i] +=
                share * (person->last[i] + middle * (whole[i] - person->last[i]) - person->mean[i]);
        if (person->ticks < stream->step_ticks) break;
        sgn_step(&sgn_model_network, person->network, sgn_encode_step(person));
        if (person->steps >= DELAY_STEPS)
            decode(stream, sgn_voltages(&sgn_model_network, person->network), person->steps - DELAY_STEPS);
        person->steps++, person->ticks = 0;
    }
    memcpy(person->last, whole, sizeof whole);
}

/* The interface */

int sgn_open(sgn_stream *stream, float fps, sgn_listener *listener, void *context) {
    const float frames =
        FRAMES_PER_STEP * (fps > 0 && TRAINED_FPS > 0 ? fps / (TRAINED_FPS > 0 ? TRAINED_FPS : 1) : 1);
    if (!(fps >= 0 && frames >= 1 / 32.0f && frames <= 4096)) return SGN_BAD_RATE;
    memset(stream, 0, sizeof *stream);
    stream->listener = listener, stream->context = context;
    stream->step_ticks = (int32_t)(frames * FRAME_TICKS + 0.5f);
    return 0;
}

void sgn_push(sgn_stream *stream, const float *frame) {
    sgn_person *person = &stream->person;
    const int64_t number = stream->frames++;
    float marked[SGN_FRAME_VALUES];
    int shows = 0;
    if (frame) {
        memcpy(marked, frame, sizeof marked);
#ifdef SGN_JOINTS
        sgn_mark_undetected(marked, 1);
#endif
        for (int i = 0; !shows && i < SGN_FRAME_VALUES; i++) shows = isfinite(marked[i]);
    }
    if (person->frames && number - (person->first + person->frames - 1) > PATIENCE_FRAMES) sgn_close(stream);
    if (!shows) return;
    if (!person->frames) {
        memset(person, 0, sizeof *person);
        sgn_reset(&sgn_model_network, person->network);
        person->first = number, person->action = NOTHING_CLASS;
    }
    const int64_t missed = number - person->first - person->frames;
    person->frames += missed + 1;
    for (int64_t i = 0; i < missed; i++) advance(stream, NULL);
    advance(stream, marked);
}

void sgn_close(sgn_stream *stream) {
    sgn_person *person = &stream->person;
    if (!person->frames) return;
    /* The last pose is held until the scores have caught up with it. */
    for (int32_t ticks = 0; ticks < (DELAY_STEPS + 1) * stream->step_ticks; ticks += FRAME_TICKS)
        advance(stream, NULL);
    if (person->action != NOTHING_CLASS) announce(stream, 1, person->since[NOTHING_CLASS]);
    person->frames = 0;
}
