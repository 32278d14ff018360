"""The files of a run. Each is replaced in one step, and the weights come last and mark it finished."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

import msgspec

from lava_sgn.card import Card, read_card
from lava_sgn.config import Config
from netx_export.atomic import replacing
from netx_export.errors import InputError
from netx_export.toml_file import read_toml

Metrics = list[dict[str, float]]
_CONFIG, _CARD, _METRICS = "config.toml", "card.json", "metrics.csv"


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def weights(self) -> Path:
        return self.path / "weights.safetensors"

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.safetensors"

    @property
    def has_weights(self) -> bool:
        return self.weights.exists() or self.checkpoint.exists()

    @property
    def started(self) -> bool:
        return (self.path / _CARD).is_file()

    def check_free(self, overwrite: bool, resume: bool) -> None:
        """Refuse a folder that holds anything, unless it is a run that may be replaced or resumed."""
        if self.path.is_file():
            raise InputError(f"{self.path} is a file. Give --out a folder.")
        held = {file.name for file in self.path.glob("[!.]*")}
        if self.started and not (overwrite or resume):
            raise InputError(f"{self.path} already holds a run. Use another --out, --resume or --overwrite.")
        if held and not self.started:
            raise InputError(f"{self.path} holds files that are not a run. Use another --out.")

    def start(self, config: Config, card: Card) -> None:
        for file in (self.weights, self.checkpoint, self.path / _METRICS, self.path / _CONFIG):
            file.unlink(missing_ok=True)
        self.write_card(card)
        self._write(_CONFIG, msgspec.toml.encode(config))

    @property
    def resumable(self) -> bool:
        return self.started and (self.path / _CONFIG).is_file()

    def tidy(self) -> None:
        """Remove what only resuming needs, and what a killed save left."""
        for file in (self.checkpoint, *self.path.glob(".*.partial.*")):
            file.unlink(missing_ok=True)

    def config(self) -> Config:
        return read_toml(self.path / _CONFIG, Config)

    def card(self) -> Card:
        try:
            return read_card(json.loads((self.path / _CARD).read_bytes()), self.path)
        except (json.JSONDecodeError, UnicodeError) as error:
            raise InputError(
                f"{self.path / _CARD} is damaged: {error}. Restore it, or train again."
            ) from error

    def write_card(self, card: Card) -> None:
        self._write(_CARD, msgspec.json.format(msgspec.json.encode(card)))

    def metrics(self) -> Metrics:
        with (self.path / _METRICS).open(newline="") as file:
            return [{key: float(value) for key, value in row.items()} for row in csv.DictReader(file)]

    def write_metrics(self, metrics: Metrics) -> None:
        with replacing(self.path / _METRICS) as partial, partial.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(metrics[0]))
            writer.writeheader()
            writer.writerows({key: f"{value:.6g}" for key, value in row.items()} for row in metrics)

    def _write(self, name: str, content: bytes) -> None:
        with replacing(self.path / name) as partial:
            partial.write_bytes(content)
