"""A command skips the interpreter's teardown, but nothing that must happen before it."""

import subprocess
import sys

import pytest

SCRIPT = """
import atexit, sys, threading, time, weakref
import derlem.cli
from derlem.process import skip_interpreter_teardown

class Global:
    def __del__(self, write=sys.stdout.write):
        write("teardown ")

assert atexit._ncallbacks() == 0, "importing the command line registered an exit handler, which would be skipped"
with skip_interpreter_teardown():
    sys.instance = Global()
    weakref.finalize(sys.instance, print, "finalizer", end=" ")
    threading.Thread(target=lambda: (time.sleep(0.05), print("thread", end=" "))).start()
    {statement}
"""


@pytest.mark.parametrize(
    ("statement", "expected_status", "expected_output"),
    [
        ("sys.exit(3)", 3, "thread finalizer "),
        ("sys.exit()", 0, "thread finalizer "),
        ("raise KeyError", 1, "thread finalizer teardown "),
    ],
)
def test_threads_finalizers_buffered_output_and_the_status_survive(statement, expected_status, expected_output):
    result = subprocess.run([sys.executable, "-c", SCRIPT.format(statement=statement)], capture_output=True, text=True)

    assert (result.returncode, result.stdout) == (expected_status, expected_output), result.stderr
