"""Path resolution for map and schema files."""

from pathlib import Path


def find_input_file(path: str | Path, kind: str, package_directory: Path | None = None) -> Path:
    """Resolve the path of a user's YAML file.

    A notebook runs in its own directory, while JupyterLab shows paths from the project root. So
    a relative path is tried in the working directory, and then in each parent up to the nearest
    one that has a `pyproject.toml`.

    Args:
        path: An absolute or relative path. `~` is expanded.
        kind: The kind of file, for the error message.
        package_directory: Packaged files, which match by name or stem if no user's file does.

    Returns:
        The first candidate that is a file.

    Raises:
        FileNotFoundError: If none is. The message lists the paths tried and the packaged files.
    """
    relative_path = Path(path).expanduser()
    directories = _list_search_directories()
    candidates = list(dict.fromkeys(directory / relative_path for directory in directories))
    packaged_files = sorted(package_directory.glob("*.yaml")) if package_directory else []
    matches = [file for file in packaged_files if str(path) in (file.name, file.stem)]
    for candidate in (*candidates, *matches):
        if candidate.is_file():
            return candidate
    message = f"no {kind} file {str(path)!r}; tried {', '.join(map(str, candidates))}"
    if packaged_files:
        message += f". The packaged {kind}s are {', '.join(file.stem for file in packaged_files)}"
    raise FileNotFoundError(message)


def _list_search_directories() -> list[Path]:
    directories = [Path.cwd(), *Path.cwd().parents]
    for count, directory in enumerate(directories, 1):
        if (directory / "pyproject.toml").is_file():
            return directories[:count]
    return directories[:1]
