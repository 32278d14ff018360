/* The interface of a live model, which sgn_model.h includes. It takes each frame once, and keeps all its
 * state in an sgn_stream. Give each person a stream of their own. */

/* An action is announced twice: when it has started, and when it is over. Frames count from 0 at sgn_open. */
typedef struct {
    int label; /* a position in sgn_labels */
    int ended;
    int64_t start, end; /* `end` is one past its last frame, or -1 while it goes on */
} sgn_event;

typedef void sgn_listener(const sgn_event *event, void *context);
typedef struct sgn_stream sgn_stream;

/* `fps` is the rate at which frames will come, or 0 for that of the training data. `listener` is called with
 * `context` for each event, from within sgn_push or sgn_close. Returns 0, or SGN_BAD_RATE. */
int sgn_open(sgn_stream *stream, float fps, sgn_listener *listener, void *context);

/* Take the next frame, or NULL if it shows nobody. The last pose is held through a short gap, and a long one
 * closes the stream. */
void sgn_push(sgn_stream *stream, const float *frame);

/* End any action that is under way, and forget the person. More frames may follow. */
void sgn_close(sgn_stream *stream);

/* The rest is here only so that you can give a stream its memory. */

typedef struct {
    int64_t first, frames, steps; /* the number of their first frame, and how many have passed */

    int32_t ticks, slot; /* of the step so far, and in `history` */
    float last[SGN_FRAME_VALUES], mean[SGN_FRAME_VALUES], before[SGN_FRAME_VALUES], size;
    int8_t history[SGN_LAGS][SGN_FEATURES];
    int32_t input[SGN_INPUTS];

    uint32_t network[SGN_STATE_WORDS];

    int action;
    float sums[SGN_OUTPUTS];
    int64_t start, since[SGN_OUTPUTS];
} sgn_person;

struct sgn_stream {
    sgn_listener *listener;
    void *context;
    int32_t step_ticks;
    int64_t frames;
    sgn_person person;
};
