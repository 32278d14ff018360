"""Starting or resuming the training in one folder."""

from collections.abc import Callable

from lava_sgn.jobs.prepare import Job, Request, prepare_resuming
from lava_sgn.results import Training
from lava_sgn.stored.folder import RunFolder
from lava_sgn.training.processes import leads


def train_in(
    folder: RunFolder, request: Request, new_job: Callable[[], Job], overwrite: bool, resume: bool
) -> Training:
    with folder.claim(overwrite, resume, leads()) as target:
        job = prepare_resuming(request, target) if resume and target.resumable else new_job()
        # torch takes seconds to import, so bad settings and data are refused before it is.
        from lava_sgn.jobs.budget import train_within_budget
        from lava_sgn.jobs.job import train_and_score

        result = (train_within_budget if job.config.energy_budget else train_and_score)(job, target)
    result["run"] = str(folder.path)
    return result
