"""A Hub on the loopback address, with just the calls that pushing and loading make."""

import base64
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlparse

import pytest


class Repo:
    def __init__(self, private):
        self.private, self.files, self.commits = private, {}, []

    @property
    def head(self):
        return f"{len(self.commits):040x}"


class Hub(BaseHTTPRequestHandler):
    def log_message(self, *unused):
        pass

    def answer(self, body, status=200, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (headers | {"Content_Length": len(data)}).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def do_POST(self):
        body, path, repos = (
            self.rfile.read(int(self.headers["Content-Length"])),
            urlparse(self.path).path,
            self.server.repos,
        )
        if path == "/api/validate-yaml":
            return self.answer({})
        if path == "/api/repos/create":
            asked = json.loads(body)
            name = f"{asked.get('organization') or 'me'}/{asked['name']}"
            repos.setdefault(name, Repo(asked.get("private") or asked.get("visibility") == "private"))
            return self.answer({"url": f"{self.server.url}/{name}"})
        name, action = re.match("/api/models/([^/]+/[^/]+)/([^/]+)", path).groups()
        if action == "preupload":
            files = json.loads(body)["files"]
            return self.answer({"files": [f | {"uploadMode": "regular", "shouldIgnore": False} for f in files]})
        repo, lines = repos[name], map(json.loads, body.splitlines())
        repo.files |= {x["value"]["path"]: base64.b64decode(x["value"]["content"]) for x in lines if x["key"] == "file"}
        repo.commits.append(dict(repo.files))
        return self.answer({"commitUrl": f"{self.server.url}/{name}/commit/{repo.head}", "commitOid": repo.head})

    def do_GET(self):
        path = unquote(urlparse(self.path).path).removeprefix("/api/models")
        name, action, file = re.match("/([^/]*/?[^/]*)/?([^/]*)/?[^/]*/?(.*)", path).groups()
        if (repo := self.server.repos.get(name)) is None:
            return self.answer({}, 404, X_Error_Code="RepoNotFound")
        if file and file not in repo.files:
            return self.answer({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=repo.head)
        tags = {file: hashlib.sha1(data).hexdigest() for file, data in repo.files.items()}
        if action == "resolve":
            return self.answer(repo.files[file], ETag=f'"{tags[file]}"', X_Repo_Commit=repo.head)
        if action == "tree":
            return self.answer([{"type": "file", "path": f, "size": len(repo.files[f]), "oid": tags[f]} for f in tags])
        siblings = [{"rfilename": file} for file in tags]
        return self.answer({"id": name, "sha": repo.head, "private": bool(repo.private), "siblings": siblings})

    do_HEAD = do_GET


@pytest.fixture(scope="module")
def hub():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.repos, server.url = {}, f"http://127.0.0.1:{server.server_port}"
    server.environment = {"HF_ENDPOINT": server.url, "HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_XET": "1"}
    server.environment |= {"HF_TOKEN": "dummy", "HF_HUB_DISABLE_TELEMETRY": "1", "NO_PROXY": "127.0.0.1"}
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
