"""Joining the calls of several threads into batches."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor


class Batcher[Item, Result]:
    """The calls that arrive while one batch runs make up the next, so none waits for company."""

    def __init__(self, run: Callable[[list[Item]], Sequence[Result]], largest: int) -> None:
        self._run, self._largest = run, largest
        self._waiting: deque[tuple[Item, Future[Result]]] = deque()
        self._thread = ThreadPoolExecutor(1)

    def __call__(self, item: Item) -> Result:
        future = Future[Result]()
        self._waiting.append((item, future))
        self._thread.submit(self._run_waiting)
        return future.result()

    def _run_waiting(self) -> None:
        calls = [self._waiting.popleft() for _ in range(min(len(self._waiting), self._largest))]
        if not calls:
            return
        try:
            results = self._run([item for item, _ in calls])
        except Exception as error:  # raised again in each caller
            for _, future in calls:
                future.set_exception(error)
        else:
            for (_, future), result in zip(calls, results, strict=True):
                future.set_result(result)
