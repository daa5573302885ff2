"""Give a finished output its name. One that lacks documents never takes the place of a fuller one."""

import shutil
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from macgraph.jobs.job_folder import JobFolder
from macgraph.state.errors import InputError


def check_output_free(target: Path, job: JobFolder) -> None:
    if target.is_dir() and any(target.iterdir()) and not job.had_answers:
        raise InputError(f"{target} is not an empty folder; remove it or choose another --out.")


def publish_output(target: Path, job: JobFolder, written: int, is_whole: bool) -> Path | None:
    """Move the output into place and return its path: `target`, one beside it, or None if it is empty."""
    if not written and not is_whole:
        return None
    place = target if is_whole else next(p for p in _candidate_paths(target) if _can_overwrite(p, job, written))
    if place.is_dir():
        _remove_old_output(place, job)
    job.scratch.replace(place)
    for earlier in job.outputs() if is_whole else ():
        if earlier != place and job.documents_in(earlier) is not None:
            shutil.rmtree(earlier) if earlier.is_dir() else earlier.unlink()
    if not is_whole:
        job.note_output(place, written)
    return place


def _candidate_paths(target: Path) -> Iterator[Path]:
    yield target
    for number in count(1):
        yield target.with_stem(f"{target.stem}.incomplete{f'-{number}' * (number > 1)}")


def _can_overwrite(place: Path, job: JobFolder, written: int) -> bool:
    if not place.exists() or (place.is_dir() and not any(place.iterdir())):
        return True
    earlier = job.documents_in(place)
    return earlier is not None and earlier <= written


def _remove_old_output(folder: Path, job: JobFolder) -> None:
    """Remove an earlier output folder, unless it was changed and holds a file that the new one lacks."""
    files = (file for file in folder.rglob("*") if not file.is_dir()) if job.documents_in(folder) is None else ()
    for file in files:
        if not (job.scratch / file.relative_to(folder)).exists():
            raise InputError(f"{file} is not part of this output and would be lost; move it and run this again.")
    old = job.scratch.with_name("replaced")
    shutil.rmtree(old, ignore_errors=True)
    shutil.rmtree(folder.replace(old))
