"""A loopback HTTP server for tests of what connects to it."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class RecordingServer(ThreadingHTTPServer):
    """Answers with `respond(path) -> (status, headers, body)`, and records its traffic."""

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.respond = respond
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.connection_count = 0
        self.request_paths = []

    def process_request(self, request, client_address):
        self.connection_count += 1
        super().process_request(request, client_address)


class _RequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.request_paths.append(self.path)
        status, headers, body = self.server.respond(self.path)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@contextmanager
def run_http_server(respond):
    with RecordingServer(respond) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
