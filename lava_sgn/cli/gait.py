"""`lava-sgn enrol` and `lava-sgn identify`, and how ranks are printed."""

from typing import Any

from lava_sgn.cli.shared import print_table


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
