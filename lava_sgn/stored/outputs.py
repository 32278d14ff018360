"""Preventing a command from writing over the files that it reads."""

from collections.abc import Iterable
from contextlib import suppress
from os import PathLike
from pathlib import Path

from lava_sgn.data.listing import list_data
from lava_sgn.data.sources import reader_for
from lava_sgn.stored.folder import RUN_FILES, RunFolder
from netx_export.errors import InputError


def check_outputs(outputs: Iterable[str | PathLike[str] | None], inputs: Iterable[object]) -> None:
    """Refuse an output that would replace an input, another output or a run's file, or be read as a clip.

    Inputs that are not paths are ignored. A folder or manifest of clips stands for all of its files.
    """
    given = [Path(path) for path in inputs if isinstance(path, str | PathLike)]
    written: set[Path] = set()
    for path in (Path(output) for output in outputs if output is not None):
        target = path.resolve()
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file to write.")
        if target in written or (path.exists() and any(_is_part_of(path, source) for source in given)):
            raise InputError(
                f"{path} is also an input or another output of this command. Write to a file of another name."
            )
        if target.name.lower() in RUN_FILES and RunFolder(target.parent).started:
            raise InputError(f"{path} belongs to the run in that folder. Write to a file of another name.")
        for folder in given if reader_for(target.name) else ():
            if folder.resolve() in target.parents and not _is_in_run(target, folder.resolve()):
                raise InputError(f"{path} would lie among the clips of {folder}. Write it elsewhere.")
        written.add(target)


def _is_in_run(path: Path, top: Path) -> bool:
    return any(RunFolder(folder).started for folder in path.parents if folder.is_relative_to(top))


def _is_part_of(path: Path, source: Path) -> bool:
    files = [source, (source if source.is_dir() else source.parent) / "layout.toml"]
    if not RunFolder(source).started:
        with suppress(InputError):  # the command itself says what is wrong with its inputs
            files += [Path(file) for clip in list_data(source).sources for file in clip.files()]
    return any(file.exists() and file.samefile(path) for file in files)
