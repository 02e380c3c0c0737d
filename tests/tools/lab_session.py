"""Runs `sublet lab` for a test, in a temporary folder."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SKIPPED = 77


def skip(reason):
    print(reason)
    sys.exit(SKIPPED)


def experiment(body, before=""):
    return f"#include <sublet/lab.hpp>\nusing namespace sublet;\n{before}\nvoid experiment(Lab& lab) {{\n{body}\n}}\n"


def wait_for(what, condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


@contextlib.contextmanager
def temporary_folder():
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


class Lab:
    """A lab that watches `file`. It runs in the folder above, so that relative paths are put to the test."""

    def __init__(self, sublet, file):
        self.sublet, self.file, self.process = os.path.abspath(sublet), file, None
        self.log = file.parent.parent / "log"

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if self.process:
            self.process.terminate()
            self.process.wait()
            if failure:
                print(self.log.read_text(errors="replace"))

    def save(self, source):
        """Returns what the lab prints for this version."""
        self.log.write_text("")
        draft = self.file.with_name("draft")
        draft.write_text(source)
        draft.rename(self.file)
        if not self.process:
            with self.log.open("a") as log:
                command = [self.sublet, "lab", self.file.relative_to(self.log.parent)]
                self.process = subprocess.Popen(command, cwd=self.log.parent, stdout=log, stderr=log)
        return wait_for("the lab's result", self._result)

    def _result(self):
        assert self.process.poll() is None, "the lab has ended"
        text = self.log.read_text(errors="replace")
        return re.search(r"^(Done in|It failed|It does not compile|The lab restarts)", text, re.M) and text
