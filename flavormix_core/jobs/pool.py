"""How many workers there may be, and those that have nothing to do."""

import time
from dataclasses import dataclass, field

from flavormix_core.jobs.worker import Worker

# What the server needs with a class connected, and a worker with its sampler in a usual fit.
SERVER_MB, WORKER_MB = 800, 250


def most_workers(cores: int, megabytes: int) -> int:
    """Two lanes and a spare, as far as the memory goes, and always one for each lane."""
    return max(min(2 * cores + 1, (megabytes - SERVER_MB) // WORKER_MB), 2)


@dataclass
class IdleWorkers:
    seconds: float  # after which one is let go
    _since: dict[Worker, float] = field(default_factory=dict)  # the last to have worked comes last

    def __len__(self) -> int:
        return len(self._since)

    def start_one(self) -> None:
        self._since = {Worker(): time.monotonic()} | self._since

    def put(self, worker: Worker) -> None:
        self._since[worker] = time.monotonic()

    def take(self) -> Worker:
        while self._since:
            worker, _ = self._since.popitem()
            if worker.process.poll() is None:
                return worker
            worker.close()
        return Worker()

    def retire(self) -> None:
        """One stays, so that the next visitor does not wait for a start."""
        for worker, since in list(self._since.items())[:-1]:
            if time.monotonic() - since > self.seconds:
                del self._since[worker]
                worker.close()

    def close(self) -> None:
        while self._since:
            self._since.popitem()[0].close()
