"""Object storage on loopback, and an environment in which no client can find a real cloud or a real credential."""

import base64
import http.client
import os
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from tests.servers import free_port, serving

AZURE_KEY = base64.b64encode(b"dummy-azure-key").decode()


class _Relay(BaseHTTPRequestHandler):
    """Passes each request on to the S3 server and notes who signed it. Some methods may be refused."""

    def answer(self):
        relay, body = self.server.relay, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token = self.headers.get("X-Amz-Security-Token") or None
        signed = re.search(r"Credential=([^/]*)/\d+/([^/]*)", self.headers.get("Authorization", ""))
        relay.signers.add((*signed.groups(), token) if signed else None)
        if self.command in relay.refused:  # S3 quotes the request too, with its token.
            status, content = 403, f"<Error><Code>AccessDenied</Code><Token-0>{token}</Token-0></Error>".encode()
            headers = [("Content-Length", len(content))]
        else:
            server = http.client.HTTPConnection(relay.server)
            server.request(self.command, self.path, body, dict(self.headers))
            with server.getresponse() as reply:
                status, headers, content = reply.status, reply.getheaders(), reply.read()
            server.close()
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer


class _NoMetadata(BaseHTTPRequestHandler):
    """Stands where a cloud's metadata service would, and has nothing to give."""

    def answer(self):
        self.send_response_only(404)
        self.end_headers()

    do_GET = do_PUT = answer


def _serve(handler, relay=None):
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    server.relay = relay
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    return server


@pytest.fixture(scope="session", autouse=True)
def no_cloud():
    """Hides the developer's own settings, and points every library's look for metadata at loopback."""
    with _serve(_NoMetadata) as server, pytest.MonkeyPatch.context() as patch:
        host = f"127.0.0.1:{server.server_port}"
        for name in [name for name in os.environ if name.startswith(("AWS_", "AZURE_"))]:
            patch.delenv(name)
        for name in ("AWS_METADATA_ENDPOINT", "AWS_EC2_METADATA_SERVICE_ENDPOINT", "AZURE_MSI_ENDPOINT"):
            patch.setenv(name, f"http://{host}")
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
            patch.setenv(name, os.devnull)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield
        server.shutdown()


@pytest.fixture
def aws(s3, no_cloud, monkeypatch):
    """An environment that leads to the S3 server, through a relay. `client` goes to the server itself."""
    keys = {name: s3[name] for name in ("aws_access_key_id", "aws_secret_access_key")}
    client = pytest.importorskip("boto3").client("s3", "us-east-1", endpoint_url=s3["aws_endpoint_url"], **keys)
    relay = SimpleNamespace(server=s3["aws_endpoint_url"].removeprefix("http://"), signers=set(), refused=())
    with _serve(_Relay, relay) as server:
        relay.client, relay.url = client, f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("AWS_ENDPOINT_URL", relay.url)
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy-of-environment")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy-s3cret-of-environment")
        monkeypatch.setenv("AWS_SESSION_TOKEN", "dummy-t0ken-of-environment")
        yield relay
        server.shutdown()


@pytest.fixture(scope="session")
def azure(no_cloud, tmp_path_factory):
    """The `storage` options of Azurite with the empty container `lake`, and a client for that container."""
    blob = pytest.importorskip("azure.storage.blob")
    program, port = shutil.which("azurite-blob") or pytest.skip("azurite-blob is not installed"), free_port()
    command = [program, "--blobHost", "127.0.0.1", "--blobPort", port, "--disableTelemetry", "--skipApiVersionCheck"]
    environment = os.environ | {"AZURITE_ACCOUNTS": f"dummy:{AZURE_KEY}"}
    storage = {"account_name": "dummy", "account_key": AZURE_KEY, "endpoint": f"http://127.0.0.1:{port}/dummy"}
    with serving(command, tmp_path_factory.mktemp("azure"), "successfully listens", env=environment):
        service = blob.BlobServiceClient(storage["endpoint"], {"account_name": "dummy", "account_key": AZURE_KEY})
        yield SimpleNamespace(storage=storage, client=service.create_container("lake"))
