"""The same training with several seeds, on several folds, or both."""

import dataclasses
import json
import re
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from lava_sgn import console
from lava_sgn.data.splits import with_test_clips
from lava_sgn.jobs.prepare import Request, plan_training, prepare
from lava_sgn.jobs.start import train_in
from lava_sgn.results import Training
from lava_sgn.stored.folder import RunFolder
from lava_sgn.tasks.metrics import mean_interval, share_interval
from lava_sgn.training.processes import leads
from netx_export.atomic import replacing
from netx_export.errors import InputError

_SUMMARY = "summary.json"
_OWN_NAME = re.compile(rf"(fold-\d+-)?seed-\d+|{_SUMMARY}|\..*")
_MOST = 1000


def train_repeatedly(
    request: Request, out: Path, seeds: int, folds: int | str | None, overwrite: bool, resume: bool
) -> Training:
    """Each training is a run in `out`. Folds pool all of the clips that the protocol leaves."""
    folds = _checked(seeds, folds)
    _check_free(out, overwrite or resume)
    plan = plan_training(request, RunFolder(out))
    if folds is None:
        splits = {"": plan.task.split(plan.dataset)}
    else:
        fold_of = plan.task.assign_folds(plan.dataset, folds)
        splits = {f"fold-{k + 1}-": with_test_clips(plan.dataset, fold_of == k) for k in np.unique(fold_of)}
    for split in splits.values():
        plan.task.check(split)
    trainings = list(product(splits.items(), range(plan.config.seed, plan.config.seed + seeds)))
    runs: list[Training] = []
    for (fold, split), seed in trainings:
        folder = RunFolder(out / f"{fold}seed-{seed}")
        console.note(f"Run {len(runs) + 1} of {len(trainings)}: {folder.path}")
        seeded = dataclasses.replace(request, settings=request.settings | {"seed": seed})
        if resume and folds and folder.resumable and folder.card().test_ids != tuple(split.split("test").ids):
            raise InputError(
                f"{out} was started with other folds or data. Resume with those, or use another --out."
            )
        new_job = partial(prepare, dataclasses.replace(plan, config=replace(plan.config, seed=seed)), split)
        runs.append(train_in(folder, seeded, new_job, overwrite, resume))
    metric = plan.task.metric
    result = Training(run=str(out), runs=runs, metric=metric, seconds=sum(run.seconds for run in runs))
    result.update(average_runs(runs, metric))
    if leads():
        with replacing(out / _SUMMARY) as partial_file:
            partial_file.write_text(json.dumps(result, indent=1), encoding="utf-8")
    return result


def average_runs(runs: Sequence[Mapping[str, Any]], metric: str) -> dict[str, Any]:
    """The mean of `metric`, and its 95 % `interval` over the folds or, without folds, over the seeds."""
    by_fold: dict[str, list[float]] = {}
    for run in runs:
        by_fold.setdefault(_fold_of(run), []).append(run[metric])
    samples = [run[metric] for run in runs]
    found: dict[str, Any] = {metric: float(np.mean(samples))}
    if len(by_fold) > 1:  # The seeds of one fold share its clips, so they are not independent samples.
        samples = [float(np.mean(scores)) for scores in by_fold.values()]
    if len(samples) > 1:
        bounds, are_shares = mean_interval(samples), 0 <= min(samples) <= max(samples) <= 1
        found["interval"] = np.clip(bounds, 0, 1).tolist() if are_shares else bounds
        if len(by_fold) > 1 and metric == "accuracy":
            # A few folds may agree by chance, so the interval is no narrower than that of their clips.
            clips = sum({_fold_of(run): run["clips"] for run in runs}.values())
            least = share_interval(found[metric] * clips, clips)
            found["interval"] = [min(found["interval"][0], least[0]), max(found["interval"][1], least[1])]
    elif "interval" in runs[0]:
        found["interval"] = runs[0]["interval"]
    return found


def _fold_of(run: Mapping[str, Any]) -> str:
    return Path(run["run"]).name.partition("seed-")[0]


def list_runs(out: Path) -> list[Path]:
    """The runs in a folder that `--seeds` or `--folds` wrote. For any other path, an empty list."""
    if RunFolder(out).started or not (out / _SUMMARY).is_file():
        return []
    try:
        return [out / Path(run["run"]).name for run in json.loads((out / _SUMMARY).read_bytes())["runs"]]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(f"{out / _SUMMARY} is damaged. Write it again with `train --resume`.") from error


def _checked(seeds: int, folds: int | str | None) -> int | str | None:
    if not 1 <= seeds <= _MOST:
        raise InputError(f"--seeds is {seeds}. Give 1 to {_MOST:,}.")
    if folds is None or (text := str(folds).strip().lower()) == "people":
        return None if folds is None else "people"
    if not text.isdecimal() or not 2 <= int(text) <= _MOST:
        raise InputError(f'--folds is "{folds}". Give a number from 2 to {_MOST:,}, or people.')
    return int(text)


def _check_free(out: Path, may_hold_runs: bool) -> None:
    only_own = all(_OWN_NAME.fullmatch(entry.name) for entry in out.glob("*"))
    if out.is_file() or not (only_own or any(out.glob("*seed-*/card.json"))):
        raise InputError(f"{out} holds other files than the runs of --seeds or --folds. Use another --out.")
    if any(out.glob("[!.]*")) and not may_hold_runs:
        raise InputError(f"{out} already holds runs. Use another --out, --resume or --overwrite.")
