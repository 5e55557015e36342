"""Stands in for github.com: serves git repositories over HTTPS on loopback, to clients whose password is $TOKEN.

Usage: git-server.py DIRECTORY PORT CERTIFICATE KEY. It ends when stdin does.
"""

import base64
import os
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class GitHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        credentials = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        if credentials.partition(":")[2] != os.environ["TOKEN"]:
            self.reply(401, ['WWW-Authenticate: Basic realm="git"'], b"")
            return
        path, _, query = self.path.partition("?")
        variables = {
            "GIT_PROJECT_ROOT": os.path.abspath(sys.argv[1]),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "agent",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        answer = subprocess.check_output(["git", "http-backend"], input=body, env=os.environ | variables)
        head, _, content = answer.partition(b"\r\n\r\n")
        self.reply(200, head.decode().split("\r\n"), content)

    do_GET = do_POST

    def reply(self, status: int, headers: list[str], content: bytes) -> None:
        self.send_response(status)
        for header in [*headers, f"Content-Length: {len(content)}"]:
            self.send_header(*header.split(": ", 1))
        self.end_headers()
        self.wfile.write(content)


tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(sys.argv[3], sys.argv[4])
server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), GitHandler)
server.socket = tls.wrap_socket(server.socket, server_side=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
sys.stdin.read()
