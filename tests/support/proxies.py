"""A real nginx and a real jupyter-server-proxy, on loopback."""

import contextlib
import re
import socket
import subprocess
import sys
from pathlib import Path

from tests.support.processes import environment, eventually, free_port

NAME = "lab.test"  # the tests' Chromium resolves it to loopback
MANUAL = Path(__file__).parents[2] / "docs/hosting.md"
NGINX = """daemon off; master_process off; pid {folder}/pid; error_log stderr; events {{}}
http {{
  access_log off;
  {temporary}
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate {folder}/certificate; ssl_certificate_key {folder}/key;
    {location}
  }}
}}"""


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def _running(command, port, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            eventually(lambda: _listens(port), 60)
            yield
        finally:
            process.terminate()


@contextlib.contextmanager
def nginx(folder, upstream, strips):
    """With the manual's own lines."""
    location = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(), re.S)[1]
    location, port = location.replace(":8501", f":{upstream}" + "/" * strips), free_port()
    certify = f"req -x509 -newkey rsa:2048 -nodes -subj /CN={NAME} -keyout key -out certificate"
    subprocess.run(["openssl", *certify.split()], cwd=folder, check=True, capture_output=True)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = " ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        NGINX.format(folder=folder, port=port, location=location, temporary=temporary)
    )
    with _running(["nginx", "-e", "stderr", "-c", folder / "nginx.conf"], port):
        yield f"https://{NAME}:{port}/flavormix"


@contextlib.contextmanager
def jupyter(folder, token):
    port = free_port()
    options = (
        f"--ip 127.0.0.1 --port {port} --no-browser --allow-root --log-level ERROR "
        f"--IdentityProvider.token {token} --ServerApp.local_hostnames {NAME} "
        "--ServerApp.base_url /user/one/"
    )
    own = environment(HOME=folder, JUPYTER_RUNTIME_DIR=folder)
    command = [sys.executable, "-m", "jupyter_server", *options.split()]
    with _running(command, port, cwd=folder, env=own):
        yield f"http://{NAME}:{port}/user/one"
