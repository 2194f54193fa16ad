#!/usr/bin/env python3
"""Times `causalctl report` on 100,000 trials and on ten times as many, and holds it to its bounds."""
import json
import os
import pathlib
import random
import subprocess
import sys
import tempfile
import time

BUILD_DIR = pathlib.Path(os.environ.get("BUILD_DIR", pathlib.Path(__file__).resolve().parents[2] / "build"))
TRIALS, LOCATIONS, BLOCK = 100_000, 500, 10
MAX_SECONDS, MAX_MB, MAX_GROWTH = 2, 200, 12


def records(trials):
    chance = random.Random(1)
    yield {"type": "header", "format": "causald-profile", "version": 1, "id": "bench"}
    yield {"type": "point", "id": 0, "name": "done", "kind": "throughput"}
    for index in range(LOCATIONS):
        yield {"type": "location", "id": index, "name": f"function_{index}", "kind": "function"}
    for index in range(trials):
        location = chance.randrange(LOCATIONS) if index % BLOCK else None
        speedup = 0 if location is None else chance.choice([10, 30, 50, 70, 90])
        delay = 2_500_000 * speedup // ((location or 0) + 1)
        yield {"type": "trial", "block": index // BLOCK, "location": location, "speedup": speedup,
               "start_ns": index * 300_000_000, "real_ns": 250_000_000, "delay_ns": delay, "samples": 500, "hits": 1,
               "points": [{"id": 0, "count": round(chance.gauss(1000, 30)), "virtual_ns": 250_000_000 - delay}]}
    yield {"type": "end", "state": "finished", "reason": "", "elapsed_ns": trials * 300_000_000}


def run(path, form):
    """Seconds and peak megabytes."""
    start = time.monotonic()
    process = subprocess.Popen([BUILD_DIR / "bin/causalctl", "report", path, "--format", form], stdout=subprocess.PIPE)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0 and b"Making function_0 50% faster" in output
    return time.monotonic() - start, usage.ru_maxrss * 1024 / 1e6


def measure(trials, forms):
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(json.dumps(record, separators=(",", ":")) + "\n" for record in records(trials))
        file.flush()
        figures = {form: min(run(file.name, form) for _ in range(2)) for form in forms}
    for form, (seconds, megabytes) in figures.items():
        print(f"{trials:>9,} trials  {form:<5} {seconds:6.2f} s {megabytes:6.0f} MB", flush=True)
    return figures


small = measure(TRIALS, ["text", "json", "html"])
large = measure(10 * TRIALS, ["text"])
growth = [big / little for big, little in zip(large["text"], small["text"])]
print(f"ten times the trials: {growth[0]:.1f} times the time, {growth[1]:.1f} times the memory")
if max(growth) > MAX_GROWTH or any(seconds > MAX_SECONDS or size > MAX_MB for seconds, size in small.values()):
    sys.exit(f"FAIL: the bounds are {MAX_SECONDS} s, {MAX_MB} MB and {MAX_GROWTH} times")
