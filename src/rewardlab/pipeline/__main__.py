"""The commands that dvc.yaml and the Makefile call."""

import argparse
import os
import sys
from functools import partial
from pathlib import Path

import nbformat
from dvc.exceptions import DvcException
from papermill import PapermillExecutionError

from rewardlab.pipeline.notebooks import execute_notebook, save_rendered
from rewardlab.pipeline.project import is_dvc_stage, output_path, project_root
from rewardlab.pipeline.stages import run_stage
from rewardlab.pipeline.verification import check_stages, verify_stages


def _split_parameter(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected name=value, got {text!r}")
    return name, value


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m rewardlab.pipeline")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, description in (
        ("run", "Execute a notebook."),
        ("render", "Execute a notebook and keep a copy in executed/ beside it."),
    ):
        command = commands.add_parser(name, help=description)
        command.add_argument("notebook", type=Path)
        command.add_argument("parameters", nargs="*", type=_split_parameter, metavar="name=value")
    commands.add_parser("call", help="Execute a module.").add_argument("module")
    commands.add_parser("check", help="Fail if a stage is stale.")
    verify = commands.add_parser("verify", help="Recompute a seed of each stale run stage.")
    verify.add_argument("stages", nargs="*")
    return parser.parse_args()


def _execute_command(arguments: argparse.Namespace) -> list[str]:
    if arguments.command == "call":  # in a kernel, which records the files that it accesses
        code = f"import runpy; runpy.run_module({arguments.module!r}, run_name='__main__');"
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
        return execute_notebook(notebook, {})[1]
    source = arguments.notebook.resolve()
    notebook = nbformat.reads(source.read_text(encoding="utf-8-sig"), as_version=4)
    executed, accessed_paths = execute_notebook(notebook, dict(arguments.parameters))
    if arguments.command == "render":
        save_rendered(executed, target := output_path(source.parent / "executed" / source.name))
        if not is_dvc_stage():
            print(f"Wrote {target.relative_to(project_root())}", file=sys.stderr)
    return [str(source), *accessed_paths]


def main() -> None:
    """Run the command in `sys.argv`."""
    arguments, root = _parse_arguments(), project_root()
    # A queued or --temp experiment is a copy of the project, and must import its own packages.
    paths = [str(root / "src"), str(root / "notebooks"), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    if arguments.command == "check":
        check_stages()
    elif arguments.command == "verify":
        verify_stages(arguments.stages)
    elif is_dvc_stage():
        run_stage(partial(_execute_command, arguments))
    else:
        _execute_command(arguments)


if __name__ == "__main__":
    try:
        main()
    except PapermillExecutionError as error:
        sys.exit(
            f"\nIn code cell {error.exec_count}:\n{error.source}\n\n{error.ename}: {error.evalue}"
        )
    except (ValueError, OSError, DvcException) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("\nInterrupted. The same command resumes from the finished trials.")
