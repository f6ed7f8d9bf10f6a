"""Stand-ins for GitHub Enterprise and GitLab on loopback, with one repository each.

Their routes, fields, paging and refusals follow GitHub's OpenAPI and GraphQL descriptions and
GitLab's API reference. They give only the fields that Hookboard reads, and two items a page.
"""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode

HEAD = "c0ffee" + "0" * 34
PAGE = 2


class StandIn:
    """`content` has what a GET below the repository gives, by path. Lists are paged.

    `interruptions` maps "METHOD /path" to a (status, body, headers) that is given once instead.
    With `lose_answer`, the next pull request is made but the connection is dropped.
    """

    token = "stand-in-token-0123456789"

    def __init__(self, port):
        self.site = self.link_site = f"http://127.0.0.1:{port}"
        self.url = f"{self.site}/{self.path}.git"
        self.pulls, self.posted, self.requests, self.interruptions = [], [], [], {}
        self.content = {"": {"default_branch": "trunk"}}
        self.lose_answer = False

    def answer(self, method, target, authorization, body):
        whole_path, _, query = target.partition("?")
        path, query = whole_path.removeprefix(self.base), dict(parse_qsl(query))
        self.requests.append(f"{method} {path}")
        if authorization != f"Bearer {self.token}":
            return 401, {"message": self.unauthorized}, {}
        if interruption := self.interruptions.pop(f"{method} {path}", None):
            return interruption
        if method == "POST":
            return self.post(path, body)
        if number := re.fullmatch(rf"{self.pulls_path}/(\d+)", path):
            pull = self.pulls[int(number[1]) - 1]
            if method != "GET":
                assert (method, [*body]) == (self.edit_method, [self.body_key])
                pull |= body
            return 200, pull, {}
        found = self.listed(query) if path == self.pulls_path else self.content.get(path)
        if found is None:
            return 404, {"message": "Not Found"}, {}
        key = self.list_keys.get(path.rpartition("/")[2])
        if not isinstance(found, list):
            return 200, found, {}
        page, headers = int(query.get("page", 1)), {}
        if len(found) > page * PAGE:
            following = urlencode({**query, "page": page + 1})
            headers["Link"] = f'<{self.link_site}{whole_path}?{following}>; rel="next"'
        items = found[(page - 1) * PAGE : page * PAGE]
        return 200, {"total_count": len(found), key: items} if key else items, headers

    def create(self, body, pull):
        self.posted.append(body)
        self.pulls.append(pull)
        lost, self.lose_answer = self.lose_answer, False
        return None if lost else (201, pull, {})


class GitHub(StandIn):
    name, path, base, pulls_path = "github", "team/shop", "/api/v3/repos/team/shop", "/pulls"
    unauthorized, edit_method, body_key = "Bad credentials", "PATCH", "body"
    list_keys = {"check-runs": "check_runs", "status": "statuses", "runs": "workflow_runs"}

    def __init__(self, port):
        super().__init__(port)
        self.threads = []
        self.content |= {f"/commits/{HEAD}/{kind}": [] for kind in ("check-runs", "status")}

    def listed(self, query):
        return [
            pull
            for pull in self.pulls
            if pull["state"] == query["state"] and f"team:{pull['head']['ref']}" == query["head"]
        ]

    def post(self, path, body):
        if path == "/api/graphql":
            return 200, self.review_threads(body["variables"]), {}
        assert path == "/pulls"
        assert {"head", "base"} <= body.keys() <= {"head", "base", "title", "body", "draft"}
        if self.listed({"state": "open", "head": f"team:{body['head']}"}):
            error = {"resource": "PullRequest", "code": "custom", "message": "It already exists."}
            return 422, {"message": "Validation Failed", "errors": [error]}, {}
        pull = {"number": len(self.pulls) + 1, "state": "open", "merged_at": None}
        pull |= {"title": body["title"], "draft": body["draft"], "body": body["body"]}
        return self.create(body, {**pull, "head": {"ref": body["head"], "sha": HEAD}})

    def review_threads(self, variables):
        assert (variables["owner"], variables["name"]) == ("team", "shop")
        start = int(variables["after"] or 0)
        info = {"hasNextPage": len(self.threads) > start + PAGE, "endCursor": str(start + PAGE)}
        page = {"pageInfo": info, "nodes": self.threads[start : start + PAGE]}
        return {"data": {"repository": {"pullRequest": {"reviewThreads": page}}}}

    def end(self, *, merged):
        self.pulls[-1] |= {"state": "closed", "merged_at": "2026-01-01T00:00:00Z" * merged or None}

    def check(self, outcome):
        conclusion = {"pending": None, "passed": "success", "failed": "timed_out"}[outcome]
        runs = [{"conclusion": each} for each in ("skipped", "neutral", conclusion)]
        self.content[f"/commits/{HEAD}/check-runs"] = runs


class GitLab(StandIn):
    name, path, pulls_path = "gitlab", "group/team/shop", "/merge_requests"
    base = "/api/v4/projects/group%2Fteam%2Fshop"
    unauthorized, edit_method, body_key = "401 Unauthorized", "PUT", "description"
    list_keys = {}

    def listed(self, query):
        wanted = query["state"], query["source_branch"]
        return [pull for pull in self.pulls if (pull["state"], pull["source_branch"]) == wanted]

    def post(self, path, body):
        assert path == "/merge_requests"
        assert body.keys() == {"source_branch", "target_branch", "title", "description"}
        if self.listed({"state": "opened", **body}):
            return 409, {"message": ["Another open merge request already exists"]}, {}
        number = len(self.pulls) + 1
        pull = {"id": 900 + number, "iid": number, "state": "opened", "sha": HEAD, **body}
        pull |= {"source_project_id": 3, "target_project_id": 3, "head_pipeline": None}
        return self.create(body, {**pull, "draft": body["title"].startswith("Draft:")})

    def end(self, *, merged):
        self.pulls[-1]["state"] = "merged" if merged else "closed"

    def check(self, outcome):
        status = {"pending": "running", "passed": "success", "failed": "failed"}[outcome]
        self.pulls[-1]["head_pipeline"] = {"id": 46, "status": status}


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        asked = self.command, self.path, self.headers["Authorization"], json.loads(sent or "null")
        if not (answer := self.server.forge.answer(*asked)):
            return
        status, body, headers = answer
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_PUT = respond

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(kind):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.forge = kind(server.server_port)
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield server.forge
        finally:
            server.shutdown()
