"""Makes a forked process fail where it changes a file. Its imports are done, so that is quick."""

import builtins
import contextlib
import ctypes
import errno
import fcntl
import gc
import io
import os
import pickle
import resource
import signal
import subprocess
import time
import traceback
from pathlib import Path
from typing import NamedTuple

_real_open = io.open
_PR_CAPBSET_DROP, _CAP_DAC_OVERRIDE, _CAPABILITY_VERSION = 24, 1, 0x20080522
_PATIENCE_SECONDS = 120


class Call(NamedTuple):
    name: str  # write, fsync, rename, unlink, mkdir, rmdir or chmod
    path: Path


class Trace(NamedTuple):
    calls: list[Call]
    lock_pairs: set[tuple[Path, Path]]  # one that was held, and one that was waited for


class Disk:
    """Sees each call that changes a file before it is made, and lets it through."""

    def __init__(self, at=None):
        self.at = at  # the number of the call at which to strike
        self.trace = Trace([], set())
        self._names = {}
        self._locks = []

    def strike(self, write_half):
        """`write_half` does nothing unless the call is a write."""

    def before(self, name, path, write_half=lambda: None):
        self.trace.calls.append(Call(name, Path(os.path.abspath(path))))
        if len(self.trace.calls) - 1 == self.at:
            self.strike(write_half)

    def install(self):
        """For good, so only in a process that is about to end."""
        builtins.open = io.open = self._open
        self._watch("replace", "rename", lambda _, target: target)
        self._watch("fsync", "fsync", self._names.get)
        self._watch("mkdir", "mkdir", lambda path, *_: not os.path.lexists(path) and path)
        for name in ("unlink", "rmdir", "chmod"):
            self._watch(name, name, lambda path, *_: os.path.lexists(path) and path)
        real_open, real_flock = os.open, fcntl.flock

        def open_descriptor(path, *args, **options):
            descriptor = real_open(path, *args, **options)
            self._names[descriptor] = path
            return descriptor

        def flock(file, operation):
            real_flock(file, operation)
            if not isinstance(file, int):
                held = [Path(lock.name) for lock in self._locks if not lock.closed]
                if not operation & fcntl.LOCK_NB:
                    self.trace.lock_pairs.update((path, Path(file.name)) for path in held)
                self._locks.append(file)

        os.open, fcntl.flock = open_descriptor, flock

    def _watch(self, function, name, path_of):
        real = getattr(os, function)

        def watched(*args, **options):
            if path := path_of(*args):
                self.before(name, path)
            return real(*args, **options)

        setattr(os, function, watched)

    def _open(self, file, mode="r", buffering=-1, encoding=None, errors=None, *more, **options):
        if isinstance(file, int) or set(mode).isdisjoint("wax+"):
            return _real_open(file, mode, buffering, encoding, errors, *more, **options)
        raw = _File(file, mode.replace("t", ""), opener=options.get("opener"))
        # `tempfile` takes the name of a file away afterwards.
        raw.disk, raw.path, self._names[raw.fileno()] = self, file, file
        if buffering == 0:
            return raw
        buffered = (io.BufferedRandom if "+" in mode else io.BufferedWriter)(raw)
        return buffered if "b" in mode else io.TextIOWrapper(buffered, encoding, errors)


class _File(io.FileIO):
    def write(self, data):
        self.disk.before(
            "write", self.path, lambda: os.write(self.fileno(), data[: len(data) // 2])
        )
        return super().write(data)


class Death(Disk):
    """The process ends, and no `finally` runs."""

    def strike(self, write_half):
        os.kill(os.getpid(), signal.SIGKILL)


class TornWrite(Death):
    def strike(self, write_half):
        write_half()
        super().strike(write_half)


class BadBlock(Disk):
    """One call fails."""

    message = os.strerror(errno.EIO)

    def strike(self, write_half):
        raise OSError(errno.EIO, self.message)


class NoSpace(Disk):
    """The disk fills up half-way through a write, and stays full."""

    message = os.strerror(errno.ENOSPC)

    def strike(self, write_half):
        write_half()

    def before(self, name, path, write_half=lambda: None):
        super().before(name, path, write_half)
        if len(self.trace.calls) > self.at and name in ("write", "mkdir"):
            raise OSError(errno.ENOSPC, self.message)


class Forked:
    """Does `work` in a child. `result` is what it returned, or None if it was killed."""

    def __init__(self, work):
        reader, writer = os.pipe()
        self._pid = os.fork()
        if not self._pid:
            _work_and_exit(work, writer)
        os.close(writer)
        self._pipe = os.fdopen(reader, "rb")
        self._pipe.read(1)

    def kill_after(self, seconds):
        time.sleep(seconds)
        os.kill(self._pid, signal.SIGKILL)
        return self

    def result(self):
        with self._pipe:
            data = self._pipe.read()
        code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        assert code != -signal.SIGALRM, "it hung"
        assert code in (0, -signal.SIGKILL), data.decode(errors="replace")
        return None if code else pickle.loads(data)


def show_life():
    """In a child, which counts as hung if it goes too long without this."""
    signal.alarm(_PATIENCE_SECONDS)


def _work_and_exit(work, pipe):
    start = subprocess.Popen.__init__
    # Its programs hold the pipe too, so that one that outlives it is waited for.
    subprocess.Popen.__init__ = lambda *args, **options: start(*args, pass_fds=[pipe], **options)
    gc.disable()  # a collection would copy every page of the parent's memory
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    show_life()
    code = 1
    try:
        os.write(pipe, b".")
        data, code = pickle.dumps(work()), 0
    except BaseException:
        data = traceback.format_exc().encode()
    finally:
        with _real_open(pipe, "wb") as file:
            file.write(data)
        os._exit(code)


def obey_permissions():
    """Root may write anywhere until it gives up its capabilities."""
    if os.geteuid() == 0:
        libc = ctypes.CDLL(None)
        libc.prctl(_PR_CAPBSET_DROP, _CAP_DAC_OVERRIDE, 0, 0, 0)
        header, none = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
        assert libc.capset(header, none) == 0


class SmallDisk:
    """A tmpfs over a folder. Where mounting is not allowed, a limit on the size of files."""

    PAGE = resource.getpagesize()

    def __init__(self, folder):
        self._folder = folder
        self._ballast = folder / "ballast"

    def __enter__(self):
        self.is_real = False
        with contextlib.suppress(FileNotFoundError):
            mount = ["mount", "-t", "tmpfs", "-o", f"size={1024 * self.PAGE}", "tmpfs"]
            done = subprocess.run([*mount, self._folder], capture_output=True)
            self.is_real = done.returncode == 0
        return self

    def __exit__(self, *_):
        if self.is_real:
            subprocess.run(["umount", "--lazy", self._folder], check=True)

    def fill(self, free_pages):
        """In the child."""
        if self.is_real:
            with self._ballast.open("wb") as file:
                size = (os.statvfs(self._folder).f_bavail - free_pages) * self.PAGE
                os.posix_fallocate(file.fileno(), 0, size)
        else:
            resource.setrlimit(resource.RLIMIT_FSIZE, (free_pages * 256,) * 2)

    def make_room(self):
        self._ballast.unlink(missing_ok=True)
