"""Runs the real command in a process of its own, and makes one of its steps go wrong.

A step is any moment at which the output changes, or rows are on their way. The processes are
forked from one that has already imported everything, as there are hundreds of them.
"""

import errno
import itertools
import multiprocessing
import os
import resource
import signal
import sys
import threading
import time

from batchcls.cli.main import main
from batchcls.scoring.drafts import Draft
from batchcls.storage import publishing
from batchcls.storage.stores import stream

FAULTS = ["exception", "SIGTERM", "SIGKILL", "full disk"]
CALLS = {f.__code__ for f in (Draft.write, publishing.remove, stream)}
SYSTEM_CALLS = (os.replace,)

processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload([__name__, "tests.scoring.warm", "pytest"])


def run_with_fault(arguments, fault, step):
    """The exit code and everything printed, or None if the run has fewer steps than `step`."""
    reader, writer = processes.Pipe(duplex=False)
    child = processes.Process(target=_run, args=(arguments, fault, step, dict(os.environ), writer))
    child.start()
    writer.close()
    with reader, os.fdopen(reader.fileno(), closefd=False) as pipe:
        printed = pipe.read()
    child.join()
    if "INJECTED\n" not in printed:
        assert child.exitcode == 0, printed
        return None
    return child.exitcode, printed.replace("INJECTED\n", "")


def _run(arguments, fault, step, environment, pipe):
    os.environ.update(environment)
    os.dup2(pipe.fileno(), 1)
    os.dup2(pipe.fileno(), 2)
    steps = itertools.count()

    def watch(frame, event, function):
        is_step = (event == "call" and frame.f_code in CALLS) or (
            event == "c_call" and function in SYSTEM_CALLS
        )
        if is_step and next(steps) == step:
            os.write(2, b"INJECTED\n")
            _inject(fault)

    sys.argv = ["batchcls", *arguments]
    threading.setprofile(watch)
    sys.setprofile(watch)
    main()


def _inject(fault):
    if fault == "exception":
        raise RuntimeError("a bug")
    if fault == "full disk":
        # The kernel refuses every further byte, Arrow's included; empty files fail when synced.
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
        os.fsync = _no_space
    else:
        os.kill(os.getpid(), signal.Signals[fault])
        time.sleep(0.02)  # Lets the main thread notice before this one has finished the run.


def _no_space(_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
