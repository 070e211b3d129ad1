"""A disk that can be filled and a clock that can be set back, for the processes of one Service."""

import contextlib
import shutil
import struct
import subprocess
from pathlib import Path

import pytest


class UnavailableError(Exception):
    """This machine does not allow the fault."""


class SmallDisk:
    """A real file system, in memory."""

    def __init__(self, folder, megabytes):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        command = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m,mode=700", "tmpfs", folder]
        if subprocess.run(command, capture_output=True).returncode:
            raise UnavailableError("mounting a small disk needs root, on Linux")

    def fill(self):
        with contextlib.suppress(OSError), (self.folder / "ballast").open("ab", buffering=0) as ballast:
            while ballast.write(b"x" * 2**20):
                pass

    def free(self):
        (self.folder / "ballast").unlink()

    def close(self):
        subprocess.run(["umount", "--lazy", self.folder], check=True)


class ShiftedClock:
    """Only for the processes that the service starts from now on."""

    def __init__(self, service):
        library, self._file = service.folder / "shifted_clock.so", service.folder / "clock"
        if not (shutil.which("cc") and Path("/proc").exists()):
            raise UnavailableError("shifting a clock needs a C compiler, on Linux")
        subprocess.run(
            ["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("shifted_clock.c")], check=True
        )
        self._file.write_bytes(struct.pack("q", 0))
        service.variables |= {"LD_PRELOAD": str(library), "SHIFTED_CLOCK": str(self._file)}

    def set_back(self, seconds):
        with self._file.open("r+b", buffering=0) as file:
            (shift,) = struct.unpack("q", file.read())
            file.seek(0)
            file.write(struct.pack("q", shift - seconds))


def tear(folder):
    """As a power cut leaves an append-only file: half a command, then a block that was never written."""
    with max(Path(folder).glob("**/*.aof"), key=lambda path: path.stat().st_mtime).open("ab") as file:
        file.write(b"*3\r\n$3\r\nSET\r\n$4\r\nto" + bytes(4096))


def or_skip(make, *arguments):
    try:
        return make(*arguments)
    except UnavailableError as error:
        pytest.skip(str(error))
