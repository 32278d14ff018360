"""The files of a run. Each is written atomically. The weights are written last, and mark it as finished."""

import csv
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from lava_sgn.card import Card, read_card
from lava_sgn.config import Config, own_settings, stored_config
from lava_sgn.training.objective import Metrics
from netx_export.atomic import replacing
from netx_export.errors import InputError
from netx_export.toml_file import read_toml

_CONFIG, _CARD, _METRICS = "config.toml", "card.json", "metrics.csv"
_WEIGHTS, _CHECKPOINT = "weights.safetensors", "checkpoint.safetensors"
RUN_FILES = (_CARD, _CONFIG, _METRICS, _WEIGHTS, _CHECKPOINT)
_PLACES = {"epoch": -4, "loss": -3, "learning_rate": -2, "beta": -1, "seconds": 1}
"""The order of the columns of the metrics, which a checkpoint does not keep. A validation score has 0."""


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def weights(self) -> Path:
        return self.path / _WEIGHTS

    @property
    def checkpoint(self) -> Path:
        return self.path / _CHECKPOINT

    @property
    def has_weights(self) -> bool:
        return self.weights.exists() or self.checkpoint.exists()

    @property
    def started(self) -> bool:
        return (self.path / _CARD).is_file()

    @property
    def resumable(self) -> bool:
        return self.started and (self.path / _CONFIG).is_file()

    @property
    def _successor(self) -> RunFolder:
        """The folder in which a training that overwrites this run works until it has succeeded."""
        return RunFolder(self.path / ".overwrite")

    @contextmanager
    def claim(self, overwrite: bool, resume: bool, leads: bool = True) -> Iterator[RunFolder]:
        """Yield the folder to train in. The process that `leads` locks it against other trainings."""
        self._check_free(overwrite, resume)
        if not leads:
            yield self._choose_target(resume)
            return
        with self._locked():
            self._check_free(overwrite, resume)
            target = self._choose_target(resume)
            yield target
            if target != self:
                self._take_over(target)

    def _choose_target(self, resume: bool) -> RunFolder:
        replaces = self._successor.resumable if resume else self.started
        return self._successor if replaces else self

    def _check_free(self, overwrite: bool, resume: bool) -> None:
        """Refuse a folder that holds anything, unless it is a run that may be replaced or resumed."""
        if self.path.is_file():
            raise InputError(f"{self.path} is a file. Give --out a folder.")
        try:
            is_run = self.started and bool(self.card())
        except InputError:
            is_run = False
        if is_run and not (overwrite or resume):
            raise InputError(f"{self.path} already holds a run. Use another --out, --resume or --overwrite.")
        if not is_run and any(self.path.glob("[!.]*")):
            raise InputError(f"{self.path} holds files that are not a run. Use another --out.")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Lock the folder. Folders that were created only for the lock are removed if they stay empty."""
        made = [folder for folder in (self.path, *self.path.parents) if not folder.exists()]
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock", timeout=0)
        try:
            lock.acquire()
        except Timeout as error:
            raise InputError(f"Another training is writing to {self.path}. Use another --out.") from error
        try:
            yield
        finally:
            with suppress(OSError):
                (self.path / ".lock").unlink()
            lock.release()
            with suppress(OSError):
                for folder in made:
                    folder.rmdir()

    def _take_over(self, finished: RunFolder) -> None:
        """Replace this run's files with those of `finished`.

        They are copied and not moved, so that `--resume` can repeat this after a crash. The old weights go
        first and the new ones come last, so a mix of the two runs never looks finished.
        """
        for name in (_WEIGHTS, _CHECKPOINT):
            (self.path / name).unlink(missing_ok=True)
        for name in (_CARD, _CONFIG, _METRICS, _WEIGHTS):
            self._write(name, (finished.path / name).read_bytes())
        (finished.path / _CARD).unlink()
        shutil.rmtree(finished.path)

    def start(self, config: Config, card: Card) -> None:
        for name in (_CONFIG, _WEIGHTS, _CHECKPOINT, _METRICS):
            (self.path / name).unlink(missing_ok=True)
        self.write_card(card)
        self._write(_CONFIG, msgspec.toml.encode(own_settings(config)))

    def remove_leftovers(self) -> None:
        """Remove the checkpoint, and any partial files left by a killed save."""
        for file in (self.checkpoint, *self.path.glob(".*.partial.*")):
            file.unlink(missing_ok=True)

    def config(self) -> Config:
        return stored_config(read_toml(self.path / _CONFIG, dict), self.path / _CONFIG)

    def card(self) -> Card:
        try:
            return read_card(json.loads((self.path / _CARD).read_bytes()), self.path)
        except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
            raise InputError(
                f"{self.path / _CARD} is damaged: {error}. Restore it, or train again."
            ) from error

    def write_card(self, card: Card) -> None:
        self._write(_CARD, msgspec.json.format(msgspec.json.encode(card)))

    def metrics(self) -> Metrics:
        try:
            with (self.path / _METRICS).open(newline="") as file:
                return [{key: float(value) for key, value in row.items()} for row in csv.DictReader(file)]
        except FileNotFoundError:
            return []
        except (ValueError, TypeError, csv.Error) as error:
            raise InputError(f"{self.path / _METRICS} is damaged: {error}. Restore or remove it.") from error

    def write_metrics(self, metrics: Metrics) -> None:
        with replacing(self.path / _METRICS) as partial, partial.open("w", newline="") as file:
            writer = csv.DictWriter(file, sorted(metrics[0], key=lambda key: _PLACES.get(key, 0)))
            writer.writeheader()
            writer.writerows({key: f"{value:.6g}" for key, value in row.items()} for row in metrics)

    def _write(self, name: str, content: bytes) -> None:
        with replacing(self.path / name) as partial:
            partial.write_bytes(content)
