"""Visits the tutorial's shop at random times, however slowly it answers: `python3 visitors.py REQUESTS_A_SECOND`."""
import asyncio
import random
import sys


async def visit() -> None:
    number = random.randrange(20000)
    line = f"POST /checkout?{number}" if random.random() < 0.25 else f"GET /items/{number}"
    reader, writer = await asyncio.open_connection("127.0.0.1", 8000)
    writer.write(f"{line} HTTP/1.1\r\nHost: shop\r\n\r\n".encode())
    await reader.read()
    writer.close()


async def main(rate: float) -> None:
    loop = asyncio.get_running_loop()
    due = loop.time()
    async with asyncio.TaskGroup() as visits:
        while True:
            due += random.expovariate(rate)
            await asyncio.sleep(due - loop.time())
            visits.create_task(visit())


asyncio.run(main(float(sys.argv[1])))
