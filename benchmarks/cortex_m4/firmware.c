/* Runs the clips in the file "clips" on a bare Cortex-M4, through the emulator's semihosting.
 *
 * A clip is its number of frames and then its floats. For each, the file "answers" gets the model's scores,
 * the timer's ticks, and the bytes of stack used. The clip lies outside the program's own RAM, as a sensor's
 * would.
 */
#include <stdint.h>
#include <string.h>

#include "sgn_model.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define FPU_ACCESS REGISTER(0xE000ED88)
#define TIMER_CONTROL REGISTER(0x40000000)
#define TIMER_VALUE REGISTER(0x40000004) /* counts down at 25 MHz */
#define FRAMES ((float *)0x21000000)

enum {
    OPEN = 1,
    WRITE = 5,
    READ = 6,
    EXIT = 0x18,
    FINISHED = 0x20026,
    FAULT = 0x20023,
    WATCHED_WORDS = 4096
};
static const uint32_t UNTOUCHED = 0xA5C3F00D;

extern uint32_t data_start[], data_end[], data_in_flash[], bss_start[], bss_end[], stack_top[];

static uint32_t ask_host(uint32_t operation, const void *argument) {
    register uint32_t r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

static uint32_t call(uint32_t operation, uint32_t first, uint32_t second, uint32_t third) {
    const uint32_t arguments[] = {first, second, third};
    return ask_host(operation, arguments);
}

#if SGN_TAKES_STREAMS
static sgn_stream stream;

/* The scores are how often each action was found. */
static void count_event(const sgn_event *event, void *scores) {
    ((float *)scores)[event->label] += (float)event->ended;
}

static int answer_clip(uint32_t count, float *scores) {
    memset(scores, 0, SGN_OUTPUTS * sizeof *scores);
    const int result = sgn_open(&stream, 0, count_event, scores);
    for (uint32_t frame = 0; frame < count; frame++) sgn_push(&stream, FRAMES + frame * SGN_FRAME_VALUES);
    sgn_close(&stream);
    return result;
}
#elif SGN_HAS_LABELS
static int answer_clip(uint32_t count, float *scores) {
    (void)scores;
    return sgn_classify(FRAMES, count);
}
#else
static int answer_clip(uint32_t count, float *scores) { return sgn_embed(FRAMES, count, scores); }
#endif

static __attribute__((noinline)) void run_clips(void) {
    const uint32_t clips = call(OPEN, (uint32_t)"clips", 1, 5),
                   answers = call(OPEN, (uint32_t)"answers", 5, 7);
    struct {
        float scores[SGN_OUTPUTS];
        int32_t result;
        uint32_t ticks, stack_bytes;
    } answer;
    uint32_t count = 0;
    while (call(READ, clips, (uint32_t)&count, sizeof count) == 0) {
        call(READ, clips, (uint32_t)FRAMES, count * SGN_FRAME_VALUES * sizeof(float));
        volatile uint32_t *word = stack_top - WATCHED_WORDS, *own;
        __asm__ volatile("mov %0, sp" : "=r"(own));
        for (volatile uint32_t *unused = word; unused < own; unused++) *unused = UNTOUCHED;
        TIMER_VALUE = UINT32_MAX;
        answer.result = answer_clip(count, answer.scores);
        answer.ticks = UINT32_MAX - TIMER_VALUE;
        while (*word == UNTOUCHED) word++;
        answer.stack_bytes = (uint32_t)stack_top - (uint32_t)word;
#if SGN_TAKES_CLIPS
        sgn_score(FRAMES, count, answer.scores);
#endif
        call(WRITE, answers, (uint32_t)&answer, sizeof answer);
    }
}

static void fault(void) { ask_host(EXIT, (void *)FAULT); }

void start(void) {
    FPU_ACCESS |= 0xFu << 20;
    memcpy(data_start, data_in_flash, (uint32_t)data_end - (uint32_t)data_start);
    memset(bss_start, 0, (uint32_t)bss_end - (uint32_t)bss_start);
    TIMER_VALUE = UINT32_MAX;
    TIMER_CONTROL = 1;
    run_clips();
    ask_host(EXIT, (void *)FINISHED);
}

static const struct {
    uint32_t *stack;
    void (*handlers[3])(void);
} vectors __attribute__((section(".vectors"), used)) = {stack_top, {start, fault, fault}};
