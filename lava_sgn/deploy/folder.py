"""Writing a model as a folder of C files."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path

from lava_sgn.card import Card
from lava_sgn.deploy.clips import action_parts, array_parts, gait_parts
from lava_sgn.deploy.parts import Parts
from lava_sgn.deploy.streams import stream_parts
from lava_sgn.stored.model import Model
from lava_sgn.tasks import task_of
from netx_export.atomic import replacing
from netx_export.c.source import Source, quoted
from netx_export.c.writer import network_code
from netx_export.errors import InputError
from netx_export.network import Network
from netx_export.nir.inputs import input_scale

_PARTS: dict[str, Callable[[Card], Parts]] = {
    "action": action_parts,
    "gait": gait_parts,
    "arrays": array_parts,
    "detection": stream_parts,
}
_FIRST_LINE = "/* Written by lava-sgn, which replaces this file at the next export. */\n"
_CODE_BYTES, _STACK_BYTES = 16 * 1024, 2 * 1024
"""Enough for any model on a Cortex-M4, with what it takes from the C library."""


@dataclass(frozen=True)
class Written:
    """The sizes are for a 32-bit processor, without the example and without the caller's frames."""

    files: tuple[Path, ...]
    flash_bytes: int
    ram_bytes: int


def write_c(model: Model, folder: Path) -> Written:
    """Write the model as C. A file from another tool gets only the network, with no preprocessing."""
    network, card = model.network(), model.card
    if card is not None:
        task_of(model)  # which checks the card
    if card is not None and card.task not in _PARTS:
        raise InputError(
            f'A model for the task "{card.task}" cannot be written as C. Export a .net file instead.'
        )
    if card is None:  # so that it takes any number of steps, and no layer looks ahead
        network = replace(network, steps=None) if len(network.populations) == len(network.nodes) else network
    parts, code = _PARTS[card.task](card) if card else _bare_parts(network), network_code(network)
    classes, inputs = card.classes if card else (), network.input.sites * network.input.channels
    outputs = network.output.sites * network.output.channels
    sizes, labels = Source(), Source("sgn_model.h")
    sizes.parts += [f"// {remark}" for remark in parts.remarks]
    sizes.define(
        **{"SGN_TAKES_CLIPS": 0, "SGN_TAKES_STREAMS": 0} | parts.sizes,
        SGN_HAS_LABELS=bool(classes),
        SGN_STEPS=network.steps or 0,
        SGN_INPUTS=inputs,
        SGN_OUTPUTS=outputs,
        SGN_STATE_WORDS=code.state_words,
        SGN_SCRATCH_WORDS=parts.scratch_words,
    )
    files = code.files | {"model_sizes.h": str(sizes)}
    if card:
        files["model_tables.h"] = str(parts.tables)
    if classes:
        names = textwrap.indent(",\n".join(map(quoted, classes)), "    ")
        files["model_labels.c"] = f"{labels}\nconst char *const sgn_labels[SGN_OUTPUTS] = {{\n{names}\n}};\n"
    for name in ("sgn_model.h", "example.c", *parts.files):
        files[name] = resources.files(__package__).joinpath("c").joinpath(name).read_text("utf-8")
    _replace_files(folder, files)
    label_bytes = sum(len(name.encode()) + 8 for name in classes)
    return Written(
        tuple(folder / name for name in sorted(files)),
        flash_bytes=_CODE_BYTES + code.data_bytes + parts.tables.data_bytes + label_bytes,
        ram_bytes=_STACK_BYTES
        + 4 * (max(code.state_words, parts.scratch_words) + inputs + outputs)
        + parts.ram_bytes,
    )


def _bare_parts(network: Network) -> Parts:
    source = network.input
    low, high = source.value_range
    sizes = {
        "SGN_FRAME_VALUES": source.sites * source.channels,
        "SGN_OUTPUT_LAYER": len(network.nodes),
        "SGN_INPUT_SCALE": input_scale(network),
        "SGN_INPUT_MIN": float(low),
        "SGN_INPUT_MAX": float(min(high, 2**31 - 128)),  # the largest float32 that fits an int32
    }
    return Parts(sizes=sizes)


def _replace_files(folder: Path, files: dict[str, str]) -> None:
    """Write `files` and delete the rest of any earlier export. The user's own files are never touched."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and C is written as a folder. Give --out another name.")
    present = {path for path in folder.glob("*.[ch]") if path.name in files or path.name in _all_names()}
    for path in sorted(present):
        if not (path.is_file() and path.read_bytes().startswith(_FIRST_LINE.strip().encode())):
            raise InputError(
                f"{path} is in the way, and lava-sgn did not write it. Give --out another folder."
            )
    for name, text in files.items():
        with replacing(folder / name) as partial:
            partial.write_text(_FIRST_LINE + text, "utf-8")
    for path in present - {folder / name for name in files}:
        path.unlink()


def _all_names() -> set[str]:
    own = resources.files(__package__).joinpath("c").iterdir()
    return {"model_tables.h", "model_labels.c", *(path.name for path in own)}
