"""Start Snakemake and its jobs from one process that has imported the heavy libraries already.

Each is still a process of its own, which imports this library afresh.
"""

import gc
import hashlib
import multiprocessing
import os
import pickle
import runpy
import subprocess
import sys
import tempfile
import threading
from multiprocessing import connection, forkserver, util
from pathlib import Path

# Starting a process polls all others, and a status can be read only once.
_STATUS = threading.Lock()
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        *("snakemake.cli", "snakemake.workflow", "snakemake.persistence.file", "pulp", "pytest"),
        *("h5py", "jsonschema", "nibabel", "pandas", "PIL.Image", "psutil", "tqdm", "yte"),
        *("scipy.io", "scipy.linalg", "scipy.ndimage", "scipy.optimize", "scipy.stats"),
        *("docutils.core", "jinja2", "nbformat", "requests", "smart_open"),
        *("seaborn", "matplotlib.backends.backend_pdf", "matplotlib.backends.backend_agg"),
        *("torch", "torch._dynamo", "torchvision", "timm"),
    ]
)


def _enter(function, arguments, folder, environment, log):
    gc.freeze()
    with open(log, "a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    function(*arguments)


def _call(function, arguments, folder, log):
    given = (function, arguments, folder, dict(os.environ), log)
    process = _FORKS.Process(target=_enter, args=given)
    with _STATUS:
        process.start()
    connection.wait([process.sentinel])
    with _STATUS:
        return process.exitcode


def _job(script):
    sys.path[:0] = os.environ["PYTHONPATH"].split(os.pathsep)
    runpy.run_path(script, run_name="__main__")


def _once(folder, key, compute):
    """Keep an answer for all later processes."""
    path = Path(folder, hashlib.sha256(repr(key).encode()).hexdigest())
    if not path.exists():
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_bytes(pickle.dumps(compute()))
        partial.replace(path)
    return pickle.loads(path.read_bytes())


def _share_parsing(folder):
    """Half of a start would go into parsing the same rules and the same library again."""
    from snakemake import workflow

    from integrated_reliability.pipeline import code_digest

    parse, essence = workflow.parse, code_digest._essence

    def parse_once(path, owner, linemap, rulecount=0):
        name = path.get_path_or_uri(secret_free=True)
        found, lines = _once(
            folder,
            (name, Path(name).read_bytes(), rulecount),
            lambda: (parse(path, owner, linemap, rulecount=rulecount), linemap),
        )
        linemap.update(lines)
        return found

    workflow.parse = parse_once
    code_digest._essence = lambda source: _once(folder, source, lambda: essence(source))


def _snakemake(arguments, log, server, scripts, large, kept):
    from snakemake.cli import main
    from snakemake.executors import touch
    from snakemake.script import PythonScript

    def execute_script(self, script, edit=False):
        if status := _call(_job, (script,), os.getcwd(), log):
            raise subprocess.CalledProcessError(status, script)

    # Jobs come from the test's server too.
    vars(forkserver._forkserver).update(server, ensure_running=lambda: None)
    PythonScript.execute_script = execute_script
    # Enough for the clock that dates files to move on between two jobs.
    touch.Executor.SLEEPING_TIME = 0.02
    sys.path.insert(0, scripts)
    _share_parsing(kept)
    if large:
        from integrated_reliability.pipeline import plan

        plan.SMALL_VALUES = plan.SMALL_MINUTES = 0
    main(arguments)


def snakemake(arguments, folder, scripts, *, large):
    """Give the exit status and all that was printed. With `large`, no work counts as small."""
    forkserver.ensure_running()
    state = vars(forkserver._forkserver)
    server = {key: value for key, value in state.items() if key.endswith(("address", "authkey"))}
    with tempfile.NamedTemporaryFile("r") as log:
        given = (arguments, log.name, server, str(scripts), large, util.get_temp_dir())
        return _call(_snakemake, given, folder, log.name), log.read()
