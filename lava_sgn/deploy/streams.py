"""The C files and tables of a live model."""

from lava_sgn.card import Card
from lava_sgn.data.layout import NO_SKELETON
from lava_sgn.data.tracking import PATIENCE_FRAMES
from lava_sgn.deploy.parts import Parts, add_skeleton
from lava_sgn.tasks.detection.following import Coders

_BYTES_PER_OUTPUT = 12


def stream_parts(card: Card) -> Parts:
    coders, layout = card.read_task_data(Coders), card.layout
    encoder, decoder = coders.encoder, coders.decoder
    values, features = len(layout.joints) * card.dims, len(encoder.means)
    lags = 1 + max(lag for lag, _, _ in encoder.taps)
    parts = Parts(["sgn_encoder.h", "sgn_stream.h", "sgn_stream.c", "sgn_features.c"])
    parts.sizes = {
        "SGN_TAKES_STREAMS": 1,
        "SGN_FRAME_VALUES": values,
        "SGN_DIMS": card.dims,
        "SGN_FEATURES": features,
        "SGN_LAGS": lags,
    }
    if layout != NO_SKELETON:
        add_skeleton(parts, card)
    parts.tables.define(
        TRAINED_FPS=float(encoder.fps),
        FRAMES_PER_STEP=float(encoder.frames_per_step),
        PATIENCE_FRAMES=PATIENCE_FRAMES,
        LANDMARKS=len(encoder.landmarks),
        BONES=len(layout.bones),
        SCORE_PER_VOLT=float(card.score_per_volt),
        DELAY_STEPS=decoder.delay_steps,
        MOST_A_STEP=float(decoder.most_a_step),
        CAUTION=float(decoder.caution),
    )
    parts.tables.array("uint16_t", "bones", layout.bones)
    parts.tables.array("uint16_t", "landmarks", encoder.landmarks)
    parts.tables.array("int32_t", "taps", encoder.taps)
    parts.tables.array("float", "means", encoder.means)
    parts.tables.array("float", "scales", encoder.scales)
    parts.tables.array("float", "evidence", [*decoder.start_evidence, decoder.end_evidence])
    # Three frames in the stream, and two and the features on the stack.
    parts.ram_bytes = 4 * (5 * values + features) + lags * features + _BYTES_PER_OUTPUT * len(card.classes)
    return parts
