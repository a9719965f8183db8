"""Start a program with its output in a file: as a new process, or under emulation as a fork."""

import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import time
from pathlib import Path

from helpers import CHECKOUT_FIRST

PATIENCE = 60  # Seconds. Only a failing test waits this long.
EMULATED = "qemu" in Path("/proc/self/comm").read_text()

# A shell's background job ignores Ctrl-C, and would pass that on to the programs that we end by it.
signal.signal(signal.SIGINT, signal.default_int_handler)


class _Logged:
    def prepare(self, folder, env):
        """Choose the log's file, and return the program's environment."""
        self.file = folder / f"{time.monotonic_ns()}.log"
        self.file.touch()
        return os.environ | CHECKOUT_FIRST | {"ROS_LOG_DIR": str(folder)} | dict(env)

    @property
    def log(self):
        return self.file.read_text()

    def end(self):
        if self.poll() is None:
            self.send_signal(signal.SIGCONT)
            self.signal_all(signal.SIGINT)
            try:
                self.wait(PATIENCE)
            except subprocess.TimeoutExpired:
                self.signal_all(signal.SIGKILL)
                raise


class Process(_Logged, subprocess.Popen):
    def __init__(self, command, folder, env=(), stderr=None):
        env = self.prepare(folder, env)
        with self.file.open("a") as log:
            super().__init__(
                list(map(str, command)),
                stdout=log,
                stderr=stderr or log,
                env=env,
                cwd=folder,
                start_new_session=True,
            )

    def signal_all(self, number):
        os.killpg(self.pid, number)  # As Ctrl-C does, for the group that it leads.


class Fork(_Logged):
    """Runs a Python script in a copy of a process that has imported its libraries already.

    Under emulation, those imports take five seconds of each start.
    """

    def __init__(self, arguments, folder, env=()):
        self.args = list(map(str, arguments))
        job = self.args, folder, self.prepare(folder, env), self.file
        self._process = multiprocessing.get_context("forkserver").Process(target=_run, args=job)
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    signal_all = send_signal

    def terminate(self):
        self.send_signal(signal.SIGTERM)


def _run(arguments, folder, env, log):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    with log.open("a") as file:
        for stream in sys.stdout, sys.stderr:
            os.dup2(file.fileno(), stream.fileno())
    sys.argv = arguments
    runpy.run_path(arguments[0], run_name="__main__")
