"""Visitors that speak Streamlit's own protocol over a real websocket, without a browser."""

import contextlib
import time
from dataclasses import dataclass, field
from urllib.parse import urlencode

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

from flavormix_core.exchange.links import to_query


@dataclass
class Seen:
    texts: list = field(default_factory=list)
    errors: list = field(default_factory=list)
    progress: list = field(default_factory=list)
    charts: int = 0
    size: int = 0
    seconds: float = 0.0

    @property
    def text(self):
        return "\n".join(self.texts).replace("\N{NO-BREAK SPACE}", " ").replace("\\", "")

    def take(self, element):
        kind = element.WhichOneof("type")
        self.charts += kind == "plotly_chart"
        if kind in ("markdown", "alert"):
            self.texts.append(getattr(element, kind).body)
        if kind == "progress":
            self.progress.append(element.progress.text)
        if kind == "exception" or (kind == "alert" and element.alert.format == element.alert.ERROR):
            self.errors.append(str(element))


class Visitor:
    def __init__(self, socket):
        self.socket = socket

    def ask(self, page="", run=None, **query):
        message = BackMsg()
        message.rerun_script.page_name = page
        message.rerun_script.query_string = urlencode(to_query(run) if run else query)
        self.asked = time.perf_counter()
        self.socket.send(message.SerializeToString())

    def read(self, seconds=180):
        seen = Seen()
        while True:
            packed = self.socket.recv(self.asked + seconds - time.perf_counter())
            message = ForwardMsg.FromString(packed)
            seen.size += len(packed)
            if message.delta.HasField("new_element"):
                seen.take(message.delta.new_element)
            if message.HasField("script_finished"):
                if message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                    seen.seconds = time.perf_counter() - self.asked
                    return seen
                seen = Seen()

    def open(self, page="", run=None, **query):
        self.ask(page, run, **query)
        return self.read()


@contextlib.contextmanager
def visitor(server, **headers):
    url = f"ws://127.0.0.1:{server.port}/_stcore/stream"
    with connect(
        url,
        subprotocols=["streamlit"],
        additional_headers=headers,
        max_size=None,
        max_queue=None,
        proxy=None,
        ping_interval=None,
    ) as socket:
        yield Visitor(socket)
