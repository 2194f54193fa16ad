"""visitors.py PORT NAME=COMMAND...: the latency of a site on loopback at half its capacity, while each command runs.

Requests arrive at a steady rate, and each is timed from when it was due. A command is divided into its first two
seconds, its last second with the one after, and the rest."""
import asyncio
import sys
import time

PORT = int(sys.argv[1])
QUIET_S = 3
served = []


async def visit(due):
    reader, writer = await asyncio.open_connection("127.0.0.1", PORT)
    writer.write(b"GET /list?years=10000 HTTP/1.0\r\nHost: shop\r\n\r\n")
    assert b" 200 " in (await reader.read())[:20]
    writer.close()
    served.append((due, time.monotonic() - due))


async def capacity():
    async def customer():
        while time.monotonic() < start + 1:
            await visit(time.monotonic())

    start = time.monotonic()
    await asyncio.gather(*(customer() for _ in range(8)))
    return len(served) / (time.monotonic() - start)


async def load(rate):
    due, visits = time.monotonic(), []
    while True:
        due += 1 / rate
        await asyncio.sleep(due - time.monotonic())
        visits.append(asyncio.create_task(visit(due)))


def show(name, start, end):
    times = sorted(1000 * taken for due, taken in served if start <= due < end)
    if times:
        print(f"{name:24} {len(times):5} requests, median {times[len(times) // 2]:5.1f} ms, p99 {times[len(times) * 99 // 100]:6.1f} ms")


async def main():
    rate = await capacity() / 2
    print(f"{rate:.0f} requests a second")
    loading = asyncio.create_task(load(rate))
    start = time.monotonic()
    await asyncio.sleep(QUIET_S)
    show("undisturbed", start, time.monotonic())
    for name, command in (argument.split("=", 1) for argument in sys.argv[2:]):
        start = time.monotonic()
        process = await asyncio.create_subprocess_shell(command, stdout=asyncio.subprocess.DEVNULL, start_new_session=True)
        assert await process.wait() == 0
        end = time.monotonic()
        await asyncio.sleep(1.2)
        show(f"{name}: attach", start, start + 2)
        show(f"{name}: between", start + 2, end - 1)
        show(f"{name}: detach", end - 1, end + 1)
    loading.cancel()


asyncio.run(main())
