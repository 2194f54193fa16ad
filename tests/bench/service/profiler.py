"""Records a service under load, and asks causalctl about it. With $KEEP, profiles and the real figures are saved in that folder."""
import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any, NamedTuple

from . import hosts
from .client import BUILD_DIR, Count
from .servers import Service

CAUSALCTL = str(BUILD_DIR / "bin/causalctl")
KEEP = os.environ.get("KEEP") and Path(os.environ["KEEP"]).resolve()


class Recording(NamedTuple):
    files: list[str]  # one for each host
    start: float
    counted: Count  # the client's, from the command's start until the profile was written

    def answer(self, verb: str, *options: str) -> Any:
        return json.loads(hosts.run(CAUSALCTL, verb, *self.files, *options, "--format", "json"))


def record(service: Service, name: str, rate: float, *options: str, seed: int = 1) -> Recording:
    """Each host is recorded by itself."""
    files = [f"{name}.{host}.profile" if len(service.targets) > 1 else f"{name}.profile" for host in range(len(service.targets))]
    with service.client.asking(rate, seed) as count:
        start = time.time()
        recorders = [subprocess.Popen([CAUSALCTL, "experiment", "start", *(f"--pid={pid}" for pid in pids), *options, "--wait", "-o", file],
                                      stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) for pids, file in zip(service.targets, files)]
        said = [recorder.communicate()[0] for recorder in recorders]
    if any(recorder.returncode for recorder in recorders):
        raise RuntimeError("".join(said))
    for file in files if KEEP else ():
        shutil.copy(file, str(KEEP))
    return Recording(files, start, count.between(start, max(map(os.path.getmtime, files))))


def keep(name: str, **truth: object) -> None:
    def plain(value: object) -> object:
        value = getattr(value, "_asdict", lambda: value)()
        return {key: plain(part) for key, part in value.items()} if isinstance(value, dict) else value

    if KEEP:
        Path(KEEP, f"{name}.truth").write_text(json.dumps(plain(truth), indent=1))
