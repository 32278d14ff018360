/* Runs clips for `runner.py`. Arguments: the steps of a clip, and 1 to record. Everything is in this
 * machine's binary form. Standard input holds the clips. For each, it writes what each population emitted, if
 * recording, and the last voltages. After the last, it writes for each layer how often each neuron emitted,
 * and the coincidences. */
#include <stdio.h>
#include <stdlib.h>

#include "sgn_layers.h"

extern const sgn_network sgn_model_network;
static const sgn_network *const network = &sgn_model_network;

typedef struct {
    size_t neurons;
    int64_t *counts; /* one for each neuron, and then the coincidences */
    int32_t *emitted;
} tally;

static void *zeros(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) {
        fputs("Out of memory.\n", stderr);
        exit(1);
    }
    return memory;
}

static int is_population(uint32_t index) {
    return network->layers[index].kind == SGN_CUBA || network->layers[index].kind == SGN_RELAY;
}

static void observe(const uint32_t *state, tally *tallies, size_t clock, size_t steps, int record) {
    for (uint32_t index = 1; index < network->layer_count; index++) {
        const sgn_layer *layer = &network->layers[index];
        tally *own = &tallies[index];
        if (clock < layer->lag || clock - layer->lag >= steps) continue;
        if (layer->kind == SGN_ATTENTION) own->counts[own->neurons] += state[layer->coincidences_offset];
        for (uint32_t neuron = 0; neuron < own->neurons; neuron++) {
            int32_t value = sgn_emitted(network, state, index, neuron);
            own->counts[neuron] += value != 0;
            if (record) own->emitted[(clock - layer->lag) * own->neurons + neuron] = value;
        }
    }
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    const size_t steps = strtoul(argv[1], NULL, 10), last = network->layer_count - 1;
    const int record = atoi(argv[2]);
    tally *tallies = zeros(network->layer_count, sizeof *tallies);
    for (uint32_t index = 0; index <= last; index++) {
        tallies[index].neurons = (size_t)network->layers[index].sites * network->layers[index].channels;
        tallies[index].counts = zeros(tallies[index].neurons + 1, sizeof(int64_t));
        tallies[index].emitted = zeros(record ? steps * tallies[index].neurons : 1, sizeof(int32_t));
    }
    const size_t inputs = tallies[0].neurons;
    uint32_t *state = zeros(network->state_words, sizeof *state);
    int32_t *clip = zeros(steps * inputs, sizeof *clip);
    while (fread(clip, sizeof *clip, steps * inputs, stdin) == steps * inputs) {
        sgn_reset(network, state);
        for (size_t i = 0; i < steps * inputs; i++) tallies[0].counts[i % inputs] += clip[i] != 0;
        for (size_t clock = 0; clock < steps + network->layers[last].lag; clock++) {
            sgn_step(network, state, clock < steps ? clip + clock * inputs : NULL);
            observe(state, tallies, clock, steps, record);
        }
        for (uint32_t index = 0; record && index <= last; index++)
            if (is_population(index))
                fwrite(tallies[index].emitted, sizeof(int32_t), steps * tallies[index].neurons, stdout);
        fwrite(sgn_voltages(network, state), sizeof(int32_t), tallies[last].neurons, stdout);
    }
    for (uint32_t index = 0; index <= last; index++) {
        fwrite(tallies[index].counts, sizeof(int64_t), tallies[index].neurons + 1, stdout);
        free(tallies[index].counts);
        free(tallies[index].emitted);
    }
    free(tallies);
    free(state);
    free(clip);
    return fflush(stdout) != 0 || ferror(stdout);
}
