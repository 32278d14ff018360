"""`lava-sgn enrol` and `lava-sgn identify`, and how ranks are printed."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import lava_sgn
from lava_sgn.cli.shared import AsJson, ModelPath, emit, print_table

GalleryFile = Annotated[Path, Option(metavar="FILE", help="The enrolled people's embeddings.")]


def enrol(
    gallery: GalleryFile,
    model: Annotated[Path | None, Argument(metavar="MODEL", help="A gait model's run or .net file.")] = None,
    data: Annotated[Path | None, Argument(metavar="DATA", help="Walks, in a folder for each person.")] = None,
    person: Annotated[str | None, Option(metavar="NAME", help="All of DATA is this person's.")] = None,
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
    threshold: Annotated[
        float | None,
        Option(help="Beyond this distance, 0 to 2, a walker is unknown. The model's by default."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Name the enrolled person who walks in each clip, or say unknown."""
    emit(lava_sgn.identify(model, clips, gallery=gallery, threshold=threshold), as_json, _show_matches)


def _show_gallery(result: dict[str, Any]) -> None:
    for name in result["removed"]:
        print(f"Removed {name}.")
    people, walks = len(result["people"]), sum(result["people"].values())
    print(f"Walks added: {result['added']:,}. People in {result['gallery']}: {people:,}; walks: {walks:,}.")


def _show_matches(result: dict[str, Any]) -> None:
    for match in result["matches"]:
        person = match["person"] or f"unknown, being beyond {result['threshold']:.3g}"
        print(f"{match['clip']}: {person} (distance {match['distance']:.3g})")


def show_ranks(result: dict[str, Any]) -> None:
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
    if table := result.get("by_condition"):
        angles = sorted({angle for row in table.values() for angle in row})
        print("\nRank-1 by probe angle, against the gallery's other angles:\n")
        rows = ([name, *(f"{row[a]:.1%}" if a in row else "" for a in angles)] for name, row in table.items())
        print_table(["condition", *angles], rows)
