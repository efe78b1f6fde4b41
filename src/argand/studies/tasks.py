"""Does runs in this process, on the other cores, or on a Dask cluster, with the same results."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import joblib
import torch

from argand.errors import InputError, require
from argand.studies.ledger import Outcome
from argand.studies.samples import Samples, load_samples
from argand.studies.study import Run, Trainer
from argand.training import DivergenceError, History, train

# A Dask worker's threads would share torch's random state, thread count and CPU clock.
_one_run_at_a_time = threading.Lock()
# The last set that this process read, under its fingerprint.
_held: dict[str, Samples] = {}


@dataclass(frozen=True)
class Task:
    """A run, with all that another process needs to do it."""

    run: Run
    measure: Callable[[Run, Samples, Trainer], History]
    data: Path | None
    fingerprint: str
    device: str
    threads: int
    checkpoint: Path | None
    resume: bool


def hold(dataset: str, data: Path | None) -> Samples:
    """Read a set, and keep it for this process's next runs in place of the last one."""
    release()
    samples = load_samples(dataset, data)
    return _held.setdefault(samples.fingerprint, samples)


def release() -> None:
    _held.clear()


def spread(
    tasks: Sequence[Task], jobs: int, scheduler: str | None
) -> Iterator[tuple[Task, Outcome]]:
    """Do the tasks, and give each outcome as soon as it is there."""
    if not tasks:
        return
    calls = map(joblib.delayed(_execute), tasks)
    parallel = partial(joblib.Parallel, return_as="generator_unordered", batch_size=1)
    if scheduler is None:
        yield from parallel(min(jobs, len(tasks)))(calls)
        return
    distributed = require("distributed", extra="cluster", purpose="Running on a cluster")
    try:
        client = distributed.Client(scheduler)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client, joblib.parallel_config("dask"):
        yield from parallel(-1, pre_dispatch="all")(calls)


def _execute(task: Task) -> tuple[Task, Outcome]:
    run = task.run
    trainer = partial(
        train,
        recipe=run.recipe,
        device=task.device,
        checkpoint=task.checkpoint,
        resume=task.resume,
        settings={"training and test data": task.fingerprint},
        description=run.name,
    )
    with _one_run_at_a_time, _own_torch_state(task.threads, run.recipe.seed):
        samples = _held.get(task.fingerprint) or hold(run.dataset, task.data)
        if samples.fingerprint != task.fingerprint:
            raise InputError(f"A worker's copy of {run.dataset} differs from the study's.")
        try:
            return task, Outcome(task.measure(run, samples, trainer))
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
