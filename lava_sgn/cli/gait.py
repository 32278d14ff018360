"""`lava-sgn enrol` and `lava-sgn identify`, and how ranks are printed."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import lava_sgn
from lava_sgn.cli.shared import AsJson, ModelPath, emit, print_table

GalleryFile = Annotated[
    Path, Option(metavar="FILE", help="The file that holds the enrolled people's embeddings.")
]


def enrol(
    gallery: GalleryFile,
    model: Annotated[Path | None, Argument(metavar="MODEL", help="A gait model's run or .net file.")] = None,
    data: Annotated[Path | None, Argument(metavar="DATA", help="Walks, in a folder for each person.")] = None,
    person: Annotated[str | None, Option(metavar="NAME", help="Enrol all of DATA under this name.")] = None,
    remove: Annotated[
        list[str] | None, Option(metavar="NAME", help="Remove this person; needs no MODEL. Repeatable.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add people's walks to a gallery, or remove people from it."""
    result = lava_sgn.enrol(model, data, gallery=gallery, person=person, remove=remove or ())
    emit(result, as_json, _show_gallery)


def identify(
    model: ModelPath,
    clips: Annotated[list[Path], Argument(metavar="CLIP...", help="Walks.")],
    gallery: GalleryFile,
    false_accept_rate: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="The fraction of strangers' walks that may be given a name. 0.025 by default.",
        ),
    ] = None,
    threshold: Annotated[
        float | None,
        Option(help="Instead of a rate: the distance, from 0 to 2, beyond which a walker is unknown."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Name the person who walks in each clip, or say "unknown"."""
    result = lava_sgn.identify(
        model, clips, gallery=gallery, threshold=threshold, false_accept_rate=false_accept_rate
    )
    emit(result, as_json, _show_matches)


def _show_gallery(result: dict[str, Any]) -> None:
    for name in result["removed"]:
        print(f"Removed {name}.")
    _show_refused(result["refused"])
    people, walks = len(result["people"]), sum(result["people"].values())
    print(f"Walks added: {result['added']:,}. People in {result['gallery']}: {people:,}; walks: {walks:,}.")


def _show_refused(refused: dict[str, str]) -> None:
    for clip, reason in refused.items():
        print(f"{clip}: refused, because {reason}")


def _show_matches(result: dict[str, Any]) -> None:
    for match in result["matches"]:
        if "refused" in match:
            _show_refused({match["clip"]: match["refused"]})
        else:
            print(f"{match['clip']}: {match['person'] or 'unknown'} (distance {match['distance']:.3g})")
    rate = result["false_accept_rate"]
    expected = (
        "This model cannot estimate how many strangers get a name. Train it again to find out."
        if rate is None
        else f"With this gallery, expect about {100 * rate:.3g} % of strangers' walks to get a name."
    )
    print(f"A walker is unknown beyond a distance of {result['threshold']:.3g}. {expected}")


def show_ranks(result: dict[str, Any]) -> None:
    _show_refused(result.get("refused", {}))
    print(
        "{clips:,} probes, and a gallery of {gallery_clips:,} walks by {people:,} people.\n".format(**result)
    )
    rivals = {
        "model": result,
        "bone lengths alone": result["bone_lengths"],
        "bone lengths, whitened": result.get("bone_lengths_whitened"),
    }
    rows = (
        [name, *(f"{r[key]:.1%}" for key in ("rank1", "rank5", "map"))] for name, r in rivals.items() if r
    )
    print_table(["", "rank-1", "rank-5", "mAP"], rows)
    print("\nThe model's rank-1 has a 95 % interval of {:.1%} to {:.1%}.".format(*result["interval"]))
    if table := result.get("by_condition"):
        angles = sorted({angle for row in table.values() for angle in row})
        print("\nRank-1 by probe angle, against the gallery's other angles:\n")
        rows = ([name, *(f"{row[a]:.1%}" if a in row else "" for a in angles)] for name, row in table.items())
        print_table(["condition", *angles], rows)
