"""An index on loopback with one package, `greeting`, for pip and for npm."""

import io
import json
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

WHEEL = "greeting-1.0-py3-none-any.whl"


def _wheel():
    packed, about = io.BytesIO(), "greeting-1.0.dist-info"
    with zipfile.ZipFile(packed, "w") as wheel:
        wheel.writestr("greeting.py", "WORD = 'Ahoy'\n")
        wheel.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{about}/RECORD", "")
    return packed.getvalue()


def _tarball():
    packed = io.BytesIO()
    files = {
        "package.json": b'{"name": "greeting", "version": "1.0.0"}',
        "index.js": b"module.exports = 'Ahoy from npm'",
    }
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


@contextmanager
def package_index():
    """Gives the variables that point pip and npm at it."""
    pages = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = pages.get(self.path, b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        version = {"name": "greeting", "version": "1.0.0", "dist": {"tarball": f"{url}/g.tgz"}}
        listing = {"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
        pages["/simple/greeting/"] = f'<a href="/{WHEEL}">{WHEEL}</a>'.encode()
        pages["/greeting"] = json.dumps({"name": "greeting", **listing}).encode()
        pages |= {f"/{WHEEL}": _wheel(), "/g.tgz": _tarball()}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield {
                "PIP_INDEX_URL": f"{url}/simple",
                "PIP_CONFIG_FILE": "/dev/null",
                "PIP_DISABLE_PIP_VERSION_CHECK": "1",
                "npm_config_registry": url,
                "npm_config_audit": "false",
                "npm_config_update_notifier": "false",
            }
        finally:
            server.shutdown()
