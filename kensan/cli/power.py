"""``kensan power``."""

from typing import Annotated

import typer

from kensan.cli.scheduler import SchedulerOption, connect


def power(
    model: Annotated[str | None, typer.Argument(help="jtm or gp; by default, all that have mutants.")] = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="Runs of each mutant and slow control.")] = 20,
    control_runs: Annotated[
        int, typer.Option(metavar="N", help="Runs shared among the quick samplers that are right.")
    ] = 2000,
    thorough: Annotated[bool, typer.Option(help="Include the mutants that need a thorough run.")] = True,
    seed: Annotated[int, typer.Option(metavar="N", help="The first seed.")] = 0,
    scheduler: SchedulerOption = None,
) -> None:
    """Measure how often the checks catch each known mistake, and how often they fail right code.

    It prints Markdown tables. The full study takes hours of processor time; for a quick slice:

    \b
        kensan power --seeds 1 --control-runs 8 --no-thorough

    Exit status: 0 if the checks meet their stated rates; 1 if not; 2 bad usage.
    """
    from rich.console import Console
    from rich.progress import Progress

    from kensan.validation.power.study import measure_power
    from kensan.validation.power.tables import to_markdown

    with connect(scheduler) as executor, Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Running", total=None)
        study = measure_power(
            [model] if model else None,
            seeds=seeds,
            control_runs=control_runs,
            thorough=thorough,
            seed=seed,
            executor=executor,
            progress=lambda done, total: bar.update(task, completed=done, total=total),
        )
    typer.echo(to_markdown(study))
    raise typer.Exit(1 if any(study.misses()) else 0)
