"""`make bench`: prints the tables of docs/performance.md. Run it on an idle machine."""

import argparse
import platform
from collections.abc import Callable
from functools import partial
from pathlib import Path

import calls
import continuous
import default_agent
import growth
import interfaces
import latency
import numba
import pandas as pd
import trials
from threadpoolctl import threadpool_limits


def get_parts(reference: Path | None, jobs: int) -> dict[str, Callable[[], pd.DataFrame]]:
    """Return the function that makes each table, by the part's name."""
    # The trials come first, since a child's peak memory counts this process's too.
    return {
        "trials": partial(trials.tabulate_trials, reference, jobs),
        "dqn": partial(default_agent.tabulate_dqn_comparison, jobs),
        "sac": continuous.tabulate_action_times,
        "startup": latency.tabulate_startup,
        "workers": latency.tabulate_worker_speedup,
        "interfaces": partial(interfaces.tabulate_interfaces, jobs),
        "growth": partial(growth.tabulate_run_scaling, jobs),
        "iterations": growth.tabulate_shooter_scaling,
        "trees": growth.tabulate_tree_scaling,
        "calls": calls.tabulate_calls,
        "states": partial(default_agent.tabulate_discrete_envs, jobs),
        "presets": trials.tabulate_presets,
        "memory": trials.tabulate_peak_memory,
    }


def main() -> None:
    """Print the tables of the parts named on the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(get_parts(None, 1))}, or all")
    parser.add_argument("--reference", type=Path, help="the author's shooterDAggerUndiscounted")
    parser.add_argument("--jobs", type=int, default=1, help="whole trials timed at once")
    arguments = parser.parse_args()
    tables = get_parts(arguments.reference, arguments.jobs)
    if unknown := set(arguments.parts) - set(tables):
        parser.error(f"there is no part {sorted(unknown)}")
    if arguments.reference and not arguments.reference.is_file():
        parser.error(f"there is no file {arguments.reference}")
    print(f"{platform.machine()}, Python {platform.python_version()}, numba {numba.__version__}")
    for name in arguments.parts or tables:
        with threadpool_limits(1):  # as in a trial; idle threads would spin, and count as CPU time
            table = tables[name]().to_markdown(index=False, floatfmt=".3g", intfmt=",")
        print(f"\n## {name}\n\n{table}", flush=True)


if __name__ == "__main__":
    main()
