"""This process's place in a training."""

import os


def leads() -> bool:
    """Whether this is the only process of its training, or the first of those that `torchrun` started."""
    return int(os.environ.get("WORLD_SIZE", 1)) == 1 or os.environ.get("RANK", "0") == "0"
