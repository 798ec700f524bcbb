import math
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed

import psutil
import pytest

from lsqwork.api.process_pool import PoolBusyError, ProcessPool
from lsqwork.errors import InputError, InternalError, LimitError
from lsqwork.notation import parse_with_inference


def test_a_call_that_fails_crashes_or_times_out_does_not_affect_later_calls():
    with ProcessPool(timeout=60, worker_count=1) as pool:
        with pytest.raises(InputError) as caught:
            pool.call(parse_with_inference, "[1, 2] + [1, 2, 3]")
        assert caught.value.span
        with pytest.raises(InternalError, match="ValueError"):
            pool.call(math.sqrt, -1)
        with pytest.raises(LimitError):
            pool.call(os._exit, 1)
        worker_pid, pool.timeout = pool.call(os.getpid), 0.1
        with pytest.raises(LimitError, match="stopped"):
            pool.call(time.sleep, 600)
        assert not psutil.pid_exists(worker_pid)
        pool.timeout = 60
        assert list(pool.map(lambda n: pool.call(math.factorial, n), range(5))) == [1, 1, 2, 6, 24]


def test_a_script_needs_no_main_guard_and_its_workers_exit_with_it(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import os\nfrom lsqwork.api.process_pool import ProcessPool\n"
        "pool = ProcessPool(60, 1)\nprint(pool.call(abs, -7), flush=True)\nos._exit(0)\n"
    )
    # The worker inherits the pipe, so `run` returns only after the worker has exited too.
    assert subprocess.run([sys.executable, script], capture_output=True, timeout=60).stdout.split() == [b"7"]


def test_a_call_beyond_the_queue_is_rejected_and_a_blocked_worker_delays_no_other(tmp_path):
    def wait_for_file(path):
        while not path.exists():
            time.sleep(0.01)

    with ProcessPool(60, 2, max_queued=1) as pool, ThreadPoolExecutor(4) as threads:
        calls = [threads.submit(pool.call, wait_for_file, tmp_path / "done")]
        assert pool.call(abs, -7) == 7
        calls += [threads.submit(pool.call, wait_for_file, tmp_path / "done") for _ in range(3)]
        first_error = next(as_completed(calls)).exception()
        (tmp_path / "done").touch()
        assert isinstance(first_error, PoolBusyError)
        assert [call.exception() for call in calls].count(None) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="the memory limit needs RLIMIT_DATA")
def test_a_worker_past_its_memory_limit_is_replaced_and_warmed_up():
    def set_marker():
        os.environ["IS_WARM"] = "yes"

    with ProcessPool(60, 1, max_bytes=300_000_000, warm_up=set_marker) as pool:
        first_pid = pool.call(os.getpid)
        with pytest.raises(LimitError, match="memory"):
            pool.call(lambda: len(bytearray(400_000_000)))
        assert pool.call(os.getpid) != first_pid and pool.call(os.getenv, "IS_WARM") == "yes"
