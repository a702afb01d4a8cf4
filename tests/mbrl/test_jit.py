import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from rewardlab.mbrl.jit import COMPILE_NOTICE

PACKAGE_FILES = {
    "__init__.py": "",
    "constants.py": "OFFSET = 1",
    "unrelated.py": "",
    "callee.py": """
from example.constants import OFFSET
from rewardlab.mbrl.jit import inline

@inline
def add_offset(value):
    return value + OFFSET
""",
    "caller.py": """
from example import callee
from rewardlab.mbrl.jit import entry, kernel
lazy from example import unrelated

@kernel
def double_sum(value):
    return 2 * callee.add_offset(value)

@entry
def triple_sum(value):
    return 3 * callee.add_offset(value)
""",
}
CALL_EXAMPLE = "from example import caller; print(caller.double_sum(1), caller.triple_sum(1))"
CALL_SHOOTER = "import rewardlab as rl; env = rl.Shooter(); print(env.observe(env.start(1)).sum())"
# Imports every module with kernels, and prints each kernel's number of compiled signatures.
LIST_KERNELS = """
import gc, importlib, pkgutil
from rewardlab import mbrl
from rewardlab.mbrl import jit
for module in pkgutil.walk_packages(mbrl.__path__, "rewardlab.mbrl."):
    importlib.import_module(module.name)
for item in gc.get_objects():
    if type(item) is jit._CachedDispatcher:
        print(item._function.__qualname__, len(item._dispatcher.signatures))
"""


def run_python(program, directory=None, **variables):
    # Without -B, Python's own bytecode cache could hide an edit made within the same second.
    command = [sys.executable, "-B", "-c", program]
    return subprocess.run(
        command, cwd=directory, env=os.environ | variables, capture_output=True, text=True
    )


@pytest.fixture
def run_example(tmp_path):
    """Write the package `example`, and return a function that calls its two kernels."""
    (tmp_path / "example").mkdir()
    for name, source in PACKAGE_FILES.items():
        (tmp_path / "example" / name).write_text(source)

    def run(setup=""):
        result = run_python(setup + CALL_EXAMPLE, tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    return run


def test_cache_invalidated_only_by_imported_modules(run_example, tmp_path):
    assert run_example() == "4 6"
    cache_files = set(tmp_path.rglob("*.nbc"))
    assert len(cache_files) == 2
    (tmp_path / "example/unrelated.py").write_text("EDITED = True")
    assert run_example("import example.unrelated; ") == "4 6"
    assert set(tmp_path.rglob("*.nbc")) == cache_files
    (tmp_path / "example/constants.py").write_text("OFFSET = 2")
    assert run_example() == "6 9"


def test_truncated_cache_is_rebuilt(run_example, tmp_path):
    run_example()
    for pattern in ("*.nbi", "*.nbc"):
        files = list(tmp_path.rglob(pattern))
        for file, length in zip(files, (0, 20), strict=True):
            file.write_bytes(file.read_bytes()[:length])
        assert run_example() == "4 6"
        assert all(file.stat().st_size > 20 for file in files)


@pytest.mark.parametrize("failing_function", ["tempfile.TemporaryFile", "os.replace"])
def test_runs_without_writable_cache(run_example, tmp_path, failing_function):
    """The first failure simulates a read-only installation, and the second a full disk."""
    setup = f"import os, tempfile; {failing_function} = lambda *args, **kwargs: open('.', 'w'); "
    assert run_example(setup) == "4 6"
    assert not list(tmp_path.rglob("*.nbc"))


def test_compile_notice_printed_once_and_only_on_cache_miss(tmp_path):
    program = CALL_SHOOTER + "; env.step(env.start(1), [0])"
    cold, warm = (run_python(program, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert (cold.stdout, cold.stderr) == ("28\n", COMPILE_NOTICE + "\n")
    assert (warm.stdout, warm.stderr) == ("28\n", "")


def test_disabled_jit_raises_on_first_call():
    program = "from rewardlab import PixelCTS; print('imported'); " + CALL_SHOOTER
    result = run_python(program, NUMBA_DISABLE_JIT="1")
    assert result.stdout == "imported\n"
    assert "unset NUMBA_DISABLE_JIT" in result.stderr


def test_quickstart_compiles_every_kernel():
    notebook = nbformat.read(Path(__file__).parents[2] / "notebooks/run/quickstart.ipynb", 4)
    (cell,) = (cell.source for cell in notebook.cells if cell.id == "compile")
    signature_counts = dict(map(str.split, run_python(cell + LIST_KERNELS).stdout.splitlines()))
    assert len(signature_counts) > 20
    assert [name for name, count in signature_counts.items() if count == "0"] == []
