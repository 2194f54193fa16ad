"""A server with its clients: one asks for /quick without a pause, and many for /slow, which takes 0.4 s.
It prints the server's process id."""
import os
import socket
import threading
import time

SLOW_CLIENTS = 40


def serve(connection):
    while request := connection.recv(999):
        if b"/slow" in request:
            time.sleep(0.4)
        connection.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
    os._exit(0)


def ask(address, path):
    connection = socket.create_connection(address)
    while True:
        connection.sendall(b"GET %s HTTP/1.1\r\n\r\n" % path)
        connection.recv(999)


listener = socket.create_server(("127.0.0.1", 0))
if not (server := os.fork()):
    while True:
        threading.Thread(target=serve, args=(listener.accept()[0],)).start()
for _ in range(SLOW_CLIENTS):
    threading.Thread(target=ask, args=(listener.getsockname(), b"/slow")).start()
    time.sleep(0.4 / SLOW_CLIENTS)
print(server, flush=True)
ask(listener.getsockname(), b"/quick")
