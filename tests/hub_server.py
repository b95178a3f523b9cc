"""A loopback stand-in for the Hub's API, written from `huggingface_hub`'s source. The benchmarks use it too."""

import base64
import hashlib
import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "hf_test"
REPO = "you/shop-reviews"


@dataclass
class Hub:
    """One repository. As on the Hub, Parquet files go through Git LFS, and the others inside the commit."""

    url: str = ""
    private: bool | None = None  # None until it is created
    commits: dict = field(default_factory=lambda: {"0" * 40: {}})
    refs: dict = field(default_factory=lambda: {"main": "0" * 40})
    blobs: dict = field(default_factory=dict)
    requests: list = field(default_factory=list)

    def get_files(self, revision="main"):
        return self.commits[self.refs.get(revision, revision)]

    def delete_repository(self):
        self.private = None
        self.commits = Hub().commits
        self.refs = Hub().refs

    def respond(self, method, path, body, authorization):
        """Returns the status, the content and the headers."""
        self.requests.append((method, path))
        if method == "PUT":  # a signed URL, which takes no token
            self.blobs[hashlib.sha256(body).hexdigest()] = body
            return 200, {}, {}
        if authorization != f"Bearer {TOKEN}":
            return 401, {"error": "Invalid credentials in Authorization header"}, {}
        if path == "/api/validate-yaml":
            return 200, {"errors": [], "warnings": []}, {}
        if path == "/api/repos/create":
            status = 200 if self.private is None else 409
            if self.private is None:
                self.private = json.loads(body)["visibility"] == "private"
            return status, {"url": f"{self.url}/datasets/{REPO}"}, {}
        if self.private is None or REPO not in path:
            return 404, {"error": "Repository not found"}, {"X-Error-Code": "RepoNotFound"}
        action, _, argument = path.partition(REPO)[2].lstrip("/").partition("/")
        if action == "resolve":
            revision, _, name = argument.partition("/")
            content = self.get_files(revision)[name]
            return 200, content, {"ETag": hashlib.sha1(content).hexdigest(), "X-Repo-Commit": revision}
        return 200, self._call_api(method, action, argument, body), {}

    def _call_api(self, method, action, argument, body):
        match method, action:
            case "GET", "" | "revision":
                commit = self.refs[argument or "main"]
                siblings = [{"rfilename": name} for name in self.commits[commit]]
                return {"id": REPO, "private": self.private, "sha": commit, "siblings": siblings}
            case "GET", "tree":
                files = self.get_files(argument).items()
                return [{"type": "file", "path": name, "size": len(data), "oid": "1" * 40} for name, data in files]
            case "GET", "refs":
                refs = [{"name": name, "ref": name, "targetCommit": commit} for name, commit in self.refs.items()]
                return {"branches": refs[:1], "converts": [], "tags": refs[1:]}
            case "POST", "preupload":
                paths = [file["path"] for file in json.loads(body)["files"]]
                modes = {path: "lfs" if path.endswith(".parquet") else "regular" for path in paths}
                return {"files": [{"path": path, "uploadMode": modes[path], "shouldIgnore": False} for path in paths]}
            case "POST", ".git":
                actions = {"upload": {"href": f"{self.url}/blobs"}}
                return {"objects": [blob | {"actions": actions} for blob in json.loads(body)["objects"]]}
            case "POST", "commit":
                return self._commit([json.loads(line) for line in body.splitlines()])
            case "POST", "tag":
                assert json.loads(body)["tag"] not in self.refs
                self.refs[json.loads(body)["tag"]] = argument
            case "DELETE", "tag":
                del self.refs[argument]
        return {}

    def _commit(self, operations):
        files = dict(self.get_files())
        for operation in operations:
            value = operation["value"]
            if operation["key"] == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif operation["key"] == "lfsFile":
                files[value["path"]] = self.blobs[value["oid"]]
            elif operation["key"] == "deletedFile":
                del files[value["path"]]
        commit = self.refs["main"] = f"{len(self.commits):040x}"
        self.commits[commit] = files
        return {"commitOid": commit, "commitUrl": f"{self.url}/datasets/{REPO}/commit/{commit}"}


@contextmanager
def serve_hub():
    hub = Hub()

    class Handler(BaseHTTPRequestHandler):
        def handle_request(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path = unquote(urlsplit(self.path).path)
            status, content, headers = hub.respond(self.command, path, body, self.headers.get("Authorization"))
            data = content if isinstance(content, bytes) else json.dumps(content).encode()
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else data)

        do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = handle_request

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        hub.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield hub
        server.shutdown()
