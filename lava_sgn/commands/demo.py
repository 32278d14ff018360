"""`demo`: the whole path, from clips to a report."""

from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from lava_sgn import console
from lava_sgn.commands.export import export
from lava_sgn.commands.profile import profile
from lava_sgn.commands.train import train
from lava_sgn.commands.verify import verify
from lava_sgn.data.load import load
from lava_sgn.data.synthetic import write_actions, write_recordings
from lava_sgn.measure.one_pass import PRESET
from lava_sgn.results import Demo
from lava_sgn.tasks import task_for
from netx_export.errors import InputError
from sim.lava_backend import check_platform

_CLIPS_SHOWN, _SYNTHETIC_EPOCHS, _CLIPS_VERIFIED, _LIVE_EPOCHS = 40_000, 25, 500, 10


def demo(
    data: str | Path | None = None,
    *,
    out: str | Path | None = None,
    layout: str | Path | None = None,
    epochs: int | None = None,
    device: str = "auto",
) -> Demo:
    """Train `edge` briefly, export it, check it in Lava, and report its cost beside two other networks.

    Those are the same network with floating-point neurons, and a ReLU network that processes each clip in one
    step. Finally, a small `live` model is trained to find actions in recordings: those of `data` if it has
    any, or else synthetic ones.

    Without `data`, it makes synthetic clips. Without `out`, it writes to a new folder, `lava-sgn-demo`.
    """
    check_platform()
    names = (Path("lava-sgn-demo" + (f"-{number}" if number > 1 else "")) for number in count(1))
    out = Path(out) if out else next(name for name in names if not name.exists())
    if out.is_file() or any(out.glob("*")):
        raise InputError(f"{out} is not empty. Give --out a new folder.")
    synthetic = data is None
    if data is None:
        console.note("No DATA was given, so the clips are synthetic: motions made by forward kinematics.")
        data, epochs = write_actions(out / "synthetic"), epochs or _SYNTHETIC_EPOCHS
    clips = load(data, layout)
    task_for(clips, "edge")
    epochs = epochs or min(max(_CLIPS_SHOWN // (len(clips.split("train")) or len(clips)), 1), 150)
    train_edge = partial(train, data, model="edge", layout=layout, epochs=epochs, device=device)
    for neurons in ("slayer", "float"):
        console.note(f"Training with {neurons} neurons.")
        train_edge(out / neurons, neurons=neurons)
    console.note("Training a non-spiking network to compare with.")
    train_edge(out / PRESET, config=PRESET)
    net, report = out / "edge.net", out / "report.html"
    export(out / "slayer", net)
    console.note(f"Running {net} in Lava, and comparing it with the trained model and the engine.")
    verified = verify(out / "slayer", data, net=net, limit=_CLIPS_VERIFIED)
    costed = profile(net, data, reference=[out / "float", out / PRESET], html=report)
    recordings = None if clips.recordings is None else data
    return Demo(
        verdict=costed.verdict,
        rival=costed.rival,
        live=_train_live(recordings, layout, out, min(epochs, _LIVE_EPOCHS), device),
        synthetic=synthetic,
        epochs=epochs,
        net=str(net),
        clips_verified=verified.clips,
        **{key: costed[key] for key in ("clips", "accuracy", "energy_uj", "paper_energy_uj", "report")},
        **{key: verified[key] for key in ("spikes_compared", "spikes_differing", "scores_differing")},
    )


def _train_live(
    recordings: str | Path | None, layout: str | Path | None, out: Path, epochs: int, device: str
) -> dict[str, Any]:
    console.note("Training a live model, which finds actions in whole recordings.")
    synthetic = recordings is None
    if recordings is None:
        recordings, layout = write_recordings(out / "synthetic-recordings"), None
    run = train(recordings, out / "live", model="live", layout=layout, epochs=epochs, device=device)
    costed = profile(run, recordings)
    figures = {key: costed[key] for key in ("f1", "false_alarms_per_minute", "power_uw")}
    return {"run": run.run, "synthetic": synthetic, **figures}
