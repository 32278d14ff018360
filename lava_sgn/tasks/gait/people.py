"""What a gait model's card keeps, and which training people calibrate its threshold."""

from typing import Annotated

import msgspec
import numpy as np
from natsort import natsorted

from lava_sgn.card import Card
from lava_sgn.data.dataset import Dataset
from lava_sgn.settings import Windows
from lava_sgn.tasks.gait.body import Body, infer_body
from lava_sgn.tasks.gait.strangers import PairDistances, guess_pairs


class Recogniser(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A gait model's `task_data`. It holds only statistics of the training people, and no one's own data."""

    windows: Windows
    """How many windows a walk's embedding is the mean of."""
    unit_windows: bool = False
    """Whether each window is scaled to unit length first, so that a badly tracked one cannot dominate."""
    body: Body | None = None
    strangers: PairDistances | None = None
    """The distances between people whom the last layer was not fitted on."""
    unknown_distance: Annotated[float, msgspec.Meta(ge=0, le=2.001)] | None = None
    """Format version 1's threshold: nine walks in ten had another of the same person within this distance."""

    @property
    def expected_pairs(self) -> PairDistances | None:
        """What thresholds are set from. None if there were no people to calibrate on."""
        return self.strangers or (
            None if self.unknown_distance is None else guess_pairs(self.unknown_distance)
        )


def read_body(card: Card) -> Body:
    return card.read_task_data(Recogniser).body or infer_body(card)


def split_people(train: Dataset, share: float) -> tuple[Dataset, Dataset]:
    """The walks to train on, and those of the last `share` of the people. Either side needs two people."""
    names = natsorted(set(train.labels.tolist()))
    count = min(max(int(np.ceil(share * len(names))), 2), len(names) - 2) if share and len(names) > 3 else 0
    held = np.isin(train.labels, names[len(names) - count :])
    return train.take(~held), train.take(held)
