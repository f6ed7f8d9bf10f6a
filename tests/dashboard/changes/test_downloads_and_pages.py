import hashlib
import io
import shutil
import zipfile

import pytest
from django.utils.timezone import now

from dashboard.changes import views
from dashboard.changes.file_display import diff_of
from tests.support.changed import PNG

SCRIPT = "<script>alert(1)</script>\n"


@pytest.fixture
def ended(work):
    work.start({"gone": "one\n", "same": "one\n", "a.py": "x = 1\ny = 2\n"})
    (work.root / "gone").unlink()
    (work.root / "link").symlink_to("same")
    files = {"a.py": "x = 1\nif y: '\u202e'\n", "page.html": SCRIPT, "x.svg": SCRIPT}
    files |= {"out/my report.md": f"# Title\n{SCRIPT}", "c.png": PNG, "..\\up": b"caf\xe9"}
    work.record(files | {"<b>": "tok-123456\n"}, {"TOKEN": "tok-123456"})
    work.run.end()
    shutil.rmtree(work.root)
    return work


def test_every_download_is_an_attachment_that_can_run_nothing(ended, api):
    for path in ("diff", "files.zip", "files/page.html", "files/x.svg", "files/c.png"):
        response = api.get(f"{ended.api}/{path}")
        assert response["Content-Disposition"].startswith("attachment;")
        assert response["Content-Security-Policy"].startswith("sandbox;")
        assert response["X-Content-Type-Options"] == "nosniff"
        assert "html" not in response["Content-Type"]
        assert "svg" not in response["Content-Type"]


def test_only_what_the_run_made_or_changed_can_be_fetched(ended, api):
    assert api.get(f"{ended.api}/files/out/my%20report.md").content.startswith(b"# Title")
    for path in ("gone", "same", "../same", "out/../a.py", "%00", "/a.py"):
        assert api.get(f"{ended.api}/files/{path}").status_code == 404
    listed = [item["path"] for item in api.get(f"{ended.api}/files").json()["items"]]
    archive = zipfile.ZipFile(io.BytesIO(api.get(f"{ended.api}/files.zip").content))
    assert archive.namelist() == ["..%5Cup", *listed[1:]]
    assert archive.read("<b>") == b"[secret:TOKEN]\n"
    assert archive.getinfo("link").external_attr >> 16 == 0o100644


def test_the_summary_describes_the_patch(ended, api):
    summary, patch = api.get(f"{ended.api}/changes").json(), api.get(f"{ended.api}/diff")
    assert summary["digest"] == hashlib.sha256(patch.content).hexdigest()
    assert (summary["masked"], patch["Hookboard-Masked"]) == (True, "true")
    assert [file["path"] for file in summary["files"] if file["masked"]] == ["<b>"]
    assert (summary["file_count"], summary["deletions"]) == (9, 2)


def test_a_live_run_has_no_patch_yet_and_one_without_changes_has_an_empty_one(work, api, signed_in):
    work.start({"a": "one\n"})
    assert api.get(f"{work.api}/diff").status_code == 409
    assert "The run has not ended" in signed_in.get(f"{work.url}/changes").text
    assert signed_in.get(f"{work.url}/ending").status_code == 204
    work.record()
    work.run.end()
    response = api.get(f"{work.api}/diff")
    assert (response.status_code, response.content) == (200, b"")
    assert "No changes" in signed_in.get(f"{work.url}/changes").text
    assert "No files" in signed_in.get(f"{work.url}/files").text
    assert signed_in.get(f"{work.url}/ending")["HX-Refresh"] == "true"


def test_the_changes_page_shows_text_as_text_and_names_what_would_hide(ended, signed_in):
    html = signed_in.get(f"{ended.url}/changes").text
    for shown in ('<i class="keyword">if</i>', "U+202E", "0xE9", "held a stored secret"):
        assert shown in html
    for absent in ("<script>alert", "<b>", "\u202e", "tok-123456"):
        assert absent not in html


def test_previews_never_hold_a_file_s_own_markup(ended, signed_in):
    def preview(**query):
        return signed_in.get(f"{ended.url}/files", query).text

    assert "<h3>Title</h3>" in preview()
    assert f'<img src="{ended.api}/files/c.png"' in preview(path="c.png")
    for path in ("page.html", "x.svg", "out/my report.md"):
        assert "alert" in preview(path=path)
        assert "<script>alert" not in preview(path=path)
    assert signed_in.get(f"{ended.url}/files", {"path": "gone"}).status_code == 404


def test_rows_are_numbered_on_both_sides_and_a_changed_line_ending_shows(work):
    work.start({"a": "".join(f"{n}\n" for n in range(1, 11))})
    changes = work.record({"a": "".join(f"{n}\n" for n in range(1, 9)) + "9\r\n10\nend"})
    rows = diff_of(changes.files.get()).rows
    assert [(row.kind, row.old, row.new) for row in rows[3:]] == [
        ("same", 8, 8),
        ("removed", 9, None),
        ("added", None, 9),
        ("same", 10, 10),
        ("added", None, 11),
        ("remark", None, None),
    ]
    assert "U+000D" in rows[5].html


def test_a_long_list_is_paged_and_opens_at_the_chosen_file(work, signed_in, monkeypatch):
    monkeypatch.setattr(views, "PAGE_FILES", 2)
    work.start()
    work.record(dict.fromkeys("abc", "one\n"))
    assert "3–3 of 3" in signed_in.get(f"{work.url}/files", {"path": "c"}).text
    assert "1–2 of 3" in signed_in.get(f"{work.url}/changes", {"page": "x"}).text


def test_a_refused_push_says_why_and_keeps_what_was_typed(ended, signed_in):
    typed = {"branch": "my-branch", "message": "My own words", "digest": "0"}
    response = signed_in.post(f"{ended.url}/changes", typed)
    assert response.status_code == 409
    for shown in ("Only a git workspace", "my-branch", "My own words"):
        assert shown in response.text


def test_a_pushed_branch_links_to_the_forge(ended, signed_in, admin):
    link = "https://forge.example/team/project/compare/fix"
    ended.run.row.pushes.create(
        author=admin, branch="fix", state="succeeded", pull_request_url=link, ended_at=now()
    )
    assert f'href="{link}"' in signed_in.get(f"{ended.url}/changes").text
