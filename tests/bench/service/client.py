"""tests/truth/load.c on another host, and what it counted."""
import bisect
import contextlib
import dataclasses
import math
import os
import statistics
import struct
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from . import hosts

BUILD_DIR = Path(os.environ.get("BUILD_DIR", Path(__file__).resolve().parents[3] / "build")).resolve()
OUTCOME = struct.Struct("dfI")
ALL = "requests"

Change = Callable[[], contextlib.AbstractContextManager[object]]  # holds while it is entered


class Figures(NamedTuple):
    """As a report's `endpoints` name them."""
    per_second: float
    mean_ns: float
    p50_ns: float
    p99_ns: float


@dataclasses.dataclass
class Count:
    names: list[str]
    depth: int
    outcomes: bytes = b""
    seconds: float = 0

    def between(self, start: float, end: float) -> "Count":
        """Of one run, those answered between these times of day."""
        def answered(index: int) -> float:
            return float(sum(OUTCOME.unpack_from(self.outcomes, index * OUTCOME.size)[:2]))

        first, last = (bisect.bisect(range(len(self.outcomes) // OUTCOME.size), at, key=answered) for at in (start, end))
        return Count(self.names, self.depth, self.outcomes[first * OUTCOME.size:last * OUTCOME.size], end - start)

    def __add__(self, other: "Count") -> "Count":
        return Count(self.names, self.depth, self.outcomes + other.outcomes, self.seconds + other.seconds)

    def per_second(self) -> float:
        return len(self.outcomes) // OUTCOME.size * self.depth / self.seconds

    def figures(self) -> dict[str, Figures]:
        """For each kind of request, and for ALL."""
        times: dict[str, list[float]] = defaultdict(list)
        for _, took, kind in OUTCOME.iter_unpack(self.outcomes):
            times[self.names[kind]].append(took * 1e9)
            times[ALL].append(took * 1e9)
        return {name: Figures(len(took) * self.depth / self.seconds, statistics.fmean(took), statistics.median(took),
                              sorted(took)[math.ceil(0.99 * len(took)) - 1]) for name, took in times.items()}


@dataclasses.dataclass(frozen=True)
class Client:
    host: hosts.Host
    protocol: str
    port: int
    mix: Mapping[str, tuple[float, str]]  # by name, the share and the request
    connections: int = 128
    depth: int = 1
    takes_turns: bool = False

    def command(self, rate: float, seconds: float, seed: int) -> list[object]:
        """Without a rate, 32 connections ask as fast as they are answered."""
        return [*self.host, BUILD_DIR / "tests/workloads/load", "-r", rate, "-t", seconds, "-s", seed, "-d", self.depth,
                "-c", self.connections if rate else 32, *["-a"] * self.takes_turns,
                self.protocol, hosts.address(1), self.port, *(f"{share}:{request}" for share, request in self.mix.values())]

    def ask(self, rate: float, seconds: float, seed: int = 1) -> Count:
        outcomes = subprocess.run(list(map(str, self.command(rate, seconds, seed))), check=True, stdout=subprocess.PIPE).stdout
        return Count(list(self.mix), self.depth, outcomes, seconds)

    def capacity(self, seconds: float = 2) -> float:
        count = self.ask(0, seconds + 0.3)
        start = OUTCOME.unpack_from(count.outcomes)[0] + 0.3
        return count.between(start, start + seconds).per_second()

    @contextlib.contextmanager
    def asking(self, rate: float, seed: int = 1) -> Iterator[Count]:
        """The count is filled when it ends."""
        count = Count(list(self.mix), self.depth)
        with tempfile.TemporaryFile() as out:
            with hosts.running(*self.command(rate, 140, seed), out=out) as process:
                while not out.tell() and process.poll() is None:
                    time.sleep(0.05)
                yield count
            if process.returncode:
                raise subprocess.CalledProcessError(process.returncode, "load")
            out.seek(0)
            count.outcomes = out.read()

    def compare(self, settings: Mapping[str, tuple[float, Change]], rounds: int, seconds: float = 1) -> dict[str, dict[str, Figures]]:
        """The figures at each rate and change. They take turns, with the same arrivals, since a host's speed drifts."""
        counts = {name: Count(list(self.mix), self.depth) for name in settings}
        for seed in range(1, rounds + 1):
            for name, (rate, change) in settings.items():
                with change():
                    counts[name] += self.ask(rate, seconds, seed)
        return {name: count.figures() for name, count in counts.items()}
