import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

PARENT = """
import os, time
from numerics.processes import in_parallel
print(*set(in_parallel(os.getpid, [()] * 20, 2)), flush=True)
time.sleep(100)
"""


@pytest.mark.skipif(os.name != "posix", reason="it needs signals")
def test_workers_end_with_a_parent_that_is_terminated():
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-c", PARENT], cwd=Path(__file__).parents[2], **options) as parent:
        try:
            workers = parent.stdout.readline().split()
            parent.terminate()
            # The workers hold the pipe too, so it closes only when the last has gone.
            assert workers and parent.communicate(timeout=30)[0] == b""
        finally:
            with suppress(ProcessLookupError):
                os.killpg(parent.pid, signal.SIGKILL)
