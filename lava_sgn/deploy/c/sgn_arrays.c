/* From a clip without a skeleton, of graded values or of spikes, to the network's inputs. */
#include <math.h>

#include "model_tables.h"

enum { FRAMES = SGN_STEPS * FRAMES_PER_STEP, CHANNELS = SGN_FRAME_VALUES };

static int32_t input[SGN_INPUTS];

/* A missing value is interpolated in time. */
int sgn_repair(sgn_track *track) {
    float *frames = track->frames;
    const uint32_t count = track->count;
    if (!count) return SGN_NO_DATA;
    for (float *channel = frames; channel != frames + CHANNELS; channel++) {
        for (uint32_t start = 0, end; start < count; start = end + 1) {
            for (end = start; end < count && !isfinite(channel[end * CHANNELS]);) end++;
            if (end - start == count) return SGN_NO_DATA;
            const uint32_t before = start ? start - 1 : end, after = end < count ? end : before;
            const float first = channel[before * CHANNELS], last = channel[after * CHANNELS];
            for (uint32_t frame = start; frame < end; frame++) {
                const float share = after > before ? (float)(frame - before) / (float)(after - before) : 0;
                channel[frame * CHANNELS] = first + share * (last - first);
            }
        }
    }
    for (uint32_t i = 0; SPAN && i < count * CHANNELS; i++)
        if (frames[i] != 0 && frames[i] != 1) return SGN_BAD_VALUE;
    return 0;
}

#if SPAN

/* Spikes keep their timing: a new frame covers an equal part of SPAN frames, or of the clip if that is
 * longer. */
static void resample(const float *frames, uint32_t count, uint32_t frame, int32_t *values) {
    const uint64_t span = count > SPAN ? count : SPAN;
    const uint64_t start = (frame * span + FRAMES - 1) / FRAMES,
                   end = ((frame + 1) * span + FRAMES - 1) / FRAMES;
    for (uint32_t channel = 0; channel < CHANNELS; channel++) {
        values[channel] = 0;
        for (uint32_t old = (uint32_t)start; old < end && old < count; old++)
            values[channel] |= frames[old * CHANNELS + channel] != 0;
    }
}

#else

/* A new frame is the mean of the part of the clip that it covers. Times are in FRAMES-ths of an old frame. */
static void resample(const float *frames, uint32_t count, uint32_t frame, int32_t *values) {
    const uint64_t start = (uint64_t)frame * count;
    const uint32_t first = (uint32_t)(start / FRAMES), room_in_first = FRAMES - (uint32_t)(start % FRAMES);
    for (uint32_t channel = 0; channel < CHANNELS; channel++) {
        float total = 0;
        for (uint32_t old = first, room = room_in_first, left = count; left; old++, room = FRAMES) {
            const uint32_t taken = left < room ? left : room;
            total += (frames[old * CHANNELS + channel] - means[channel]) * (float)taken;
            left -= taken;
        }
        values[channel] = sgn_to_byte(total / (float)count * scales[channel]);
    }
}

#endif

void sgn_feed(const sgn_track *track, const sgn_track *partner, sgn_memory *memory) {
    (void)partner;
    sgn_reset(&sgn_model_network, memory->state);
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        resample(track->frames, track->count, frame, input + frame % FRAMES_PER_STEP * CHANNELS);
        if ((frame + 1) % FRAMES_PER_STEP == 0) sgn_step(&sgn_model_network, memory->state, input);
    }
}
