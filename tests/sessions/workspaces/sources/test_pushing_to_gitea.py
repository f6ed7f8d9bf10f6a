import threading
import uuid

import pytest

from hooks_registry.errors import HookboardError
from sessions.workspaces.sources.pushing import Earlier, Proposal, push_branch
from sessions.workspaces.sources.remote import Remote

pytestmark = pytest.mark.slow

NEW = b"--- /dev/null\n+++ b/%b\n@@ -0,0 +1 @@\n+new\n"


def test_a_real_forges_refusals_name_their_cause(gitea, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_SSL_CAINFO", str(gitea.authority))
    repository, earlier = gitea.seed({"a.txt": "one\n"}), []
    start = repository.call("GET", "/branches/main")["commit"]["id"]

    def push(patch, token=gitea.token):
        def remember(prepared):
            earlier.append(Earlier(prepared.commit, False, patch=lambda: patch, tree=prepared.tree))

        pushed = push_branch(
            Remote(repository.url, "GIT"),
            Proposal(patch, start, "main", "fix", "Mend", "admin", "a@example.com", [*earlier]),
            secrets={"GIT": token},
            scratch=tmp_path / uuid.uuid4().hex,
            abandoned=threading.Event(),
            before_sending=remember,
        )
        earlier[-1] = earlier[-1]._replace(succeeded=True)
        return pushed.commit

    first, more = push(NEW % b"b"), NEW % b"b" + NEW % b"c"
    with pytest.raises(HookboardError, match="may not write"):
        push(more, gitea.read_token)
    with pytest.raises(HookboardError, match="credential is valid"):
        push(more, "revoked")
    repository.call("POST", "/branch_protections", rule_name="fix")
    with pytest.raises(HookboardError, match=r"(?s)may be protected.*protected branch fix"):
        push(more)
    repository.call("DELETE", "/branch_protections/fix")
    second = repository.call("GET", f"/git/commits/{push(more)}")
    assert [parent["sha"] for parent in second["parents"]] == [first]
    repository.call("DELETE", "/branches/fix")
    with pytest.raises(HookboardError, match="was deleted"):
        push(more + NEW % b"d")
