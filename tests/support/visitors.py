"""Visitors that speak Streamlit's own protocol over a real websocket, without a browser."""

import contextlib
import time
from dataclasses import dataclass, field
from urllib.parse import urlencode

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ClientState_pb2 import ClientState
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
    widgets: dict = field(default_factory=dict)  # by label

    @property
    def text(self):
        return "\n".join(self.texts).replace("\N{NO-BREAK SPACE}", " ").replace("\\", "")

    def take(self, element):
        kind = element.WhichOneof("type")
        self.charts += kind == "plotly_chart"
        if kind in ("markdown", "alert"):
            self.texts.append(getattr(element, kind).body)
        if kind in ("button", "radio", "text_input", "number_input"):
            self.widgets[getattr(element, kind).label] = getattr(element, kind)
        if kind == "progress":
            self.progress.append(element.progress.text)
        if kind == "exception" or (kind == "alert" and element.alert.format == element.alert.ERROR):
            self.errors.append(str(element))


class Visitor:
    def __init__(self, socket):
        self.socket, self.widgets = socket, {}

    def ask(self, page="", run=None, **query):
        self.address = {
            "page_name": page,
            "query_string": urlencode(to_query(run) if run else query),
        }
        self._send(ClientState(**self.address))

    def _send(self, state):
        state.context_info.url = f"http://127.0.0.1/{state.page_name}"
        self.asked = time.perf_counter()
        self.socket.send(BackMsg(rerun_script=state).SerializeToString())

    def press(self, start_of_label, values=None):
        """A radio's value is the index of its option."""
        state = ClientState(**self.address)
        (button,) = (w for label, w in self.widgets.items() if label.startswith(start_of_label))
        state.widget_states.widgets.add(id=button.id, trigger_value=True)
        for label, value in (values or {}).items():
            widget = self.widgets[label]
            value = widget.options[value] if hasattr(widget, "options") else value
            kind = "string_value" if isinstance(value, str) else "double_value"
            state.widget_states.widgets.add(id=widget.id, **{kind: value})
        self._send(state)
        return self.read()

    def poll(self):
        self._send(ClientState(**self.address, fragment_id=self.fragment, is_auto_rerun=True))
        return self.read()

    def read(self, seconds=180):
        seen = Seen()
        while True:
            packed = self.socket.recv(self.asked + seconds - time.perf_counter())
            message = ForwardMsg.FromString(packed)
            seen.size += len(packed)
            if message.delta.HasField("new_element"):
                seen.take(message.delta.new_element)
            if message.HasField("navigation"):
                self.address["page_script_hash"] = message.navigation.page_script_hash
            if message.HasField("auto_rerun"):
                self.fragment = message.auto_rerun.fragment_id
                self.poll_seconds = message.auto_rerun.interval
            if message.HasField("script_finished"):
                if message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                    seen.seconds = time.perf_counter() - self.asked
                    self.widgets = seen.widgets or self.widgets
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
