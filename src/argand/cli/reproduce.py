"""`argand reproduce`."""

import os
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from argand.errors import InputError

Flag = Annotated[bool, Parameter(negative="", show_default=False)]


def reproduce(
    study: str | None = None,
    /,
    *,
    out: Path | None = None,
    data: Path | None = None,
    datasets: Annotated[
        tuple[str, ...],
        Parameter(
            ["--dataset", "--datasets"], consume_multiple=True, negative="", show_default=False
        ),
    ] = (),
    epochs: int | None = None,
    seeds: int | None = None,
    jobs: int | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    device: str = "cpu",
    resume: bool = True,
    so_far: Flag = False,
    as_json: Annotated[Flag, Parameter("--json")] = False,
    list_studies: Annotated[Flag, Parameter("--list")] = False,
) -> None:
    """Run one of the papers' experiments, and write its tables and its figure.

    Parameters
    ----------
    study
        The experiment; --list names them.
    out
        The folder for the results.
    data
        The folder that holds the data sets. Without it they are downloaded to a cache.
    datasets
        Run only these data sets.
    epochs
        Train for this many epochs instead of the study's.
    seeds
        Repeat each run this many times instead of the study's.
    jobs
        Runs at once. By default, as many as the cores allow.
    threads
        Threads for each run.
    scheduler
        The address of a Dask scheduler, whose workers then do the runs.
    device
        cpu or cuda.
    resume
        Skip the runs that --out holds, and carry on with interrupted ones.
    so_far
        Train nothing, and write the tables of what --out holds by now.
    as_json
        Print results.json and nothing else.
    list_studies
        Name the studies.
    """
    from rich.console import Console

    from argand import studies
    from argand.progress import show_progress

    if list_studies:
        for name, entry in studies.STUDIES.items():
            print(f"{name:21}{entry.about}")
        return
    if study is None or out is None:
        raise InputError(f"Give --out DIR and a study: {', '.join(studies.STUDIES)}.")
    with show_progress():
        result = studies.reproduce(
            study,
            out,
            data=data,
            datasets=[name for names in datasets for name in names.split(",")],
            epochs=epochs,
            seeds=seeds,
            jobs=jobs,
            threads=threads,
            scheduler=scheduler,
            device=device,
            resume=resume,
            so_far=so_far,
        )
    if os.environ.get("RANK", "0") != "0":  # under torchrun, one process speaks for all
        return
    if as_json:
        print(result.to_json())
    else:
        Console().print(result)
        print(f"The tables and the figure are in {out}")
