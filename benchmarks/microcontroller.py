"""Flash, RAM and instructions of a model's C on a Cortex-M4, in QEMU.

    python benchmarks/microcontroller.py MODEL DATA [--limit N]

It needs Debian's qemu-system-arm, gcc-arm-none-eabi and libnewlib-arm-none-eabi. QEMU counts instructions,
and knows nothing of cycles, wait states or power.
"""

import argparse
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lava_sgn.deploy.folder import write_c
from lava_sgn.stored import open_model
from lava_sgn.tasks import task_of

BOARD = Path(__file__).parent / "cortex_m4"
TOOLS = ("arm-none-eabi-gcc", "arm-none-eabi-size", "qemu-system-arm")
FLAGS = (
    "-std=c99 -O2 -mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard -Wall -Wextra -Wpedantic "
    "-Werror -ffunction-sections -fdata-sections -Wl,--gc-sections -nostartfiles"
)
# With shift=0 an instruction takes 1 ns, and the board's timer ticks every 40 ns.
QEMU = "qemu-system-arm -M mps2-an386 -display none -monitor none -serial none -semihosting -icount shift=0"
INSTRUCTIONS_PER_TICK = 40


@dataclass(frozen=True)
class Measured:
    flash_bytes: int
    ram_bytes: int
    """Static memory, and the most stack that any clip used."""
    instructions: np.ndarray
    scores: np.ndarray
    """Those of `sgn_score`. For a live model, how often it found each action."""
    results: np.ndarray
    """What `sgn_classify`, `sgn_embed` or `sgn_open` returned."""


def has_tools() -> bool:
    return all(map(shutil.which, TOOLS))


def measure(folder: Path, clips: list[np.ndarray]) -> Measured:
    """Build the exported C in `folder` into firmware there, and run clips (frames, ...) through it."""
    sources = [path for path in sorted(folder.glob("*.c")) if path.name != "example.c"]
    build = ["arm-none-eabi-gcc", *FLAGS.split(), "-I.", "-T", BOARD / "board.ld", BOARD / "firmware.c"]
    subprocess.run([*build, *sources, "-lm", "-o", "firmware"], cwd=folder, check=True)
    sizes = subprocess.check_output(["arm-none-eabi-size", folder / "firmware"], text=True)
    text, data, bss = map(int, sizes.splitlines()[1].split()[:3])
    with (folder / "clips").open("wb") as file:
        for clip in clips:
            file.write(len(clip).to_bytes(4, "little") + clip.astype("<f4").tobytes())
    subprocess.run(
        [*QEMU.split(), "-kernel", "firmware"], cwd=folder, check=True, timeout=60 + 10 * len(clips)
    )
    answers = np.fromfile(folder / "answers", "<u4").reshape(len(clips), -1)
    ticks, stack = answers[:, -2:].T.astype(np.int64)
    scores = answers[:, :-3].view("<f4")
    return Measured(
        text + data,
        data + bss + int(stack.max()),
        ticks * INSTRUCTIONS_PER_TICK,
        scores,
        answers[:, -3].view("<i4"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("--limit", type=int)
    arguments = parser.parse_args()
    if not has_tools():
        parser.error(f"this needs {', '.join(TOOLS)}")
    model = open_model(arguments.model)
    task, card, test = task_of(model), model.own_card, model.test_clips(arguments.data)
    is_live = card.inputs.steps is None
    test = (task.cut(test, card) if is_live else test).take(slice(arguments.limit))
    clips = [test.tracks(index)[0] for index in range(len(test))]
    with tempfile.TemporaryDirectory() as folder:
        stated = write_c(model, Path(folder))
        found = measure(Path(folder), clips)
    print(f"flash         {found.flash_bytes:,} bytes (export states {stated.flash_bytes:,})")
    print(f"RAM           {found.ram_bytes:,} bytes (export states {stated.ram_bytes:,})")
    if is_live:
        print(f"instructions  {found.instructions.sum() / sum(map(len, clips)):,.0f} a frame")
        print(f"in {len(test)} recordings, it found {found.scores.sum():.0f} actions")
        return
    expected = task.outputs(model, test)
    same = (found.scores.argmax(1) == expected.argmax(1)).sum()
    exact = np.isclose(found.scores, expected, atol=1e-5 * np.nanmax(np.abs(expected))).all(1).sum()
    print(f"instructions  {found.instructions.mean():,.0f} a clip, and at most {found.instructions.max():,}")
    print(f"of {len(test)} clips, {same} have Python's highest output, and {exact} all of its outputs")


if __name__ == "__main__":
    main()
