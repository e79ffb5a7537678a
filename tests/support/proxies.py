"""A SOCKS 5 and HTTP proxy on loopback. Whatever name it is asked for, it connects to one port of this machine."""

import select
import socket
import socketserver
import threading


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, port, refusal=b""):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port, self.refusal, self.asked = port, refusal, []
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        client, first = self.request, self.request.recv(65536)
        if self.server.refusal:
            client.sendall(self.server.refusal)
            return
        with socket.create_connection(("127.0.0.1", self.server.port)) as server:
            if first.startswith(b"\5"):
                client.sendall(b"\5\0")
                self.server.asked.append(client.recv(300)[5:-2].decode())
                client.sendall(b"\5\0\0\1" + bytes(6))
            else:
                self.server.asked.append(first.split()[1].decode())
                if first.startswith(b"CONNECT"):
                    client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                else:
                    server.sendall(first)
            while data := (source := select.select([client, server], [], [])[0][0]).recv(65536):
                (server if source is client else client).sendall(data)
