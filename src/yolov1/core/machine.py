"""What this process may use of the machine, and what its libraries may not."""

import math
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from pathlib import Path

_BURST = 12  # results awaited at once: waking for each one takes a tenth from the workers
_CGROUP_QUOTA = Path("/sys/fs/cgroup/cpu.max")


@cache
def usable_cores() -> int:
    """The cores left to this process by its affinity mask and its container's quota."""
    cores = os.process_cpu_count() or 1
    if _CGROUP_QUOTA.exists():
        quota, period = _CGROUP_QUOTA.read_text().split()
        if quota != "max":
            return min(cores, math.ceil(int(quota) / int(period)))
    return cores


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Generator[Result]:
    """`map`, in order, on all cores, and never more than a few items ahead of the consumer."""
    workers = usable_cores()
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > 2 * workers + _BURST:
                    wait([pending[_BURST]])
                while pending and (pending[0].done() or len(pending) > 2 * workers + _BURST):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def share_cores_politely() -> None:
    """Call before importing PyTorch, whose spinning threads make a busy machine crawl."""
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")


def switch_off_telemetry() -> None:
    """Call before importing OpenVINO, NNCF or ONNX Runtime, which otherwise report their use."""
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
