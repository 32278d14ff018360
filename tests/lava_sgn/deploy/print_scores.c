/* Prints a line of scores for each clip on standard input. A semicolon stands between two clips. */
#include <stdio.h>

#include "sgn_model.h"

static float frames[128 * SGN_FRAME_VALUES];

int main(void) {
    for (;;) {
        uint32_t values = 0;
        float scores[SGN_OUTPUTS];
        while (scanf("%f", frames + values) == 1) values++;
        if (sgn_score(frames, values / SGN_FRAME_VALUES, scores)) return 1;
        for (int i = 0; i < SGN_OUTPUTS; i++) printf("%.9g%c", (double)scores[i], i + 1 < SGN_OUTPUTS ? ' ' : '\n');
        if (getchar() == EOF) return 0;
    }
}
