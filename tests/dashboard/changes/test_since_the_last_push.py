import pytest

from sessions.models import Push
from sessions.workspaces.pushes import history
from sessions.workspaces.pushes.since_push import file_since, paths_since
from sessions.workspaces.sources.pushing import Prepared

LINES = "".join(f"line {number}\n" for number in range(1, 41))
EDITED = LINES.replace("line 2\n", "two\nmore\n").replace("line 30\n", "")


@pytest.fixture
def pushed(work, admin):
    def pushed(files):
        digest = work.record(files).digest
        push = Push.objects.create(
            run=work.run.row, author=admin, branch="fix", digest=digest, state="succeeded"
        )
        history.remember(push, Prepared("c" * 40, "t" * 40, []))
        return push

    return pushed


def test_each_file_is_compared_with_what_was_pushed(work, pushed):
    unended = {"unended": "a\nb", "crlf": "a\r\nb\r\n"}
    work.start(dict.fromkeys(("again", "undone", "same", "new", "back"), LINES) | unended)
    (work.root / "back").unlink()
    edits = {"unended": "a\nc", "crlf": "a\r\nc\r\n", "brief": "x\n"}
    push = pushed(dict.fromkeys(("again", "undone", "same"), EDITED) | edits)
    (work.root / "brief").unlink()
    again = EDITED.replace("line 20\n", "twenty\n")
    work.record({"again": again, "undone": LINES, "new": EDITED, "back": LINES} | unended)

    files = {path: file_since(push=push, path=path) for path in paths_since(push=push)}
    assert {path: (f.status, f.additions, f.deletions) for path, f in files.items()} == {
        "again": ("changed", 1, 1),
        "back": ("added", 40, 0),
        "brief": ("deleted", 0, 1),
        "crlf": ("changed", 1, 1),
        "new": ("changed", 2, 2),
        "undone": ("changed", 2, 2),
        "unended": ("changed", 1, 1),
    }
    assert files["again"].patch.startswith(b"@@ -18,7 +18,7 @@\n line 17\n")
    assert b"-two\n-more\n+line 2\n" in files["undone"].patch
    assert files["unended"].patch.endswith(b"+b\n\\ No newline at end of file\n")


def test_the_page_shows_only_what_is_new_and_as_text(work, pushed, signed_in):
    work.start()
    address = f"{work.url}/changes/since-push"
    assert signed_in.get(address).status_code == 302
    pushed({"old.txt": "pushed already\n", "a.txt": "one\n"})
    assert "Nothing new" in signed_in.get(address).text
    work.record({"a.txt": "one\n<b>two</b>\n"})
    page = signed_in.get(address).text
    assert "1 file changed since the last push" in page
    assert "&lt;b&gt;two" in page
    assert "pushed already" not in page
