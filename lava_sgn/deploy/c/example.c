/* Reads one clip from standard input, a line of numbers for each frame, and prints the model's answer.
 *
 *     cc -std=c99 -O2 *.c -lm -o example && ./example < clip.txt
 *
 * Numbers are separated by spaces or commas, and "nan" is a value that is missing. For two people's action, a
 * line holds one skeleton after the other. An argument gives the frame rate, if it is not that of the
 * training data.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sgn_model.h"

#if SGN_TAKES_CLIPS && SGN_HAS_LABELS && defined(SGN_JOINTS)
#define MOST_PEOPLE 2
#else
#define MOST_PEOPLE 1
#endif

static unsigned long line = 0, people = 0;
static float frame[MOST_PEOPLE * SGN_FRAME_VALUES];

static void fail(const char *problem) {
    fprintf(stderr, "Line %lu: %s\n", line, problem);
    exit(2);
}

/* Returns 0 once the input has ended. Empty lines are passed over. */
static int read_frame(void) {
    char word[64], *end;
    unsigned long count = 0;
    size_t length = 0;
    int character = 0;
    while (!count && character != EOF) {
        line++;
        do {
            character = getchar();
            if (character != EOF && !strchr(" ,\t\r\n", character)) {
                if (length == sizeof word - 1) fail("a number is too long.");
                word[length++] = (char)character;
            } else if (length) {
                word[length] = 0, length = 0;
                const float value = strtof(word, &end);
                if (*end) fail("this is not all numbers.");
                if (count++ < MOST_PEOPLE * SGN_FRAME_VALUES) frame[count - 1] = value;
            }
        } while (character != '\n' && character != EOF);
    }
    if (!people) people = count == MOST_PEOPLE * SGN_FRAME_VALUES ? MOST_PEOPLE : 1;
    if (count && count != people * SGN_FRAME_VALUES) {
        fprintf(stderr, "Line %lu has %lu numbers, but a frame has %lu.\n", line, count,
                people * SGN_FRAME_VALUES);
        exit(2);
    }
    return count != 0;
}

#if SGN_TAKES_CLIPS

#ifndef MOST_FRAMES
#define MOST_FRAMES ((1L << 24) / SGN_FRAME_VALUES)
#endif

static float frames[MOST_PEOPLE][MOST_FRAMES * SGN_FRAME_VALUES];

int main(int argc, char **argv) {
    uint32_t count = 0;
    if (argc > 1) sgn_set_fps(strtof(argv[1], NULL));
    for (; read_frame(); count++) {
        if (count == MOST_FRAMES) fail("the clip is too long. Compile with a larger -DMOST_FRAMES.");
        for (unsigned long i = 0; i < people * SGN_FRAME_VALUES; i++)
            frames[i / SGN_FRAME_VALUES][count * SGN_FRAME_VALUES + i % SGN_FRAME_VALUES] = frame[i];
    }
#if SGN_HAS_LABELS
#if MOST_PEOPLE == 2
    const int result =
        people == 2 ? sgn_classify_pair(frames[0], frames[1], count) : sgn_classify(frames[0], count);
#else
    const int result = sgn_classify(frames[0], count);
#endif
    if (result >= SGN_NO_LABEL) puts(result >= 0 ? sgn_labels[result] : "(no label)");
    if (result == SGN_TOO_LONG)
        fail("this is far longer than the training clips. Give one action at a time.");
#else
    float embedding[SGN_OUTPUTS];
    const int result = sgn_embed(frames[0], count, embedding);
    for (int i = 0; result == 0 && i < SGN_OUTPUTS; i++)
        printf("%.7g%c", (double)embedding[i], i + 1 < SGN_OUTPUTS ? ' ' : '\n');
#endif
    if (result == SGN_NO_DATA)
        fail("the clip has ended without showing anything, or with a channel missing.");
    if (result == SGN_BAD_VALUE) fail("the clip has values other than 0 and 1, but the model takes spikes.");
    return 0;
}

#elif SGN_TAKES_STREAMS /* A live model prints each action as it starts and ends. An argument gives the \
                           frame rate. */

static sgn_stream stream;

static void print_event(const sgn_event *event, void *context) {
    (void)context;
    if (event->ended)
        printf("end %lld %lld %s\n", (long long)event->start, (long long)event->end,
               sgn_labels[event->label]);
    else
        printf("start %lld %s\n", (long long)event->start, sgn_labels[event->label]);
    fflush(stdout);
}

int main(int argc, char **argv) {
    if (sgn_open(&stream, argc > 1 ? strtof(argv[1], NULL) : 0, print_event, NULL))
        fail("the model cannot take that frame rate.");
    while (read_frame()) sgn_push(&stream, frame);
    sgn_close(&stream);
    return 0;
}

#else /* A network made elsewhere: a line is one step's input. It prints the output neuron that emitted most \
       * or, if none did, whose voltage ended highest. */

static uint32_t state[SGN_STATE_WORDS];
static int32_t input[SGN_INPUTS], spikes[SGN_OUTPUTS];

int main(void) {
    const sgn_network *network = &sgn_model_network;
    int32_t fired = 0, steps = 0;
    sgn_reset(network, state);
    for (; read_frame(); steps++) {
        for (uint32_t i = 0; i < SGN_INPUTS; i++) {
            const float value = rintf(frame[i] * SGN_INPUT_SCALE);
            if (!(value >= SGN_INPUT_MIN && value <= SGN_INPUT_MAX))
                fail("a value is outside the input's range.");
            input[i] = (int32_t)value;
        }
        sgn_step(network, state, input);
        for (uint32_t i = 0; i < SGN_OUTPUTS; i++)
            fired |= spikes[i] += sgn_emitted(network, state, SGN_OUTPUT_LAYER, i);
    }
    if (!steps) fail("there is no input.");
    sgn_finish(network, state);
    const int32_t *scores = fired ? spikes : sgn_voltages(network, state);
    int best = 0;
    for (int i = 1; i < SGN_OUTPUTS; i++)
        if (scores[i] > scores[best]) best = i;
    printf("%d\n", best);
    return 0;
}

#endif
