"""A running site whose live cameras show what a test hands them, and a camera that is polled."""

import base64
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

from hullsight.media.images import to_jpeg
from hullsight.watch import live_camera
from hullsight.watch.service import open_detector, running_service
from hullsight.watch.site.load import load_site
from tests.support.graphs import picture
from tests.support.rig import LINE, PASSWORD, USER, until
from tests.support.streams import HandFedStream

BOAT = [picture(red=(8 + x, 40, 48 + x, 60)) for x in range(0, 200, 10)]
"""It is 40 pixels long, goes right, and is on the middle of the picture in frame 10."""


def fed_camera(name, more="", shapes=LINE):
    keys = f'source = "rtsp://127.0.0.1/{name}"\ntimeout_s = 99\ndetections_per_second = 60\n'
    return f'\n[[cameras]]\nname = "{name}"\n{keys}{more}\n{shapes}'


class FedSite:
    def __init__(self):
        self.streams, self.seen = defaultdict(list), Event()

    def connect(self, url, name, *_, **__):
        self.streams[name].append(stream := HandFedStream(step_s=0.25))
        return stream

    def show(self, name, pictures):
        for each in pictures:
            self.seen.clear()
            until(lambda: self.streams[name])[-1].show(each)
            assert self.seen.wait(60)


@contextmanager
def fed_site(path, monkeypatch):
    site, fed = load_site(path), FedSite()
    monkeypatch.setattr(live_camera, "LiveStream", fed.connect)
    with running_service(site, path, open_detector(site), lambda *_: fed.seen.set()) as fed.service:
        yield fed


@contextmanager
def polled_camera():
    """Serves one JPEG to the right user. Gives its address and all the requests that came."""
    login, requests = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode(), []
    jpeg = to_jpeg(picture(640, 360, red=(200, 200, 330, 240)) // 2 + 60)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, given := self.headers.get("Authorization")))
            body = jpeg if given == f"Basic {login}" else b""
            self.send_response(200 if body else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Type", "image/jpeg")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/still.jpg", requests
        finally:
            server.shutdown()
