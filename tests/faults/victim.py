"""`lineage` as a process that says when it enters and leaves chosen functions.

That lets a test strike at a random moment within a function, and know that it was within.
"""

import multiprocessing
import os
import pkgutil
import resource
import signal
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from functools import wraps
from pathlib import Path

from catalog.cli.run import run

# A fork of a process that has done the imports starts at once.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [
        "catalog.cli.run",
        "catalog.notify.sender",
        "catalog.service.config",
        "catalog.service.pipeline",
        "catalog.service.warehouse",
        "catalog.sources.mesh.reader",
        "catalog.store.neo4j",
        "ingest_jobs.files",
    ]
)
_TIMEOUT_SECONDS = 300


@dataclass
class Ending:
    code: int
    out: str
    err: str
    seconds: dict[str, float]  # of the first call of each watched function that returned


class Victim:
    """With `pause`, the process waits for `resume` when it first enters a watched function."""

    def __init__(self, *arguments, watch=(), pause=False, environment=None, max_file_bytes=None):
        self._folder = tempfile.TemporaryDirectory()
        self._pipe, theirs = _PROCESSES.Pipe()
        settings = (watch, pause, environment or {}, max_file_bytes, Path(self._folder.name))
        self._process = _PROCESSES.Process(
            target=_main, args=([*map(str, arguments)], theirs, *settings), daemon=True
        )
        self._process.start()
        theirs.close()

    def wait_for_entry(self):
        assert self._pipe.poll(_TIMEOUT_SECONDS)
        try:
            self._pipe.recv()
        except EOFError:
            raise AssertionError(f"It never got there: {self.ending()}") from None

    def resume(self):
        self._pipe.send(None)

    def kill(self):
        self._process.kill()
        return self.ending()

    def ending(self):
        self._process.join(_TIMEOUT_SECONDS)
        if self._process.is_alive():
            raise AssertionError(f"It hung: {self.kill()}")
        seconds = {}
        with self._pipe, self._folder as folder:
            try:
                while True:
                    seconds |= self._pipe.recv()
            except (EOFError, ConnectionError):
                out, err = (Path(folder, name).read_text() for name in ("out", "err"))
        return Ending(self._process.exitcode, out, err, seconds)


def kills_within(function, seconds, random, start):
    """Kills at a random moment of `function`, and yields so that the caller can see what is left.

    If the function had already returned, it strikes again, sooner, until one kill lands within.
    """
    delay = random.uniform(0, seconds)
    for _ in range(12):
        victim = start(watch=[function])
        victim.wait_for_entry()
        time.sleep(delay)
        ending = victim.kill()
        yield
        if function not in ending.seconds:
            assert ending.code == -signal.SIGKILL
            return
        delay /= 2
    raise AssertionError(f"No kill landed within {function}")


def _main(arguments, pipe, watch, pause, environment, max_file_bytes, folder):
    os.chdir(folder)
    os.environ.update(environment)
    if max_file_bytes:
        sys.dont_write_bytecode = True  # Python would keep a cut-off cache, and then fail on it.
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, max_file_bytes))
    for descriptor, name in ((1, "out"), (2, "err")):
        os.dup2(os.open(name, os.O_WRONLY | os.O_CREAT), descriptor)
    sending = threading.Lock()
    for function in watch:
        _watch(function, pipe, sending, pause)
    sys.exit(run(arguments))


def _watch(function, pipe, sending, pause):
    owner_name, _, name = function.rpartition(".")
    owner = pkgutil.resolve_name(owner_name)
    original, first = getattr(owner, name), threading.Lock()

    @wraps(original)
    def watched(*arguments, **options):
        if not first.acquire(blocking=False):
            return original(*arguments, **options)
        with sending:
            pipe.send({})
        if pause:
            pipe.recv()
        started = time.perf_counter()
        result = original(*arguments, **options)
        with sending:
            pipe.send({function: time.perf_counter() - started})
        return result

    setattr(owner, name, watched)
