"""The HTTPS server of scripts/bench gateway: HTTP/1.1 on loopback, with a thread for each open connection.

Usage: https-server.py CERTIFICATE KEY. The first line of stdin is a JSON object, from each host name to the
Authorization header that its requests must have. The server prints its port, and ends when stdin does.

GET /N answers with N random bytes. PUT /N reads a body, and answers 200 if that had N bytes.
"""

import json
import os
import socket
import ssl
import sys
import threading
from io import BufferedReader

THREADS = 8
# Random, because a gateway could search zeros for a secret faster than real data.
BLOCK = memoryview(os.urandom(1 << 20))


def read_headers(reader: BufferedReader) -> dict[str, str]:
    headers = {}
    while line := reader.readline().strip():
        name, _, value = line.decode().partition(":")
        headers[name.lower()] = value.strip()
    return headers


def discard(reader: BufferedReader, connection: ssl.SSLSocket, size: int) -> int:
    """Returns how many bytes came."""
    # Once the reader's own buffer is empty, it is faster to go round it.
    count = len(reader.read1(size)) if size else 0
    buffer = bytearray(1 << 14)
    while count < size and (received := connection.read(min(size - count, len(buffer)), buffer)):
        count += received
    return count


def answer(connection: ssl.SSLSocket, status: str, size: int, last: bool) -> None:
    closing = "Connection: close\r\n" if last else ""
    head = f"HTTP/1.1 {status}\r\nContent-Length: {size}\r\n{closing}\r\n"
    connection.sendall(head.encode() + BLOCK[:size])
    for sent in range(len(BLOCK), size, len(BLOCK)):
        connection.sendall(BLOCK[: size - sent])


def converse(connection: ssl.SSLSocket, credentials: dict[str, str]) -> None:
    with connection.makefile("rb") as reader:
        while line := reader.readline():
            method, target, _ = line.decode().split()
            size = int(target[1:].partition("?")[0])
            headers = read_headers(reader)
            received = discard(reader, connection, int(headers.get("content-length", 0)))
            last = headers.get("connection") == "close"
            if headers.get("authorization") != credentials[headers["host"].partition(":")[0]]:
                answer(connection, "401 Unauthorized", 0, last)
            elif method == "PUT":
                answer(connection, "200 OK" if received == size else "400 Bad Request", 0, last)
            else:
                answer(connection, "200 OK", size, last)
            if last:
                return


def serve(listener: socket.socket, tls: ssl.SSLContext, credentials: dict[str, str]) -> None:
    while True:
        plain, _ = listener.accept()
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            with tls.wrap_socket(plain, server_side=True) as connection:
                converse(connection, credentials)
        except OSError:
            pass  # The client checks each transfer.


def main() -> None:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(sys.argv[1], sys.argv[2])
    tls.set_alpn_protocols(["http/1.1"])
    credentials = json.loads(sys.stdin.readline())
    listener = socket.create_server(("127.0.0.1", 0))
    for _ in range(THREADS):
        threading.Thread(target=serve, args=(listener, tls, credentials), daemon=True).start()
    print(listener.getsockname()[1], flush=True)
    sys.stdin.read()


main()
