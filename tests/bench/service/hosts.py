"""Hosts on one machine. Each is a network namespace whose packets a kernel thread receives, as from a network card,
so no wake-up leads from a process on one to a process on another."""
import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from typing import IO

Host = tuple[str, ...]  # runs the command that follows it


def run(*command: object, given: str | None = None) -> str:
    return subprocess.run(list(map(str, command)), check=True, text=True, input=given, stdout=subprocess.PIPE).stdout


def wait_until(*command: object) -> None:
    for _ in range(300):
        if subprocess.run(list(map(str, command)), capture_output=True, check=False).returncode == 0:
            return
        time.sleep(0.1)
    raise TimeoutError(f"{command} never succeeded")


@contextlib.contextmanager
def running(*command: object, out: IO[bytes] | None = None, ending: signal.Signals = signal.SIGTERM) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(list(map(str, command)), stdout=out or subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.send_signal(ending)


@contextlib.contextmanager
def chain(count: int) -> Iterator[list[Host]]:
    """Host i reaches host i + 1 at address(i + 1)."""
    names = [f"causald-bench-{os.getpid()}-{i}" for i in range(count)]
    on: list[Host] = [("ip", "netns", "exec", name) for name in names]
    with contextlib.ExitStack() as made:
        for name in names:
            run("ip", "netns", "add", name)
            made.callback(run, "ip", "netns", "delete", name)
            run("ip", "-n", name, "link", "set", "lo", "up")
        for i in range(1, count):
            run("ip", "link", "add", "next", "netns", names[i - 1], "type", "veth", "peer", "name", "last", "netns", names[i])
            for host, device, end in ((on[i - 1], "next", 1), (on[i], "last", 2)):
                run(*host, "sh", "-c", f"ip address add 10.77.{i}.{end}/24 dev {device} && ip link set {device} up && "
                    f"ethtool -K {device} gro on tso off gso off && echo 1 >/sys/class/net/{device}/threaded")
        yield on


def address(host: int) -> str:
    return f"10.77.{host}.2"


def translate(on: list[Host], host: int, port: int) -> tuple[str, int]:
    """Gives another address and port at which the host before `host` reaches its `port`. The two ends of such a connection
    agree on neither address and neither port."""
    public, source = f"10.77.{host}.4", f"10.77.{host}.3"
    run(*on[host - 1], "ip", "address", "add", f"{source}/24", "dev", "next")
    run(*on[host], "ip", "address", "add", f"{public}/24", "dev", "last")
    for where, hook, rule in ((on[host - 1], "postrouting", f"ip daddr {public} snat to {source} fully-random"),
                              (on[host], "prerouting", f"tcp dport {port + 1} dnat to {address(host)}:{port}")):
        run(*where, "nft", "-f", "-", given=f"table ip nat {{ chain {hook} {{ type nat hook {hook} priority 0; {rule}; }}; }}")
    return public, port + 1
