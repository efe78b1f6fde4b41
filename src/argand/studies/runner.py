"""Plans a study's runs, has those done that are not yet, and sums them up."""

from collections.abc import Sequence
from pathlib import Path

import torch

from argand.data.collections import MissingDataError, plain_name
from argand.errors import InputError
from argand.progress import track
from argand.studies import coscnet_images, cosnet, ecg200_grid, spectral_complexity
from argand.studies.ledger import Ledger
from argand.studies.results import StudyResult, summarise
from argand.studies.samples import TRAINING_ROWS
from argand.studies.study import Run, Study
from argand.studies.tasks import Task, hold, release, spread
from argand.training import Ranks, available_device

STUDIES = {
    module.STUDY.name: module.STUDY
    for module in (spectral_complexity, cosnet, ecg200_grid, coscnet_images)
}


def reproduce(
    name: str,
    out: str | Path,
    *,
    data: str | Path | None = None,
    datasets: Sequence[str] = (),
    epochs: int | None = None,
    seeds: int | None = None,
    jobs: int | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    device: str = "cpu",
    resume: bool = True,
    so_far: bool = False,
) -> StudyResult:
    """Run one of `STUDIES`, and write its tables and its figure to `out`.

    Args:
        data: The folder that holds the sets. Without it they are downloaded to a cache.
        datasets, epochs, seeds: Narrow the study. The result states each cut.
        jobs: Runs at once; by default as many as the cores allow, and one on a GPU.
        threads: For each run. The last bits of a sum, and so the results, depend on this.
        scheduler: The address of a Dask scheduler, whose workers then do the runs.
        resume: Skip finished runs, and carry on with interrupted ones.
        so_far: Train nothing, and sum up what `out` holds, unfinished runs included.
    """
    if name not in STUDIES:
        raise InputError(f"There is no study {name!r}. Choose from {', '.join(STUDIES)}.")
    counts = {"epochs": epochs, "seeds": seeds, "jobs": jobs, "threads": threads}
    for option, count in counts.items():
        if count is not None and count < 1:
            raise InputError(f"{option} must be at least 1, not {count}.")
    study = STUDIES[name]
    runs, cuts = plan(study, datasets, epochs, seeds)
    # With a scheduler it is the workers that need the device.
    ranks = Ranks.join(available_device("cpu" if scheduler else device))
    ledger = Ledger(Path(out).absolute(), name)
    folder = None if data is None else Path(data).absolute()

    try:
        fingerprints, shortfalls = ({}, []) if so_far else _survey(runs, folder, bool(datasets))
        runs = [run for run in runs if so_far or run.dataset in fingerprints]
        cores = torch.get_num_threads()
        # Finished runs count too, so that a resumed study sums as an unbroken one does.
        spare = max(1, cores // len(runs)) if study.long_runs and not scheduler else 1
        threads = threads or spare
        jobs = jobs or (max(1, cores // threads) if device == "cpu" else 1)
        tasks = [
            Task(
                run,
                study.measure,
                folder,
                fingerprints[run.dataset],
                device,
                threads,
                ledger.checkpoint(run) if study.long_runs else None,
                resume,
            )
            for run in runs
            if not (so_far or (resume and ledger.finished(run, fingerprints[run.dataset])))
        ]
        outcomes = spread(tasks, jobs if ranks.size == 1 else 1, scheduler)
        for task, outcome in track(outcomes, name, len(tasks)):
            if ranks.rank == 0:
                ledger.record(task.run, task.fingerprint, outcome)
    finally:
        release()

    ranks.first(None)  # the others wait until rank 0 has recorded its last run
    result = summarise(study, [(run, ledger.outcome(run)) for run in runs], cuts + shortfalls)
    if ranks.rank == 0:
        result.write(ledger.out)
    return result


def plan(
    study: Study, datasets: Sequence[str], epochs: int | None, seeds: int | None
) -> tuple[list[Run], list[str]]:
    """The runs that are asked for, and a sentence for each way they differ from the study's."""
    known = {plain_name(name): name for name in study.datasets}
    for name in datasets:
        if plain_name(name) not in known:
            choices = ", ".join(study.datasets)
            raise InputError(f"{study.name} has no data set {name!r}. Choose from {choices}.")
    chosen = list(dict.fromkeys(known[plain_name(name)] for name in datasets or study.datasets))
    runs = [
        run.with_recipe(seed=seed, epochs=epochs or run.recipe.epochs)
        for name in chosen
        for run in study.runs
        if run.dataset == name
        for seed in range(seeds or study.seeds)
    ]
    cuts = []
    if len(chosen) < len(known):
        cuts.append(f"Data sets: {', '.join(chosen)}, of the study's {len(known)}.")
    usual = sorted({run.recipe.epochs for run in study.runs if run.dataset in chosen})
    if epochs and usual != [epochs]:
        span = usual[0] if len(usual) == 1 else f"{usual[0]} to {usual[-1]}"
        cuts.append(f"Epochs: {epochs}, where the study has {span}.")
    if seeds and seeds != study.seeds:
        cuts.append(f"Seeds: {seeds}, where the study has {study.seeds}.")
    return runs, cuts


def _survey(
    runs: Sequence[Run], data: Path | None, required: bool
) -> tuple[dict[str, str], list[str]]:
    """Read each set before any training. Give the fingerprints, and a cut for each shortfall."""
    fingerprints: dict[str, str] = {}
    absent, cuts = [], []
    # Backwards, so that the set that stays in memory is the one that is needed first.
    for name in reversed(dict.fromkeys(run.dataset for run in runs)):
        try:
            fingerprints[name], rows = _identify(name, data)
        except MissingDataError as error:
            absent.append(str(error))
            continue
        if rows != (usual := TRAINING_ROWS.get(name, rows)):
            cuts.append(f"Rows: this copy of {name} has {rows:,} for training, not {usual:,}.")
    if absent and (required or not fingerprints):
        raise MissingDataError("\n".join(reversed(absent)))
    return fingerprints, [*reversed(cuts), *(f"Left out: {why}" for why in reversed(absent))]


def _identify(name: str, data: Path | None) -> tuple[str, int]:
    samples = hold(name, data)
    return samples.fingerprint, len(samples.y)
