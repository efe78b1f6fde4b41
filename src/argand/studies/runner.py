"""Plans a study's runs, spreads them over cores or a cluster, and gathers what they measured."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import joblib
import torch

from argand.data.collections import MissingDataError, plain_name
from argand.errors import InputError, require
from argand.progress import track
from argand.studies import coscnet_images, cosnet, ecg200_grid, spectral_complexity
from argand.studies.ledger import Ledger, Outcome
from argand.studies.results import StudyResult, summarise
from argand.studies.samples import Samples, load_samples
from argand.studies.study import Run, Study
from argand.training import DivergenceError, Ranks, available_device, train

STUDIES = {
    module.STUDY.name: module.STUDY
    for module in (spectral_complexity, cosnet, ecg200_grid, coscnet_images)
}

# A Dask worker's threads would share torch's random state, thread count and CPU clock.
_one_run_at_a_time = threading.Lock()
# The last set that this process read, under its fingerprint.
_loaded: dict[str, Samples] = {}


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
    study, ledger = STUDIES[name], Ledger(Path(out).absolute(), name)
    runs, cuts = plan(study, datasets, epochs, seeds)
    # With a scheduler it is the workers that need the device.
    ranks = Ranks.join(available_device("cpu" if scheduler else device))

    if not so_far:
        folder = None if data is None else Path(data).absolute()
        try:
            fingerprints, absent = _survey(runs, folder, required=bool(datasets))
            runs, cuts = [run for run in runs if run.dataset in fingerprints], cuts + absent
            cores = torch.get_num_threads()
            # The plan alone sets this, so that a resumed study sums as an unbroken one does.
            spare = study.long_runs and not scheduler
            threads = threads or (max(1, cores // len(runs)) if spare else 1)
            tasks = [
                Task(run, ledger, folder, fingerprints[run.dataset], device, threads, resume)
                for run in runs
                if not (resume and ledger.finished(run, fingerprints[run.dataset]))
            ]
            if ranks.size > 1:
                jobs = 1
            jobs = jobs or (max(1, cores // threads) if device == "cpu" else 1)
            for task, outcome in track(_spread(tasks, jobs, scheduler), name, len(tasks)):
                if ranks.rank == 0:
                    ledger.record(task.run, task.fingerprint, outcome)
        finally:
            _loaded.clear()

    ranks.first(None)  # the others wait until rank 0 has recorded its last run
    result = summarise(study, [(run, ledger.outcome(run)) for run in runs], cuts)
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
    runs: Sequence[Run], folder: Path | None, required: bool
) -> tuple[dict[str, str], list[str]]:
    """Read each set before any training: its fingerprint, or else why it is left out."""
    fingerprints, absent = {}, []
    # Backwards, so that the set that stays in memory is the one that is needed first.
    for name in reversed(dict.fromkeys(run.dataset for run in runs)):
        try:
            fingerprints[name] = _load(name, folder)
        except MissingDataError as error:
            absent.insert(0, str(error))
    if absent and (required or not fingerprints):
        raise MissingDataError("\n".join(absent))
    return fingerprints, [f"Left out: {reason}" for reason in absent]


def _load(name: str, folder: Path | None) -> str:
    _loaded.clear()
    samples = load_samples(name, folder)
    _loaded[samples.fingerprint] = samples
    return samples.fingerprint


@dataclass(frozen=True)
class Task:
    """A run, with all that another process needs to do it."""

    run: Run
    ledger: Ledger
    folder: Path | None
    fingerprint: str
    device: str
    threads: int
    resume: bool


def _execute(task: Task) -> tuple[Task, Outcome]:
    run, study = task.run, STUDIES[task.ledger.study]
    trainer = partial(
        train,
        recipe=run.recipe,
        device=task.device,
        checkpoint=task.ledger.checkpoint(run) if study.long_runs else None,
        resume=task.resume,
        settings={"training and test data": task.fingerprint},
        description=run.name,
    )
    with _one_run_at_a_time, _own_torch_state(task.threads, run.recipe.seed):
        if task.fingerprint not in _loaded and _load(run.dataset, task.folder) != task.fingerprint:
            raise InputError(f"A worker's copy of {run.dataset} differs from the study's.")
        try:
            return task, Outcome(study.measure(run, _loaded[task.fingerprint], trainer))
        except DivergenceError as error:
            return task, Outcome([], str(error))


@contextmanager
def _own_torch_state(threads: int, seed: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(before)


def _spread(
    tasks: Sequence[Task], jobs: int, scheduler: str | None
) -> Iterator[tuple[Task, Outcome]]:
    """Do the tasks, and give each outcome as soon as it is there."""
    calls = map(joblib.delayed(_execute), tasks)
    parallel = partial(joblib.Parallel, return_as="generator_unordered", batch_size=1)
    if scheduler is None:
        yield from parallel(min(jobs, len(tasks)))(calls) if tasks else ()
        return
    distributed = require("distributed", extra="cluster", purpose="Running on a cluster")
    try:
        client = distributed.Client(scheduler)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client, joblib.parallel_config("dask"):
        yield from parallel(-1, pre_dispatch="all")(calls)
