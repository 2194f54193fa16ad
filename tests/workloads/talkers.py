"""A front end, its two back ends or its client, on loopback. All that must stay out of a profile has SECRET in it."""
import asyncio
import socket
import struct
import sys
import time

SECRET = b"s3cr3t7f9a41c2d8e6b05"
REPLY = b"HTTP/1.1 200 OK\r\nSet-Cookie: %s\r\nContent-Length: %d\r\n\r\n" % (SECRET, len(SECRET))


async def look_up_session(cache):
    cache[1].write(b"*2\r\n$3\r\nGET\r\n$%d\r\n%s\r\n" % (len(SECRET), SECRET))
    await cache[0].read(100)


async def find_orders(database):
    query = b"SELECT total FROM orders WHERE customer = '%s'\0" % SECRET
    database[1].write(b"Q" + struct.pack(">I", len(query) + 4) + query)
    await database[0].read(100)


async def listen(handler, port_file):
    server = await asyncio.start_server(handler, "127.0.0.1", 0)
    with open(port_file, "w") as file:
        print(server.sockets[0].getsockname()[1], file=file)
    await server.serve_forever()


async def back(port_file):
    async def answer(reader, writer):
        while await reader.read(1000):
            writer.write(b"+%s\r\n" % SECRET)

    await listen(answer, port_file)


async def front(port_file, back_port):
    cache, database = [await asyncio.open_connection("127.0.0.1", int(back_port)) for _ in range(2)]

    async def answer(reader, writer):
        while request := await reader.read(1000):
            await (find_orders(database) if request.startswith(b"POST") else look_up_session(cache))
            writer.write(REPLY + SECRET)
        writer.close()

    await listen(answer, port_file)


def client(port):
    while True:
        with socket.create_connection(("127.0.0.1", int(port))) as server:
            for head, body in ((b"GET /items/48151623?token=%s", b""), (b"GET /reset/%s", b""), (b"POST /checkout?%s", SECRET)):
                server.sendmsg([head % SECRET, b" HTTP/1.1\r\nAuthorization: %s\r\nContent-Length: %d\r\n\r\n" % (SECRET, len(body)), body])
                server.recv(1000)
                time.sleep(0.002)


if sys.argv[1] == "client":
    client(sys.argv[2])
asyncio.run({"front": front, "back": back}[sys.argv[1]](*sys.argv[2:]))
