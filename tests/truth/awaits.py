"""A service on asyncio whose handlers await.      awaits.py STATE PORT UPSTREAM_PORT [aiohttp] [uvloop] [PATH]

The first byte of the file STATE says by how many percent the thing under test is shorter. With an UPSTREAM_PORT of 0
this is the upstream, which answers /slow after 20 ms and anything else after 5. With a PATH it serves nobody:
eight tasks make that page again and again, and write a dot for each."""
import asyncio
import concurrent.futures
import mmap
import os
import sys
import time

state = mmap.mmap(os.open(sys.argv[1], os.O_RDONLY), 1, prot=mmap.PROT_READ)
port, upstream = int(sys.argv[2]), int(sys.argv[3])
spare, lock, session = [], asyncio.Lock(), None
threads = concurrent.futures.ThreadPoolExecutor(16)


def left(amount):
    return amount * (100 - state[0]) / 100


async def get(path):
    if session:
        async with session.get(f"http://127.0.0.1:{upstream}{path}") as reply:
            return await reply.read()
    reader, writer = spare.pop() if spare else await asyncio.open_connection("127.0.0.1", upstream)
    writer.write(f"GET {path} HTTP/1.1\r\n\r\n".encode())
    await reader.read(1024)
    spare.append((reader, writer))


async def ask_price():
    await get("/slow")


async def ask_stock():
    await get("/fast")


async def back_off():
    await asyncio.sleep(left(0.02))


async def settle():
    await asyncio.sleep(0.005)


def look_up():
    time.sleep(left(0.02))


def render():
    return sum(i * i for i in range(5000))


def crunch():
    return sum(i * i for i in range(int(left(100000))))


async def page(path):
    if path == "/call":
        await ask_price()
    elif path == "/calls":
        await ask_stock()
        await ask_price()
    elif path == "/timer":
        await back_off()
    elif path == "/timers":
        await settle()
        await back_off()
    elif path == "/both":
        await back_off()
        await ask_stock()
    elif path == "/lock":
        async with lock:
            await back_off()
    elif path == "/thread":
        await asyncio.get_running_loop().run_in_executor(threads, look_up)
    elif path == "/crunch":
        await ask_stock()
        crunch()
    render()


async def handle(path):
    await (page(path) if upstream else asyncio.sleep(left(0.02) if path == "/slow" else 0.005))


async def serve(reader, writer):
    while request := await reader.read(1024):
        await handle(request.split()[1].decode())
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
    writer.close()


async def serve_by_aiohttp():
    global session
    import aiohttp.web

    async def answer(request):
        await handle(request.path)
        return aiohttp.web.Response(text="ok")

    session, app = aiohttp.ClientSession(), aiohttp.web.Application()
    app.router.add_get("/{path}", answer)
    runner = aiohttp.web.AppRunner(app)
    await runner.setup()
    await aiohttp.web.TCPSite(runner, "127.0.0.1", port).start()


async def work(path):
    while True:
        await page(path)
        os.write(1, b".")


async def main():
    if sys.argv[-1].startswith("/"):
        await asyncio.gather(*(work(sys.argv[-1]) for _ in range(8)))
    await (serve_by_aiohttp() if "aiohttp" in sys.argv else asyncio.start_server(serve, "127.0.0.1", port))
    await asyncio.Event().wait()


if "uvloop" in sys.argv:
    asyncio.set_event_loop_policy(__import__("uvloop").EventLoopPolicy())
asyncio.run(main())
