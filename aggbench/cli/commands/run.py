"""`aggbench run` and `aggbench report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from aggbench.cli.data_flags import DataFlags
from aggbench.cli.flags import given_flags, with_flag_groups
from aggbench.cli.messages import progress_bar, say, say_gaps
from aggbench.cli.run_flags import RunFlags, VerdictFlags

if TYPE_CHECKING:
    from aggbench.workflow import Finished


def register(app: typer.Typer) -> None:
    app.command()(with_flag_groups(run))
    app.command()(with_flag_groups(report))


def run(
    what: Annotated[
        list[str],
        Argument(
            metavar="WHAT...",
            help="A suite's name or file, a data file, a folder, or openml:ID and the like.",
        ),
    ],
    settings: RunFlags,
    verdict: VerdictFlags,
    data: DataFlags,
    out: Annotated[Path | None, Option(help="The run folder. [runs/<suite>]")] = None,
    cache: Annotated[Path | None, Option(help="Where pools and downloads are kept.")] = None,
    no_cache: Annotated[bool, Option("--no-cache", help="Neither reuse nor store pools.")] = False,
    jobs: Annotated[
        int | None, Option(help="Worker processes; 0 works in this one. [all cores]")
    ] = None,
    timeout: Annotated[
        float | None, Option(help="Seconds that a rule may take on one split.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    no_report: Annotated[bool, Option("--no-report", help="Write the tables alone.")] = False,
    no_controls: Annotated[
        bool, Option("--no-controls", help="Skip the placebo, noise floor and anatomy.")
    ] = False,
) -> None:
    """Compare rules on a suite or on your own data."""
    from aggbench.cache import Cache
    from aggbench.engine.running import Resources
    from aggbench.locations import cache_folder, using_cache
    from aggbench.workflow import carry_out

    given = given_flags(settings) | given_flags(verdict) | given_flags(data)
    if settings.pool_sizes:
        sizes = ",".join(settings.pool_sizes).split(",")
        given["pool_sizes"] = [int(size) if size.strip().isdecimal() else size for size in sizes]
    with using_cache(cache), progress_bar() as progress:
        pools = None if no_cache else Cache.under(cache_folder())
        finished = carry_out(
            what,
            given,
            Resources(pools, jobs, timeout, scheduler),
            out=out,
            report=not no_report,
            controls=not no_controls,
            progress=progress,
        )
    say("pools: {trained} trained, {reused} reused".format(**finished.run.manifest["pools"]))
    _show(finished)


def report(
    folders: Annotated[
        list[Path], Argument(metavar="DIR...", help="A run folder, or several to merge.")
    ],
    verdict: VerdictFlags,
    out: Annotated[Path | None, Option(help="Write a new run folder here. [in place]")] = None,
) -> None:
    """Rebuild a run's comparison and report, with no training."""
    from aggbench.workflow import rebuild

    _show(rebuild(folders, out, given_flags(verdict)))


def _show(finished: "Finished") -> None:
    from aggbench.cli.verdicts import print_verdicts

    print_verdicts(finished.comparison)
    if finished.study:
        typer.echo(f"\n{finished.study}")
    say_gaps(finished.run.manifest)
    page = finished.run.folder / "report.html"
    written = page if page.exists() else page.parent
    if written.is_relative_to(Path.cwd()):
        written = written.relative_to(Path.cwd())
    say(f"written: {written}")
    if finished.run.manifest["failures"]:
        raise typer.Exit(1)
