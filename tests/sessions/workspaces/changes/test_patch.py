import os
import shutil

from hooks_registry.facts.scope import areas
from sessions.workspaces.changes import size_limits
from sessions.workspaces.changes.size_limits import Omission
from sessions.workspaces.changes.tracking import add_to_start, mark_source, start_folder
from tests.support.changed import PNG, git

SECRET = "tok-3f9a71c2d4e8b605"
SECRETS = {"TOKEN": SECRET}


def tree(root):
    return {
        str(path.relative_to(root)): os.readlink(path)
        if path.is_symlink()
        else (path.read_bytes(), path.stat().st_mode & 0o100)
        for path in root.rglob("*")
        if ".git" not in path.parts and (path.is_symlink() or path.is_file())
    }


def left_out(changes):
    return {each["path"]: each["reason"] for each in changes.left_out}


def test_a_downloaded_patch_turns_a_clean_clone_into_the_workspace(work, api, tmp_path):
    odd = ['a "b".txt', "tab\there", "new\nline", "back\\slash", "ünï.txt", ":(top)x", "-rf", "*"]
    odd.append(os.fsdecode(b"latin-\xe9"))
    same = dict.fromkeys(["gone", "run.sh", "to-link", "to-folder", "to-file/x", *odd], "one\n")
    work.write(same | {"crlf": "a\r\nb\r\n", "latin": b"caf\xe9\n", "image.png": PNG})
    work.write({".gitattributes": "*.bat text eol=crlf\n", "go.bat": "a\r\nb\r\n"})
    work.write({".gitignore": "*.log\n", "no-end": "x", "moved": "moved\n" * 20})
    (work.root / "link").symlink_to("gone")
    work.commit()
    git(tmp_path, "clone", "-q", str(work.root), "clone")
    work.start()

    for name in ("gone", "to-link", "to-folder", "link"):
        (work.root / name).unlink()
    shutil.rmtree(work.root / "to-file")
    (work.root / "run.sh").chmod(0o755)
    (work.root / "moved").rename(work.root / "elsewhere")
    (work.root / "to-link").symlink_to("run.sh")
    (work.root / "link").symlink_to("crlf")
    work.write(dict.fromkeys(odd, "two\n") | {"to-folder/x": "in\n", "to-file": "out\n"})
    work.commit()
    work.write({"crlf": "a\r\nc\r\n", "latin": b"th\xe9\n", "image.png": PNG + b"\0more"})
    tricky = "diff --git a/x b/x\n@@ -1 +1 @@\n++ b\n"
    changes = work.record({"empty": "", "no-end": "y", "go.bat": "a\r\nc\r\n", "p.diff": tricky})

    git(tmp_path / "clone", "apply", feed=api.get(f"{work.api}/diff").content)
    assert tree(tmp_path / "clone") == tree(work.root)
    assert (changes.complete, changes.masked, changes.left_out) == (True, False, [])
    counts = changes.files.values_list("additions", "deletions")
    assert (counts.get(path="p.diff"), counts.get(path="to-link")) == ((3, 0), (1, 1))
    assert {"new\\x0aline", "latin-\\xe9"} <= work.statuses().keys()


def test_uncommitted_work_is_part_of_the_starting_point(work):
    work.write({"a": "one\n", "b": "one\n"})
    work.commit()
    work.start({"a": "mine\n", "b": "mine\n", "draft": "mine\n"})
    work.record({"a": "theirs\n", "draft": "mine\n"})
    assert work.statuses() == {"a": "changed"}
    assert b"-mine\n+theirs\n" in work.patch


def test_an_edit_that_restores_size_and_time_is_seen_in_a_plain_folder(work):
    work.start({"a": "one\n"})
    before = (work.root / "a").stat()
    work.write({"a": "two\n"})
    os.utime(work.root / "a", ns=(before.st_atime_ns, before.st_mtime_ns))
    work.record()
    assert work.statuses() == {"a": "changed"}


def test_a_follow_up_is_measured_from_the_same_start_and_its_attachments_are_given(work):
    work.start()
    first = work.record({"a": "one\n"})
    work.write({"inputs/more.txt": "given\n"})
    add_to_start(work.run.row, ["inputs/more.txt"])
    work.start()
    assert work.record({"b": "two\n"}).digest != first.digest
    assert work.statuses() == {"a": "added", "b": "added"}


def test_nothing_planted_runs_or_is_followed_and_the_repository_is_untouched(work, tmp_path):
    outside, ran = tmp_path / "outside", tmp_path / "ran"
    outside.mkdir()
    (outside / "private").write_text("not for review\n")
    work.write({"a.txt": "one\n", "folder/private": "inside\n"})
    work.commit()
    trap = work.root / ".git/trap"
    trap.write_text(f"#!/bin/sh\ntouch {ran}\ncat\n")
    trap.chmod(0o755)
    for hook in ("post-index-change", "reference-transaction", "pre-commit"):
        shutil.copy(trap, work.root / ".git/hooks" / hook)
    for key in ("filter.x.clean", "diff.x.textconv", "diff.external", "core.fsmonitor"):
        git(work.root, "config", key, str(trap))
    work.write({".gitattributes": "* filter=x diff=x text eol=lf ident\n"})
    before = sorted((work.root / ".git").rglob("*"))
    index = (work.root / ".git/index").read_bytes(), (work.root / ".git/index").stat().st_mtime_ns
    work.start()

    shutil.rmtree(work.root / "folder")
    (work.root / "folder").symlink_to(outside)
    (work.root / "file").symlink_to(outside / "private")
    os.mkfifo(work.root / ".gitignore")
    changes = work.record({"a.txt": "two\r\n"})

    assert not ran.exists()
    assert b"+two\r\n" in work.patch
    assert b"not for review" not in work.patch
    assert changes.files.get(path="file").content == bytes(outside / "private")
    assert left_out(changes) == {".gitignore": Omission.SPECIAL}
    assert sorted((work.root / ".git").rglob("*")) == before
    after = work.root / ".git/index"
    assert (after.read_bytes(), after.stat().st_mtime_ns) == index
    git(work.root, "diff", feed=b"")
    assert ran.exists(), "The traps would not have shown anything."


def test_only_the_ignore_rules_of_the_starting_point_count(work):
    work.write({".gitignore": "*.log\nout/\n.env\nnode_modules/\n", "kept.log": "one\n"})
    work.write({"node_modules/vendored.js": "one\n", "src/a.py": "one\n"})
    work.commit("--force")
    git(work.root, "update-index", "--split-index")
    work.start({".env": "A=1\n", "old.log": "one\n", "node_modules/x/index.js": "one\n"})

    (work.root / ".env").unlink()
    work.write({"kept.log": "two\n", "node_modules/vendored.js": "two\n", "forced.log": "one\n"})
    git(work.root, "add", "--force", "forced.log")
    work.write({"src/.gitignore": "*\n", "src/CACHEDIR.TAG": "", "src/hidden.py": "one\n"})
    work.write({"out/report.md": "# Report\n", "env/pyvenv.cfg": "", "env/lib/x.py": "one\n"})
    work.run.call("Write", {"file_path": "node_modules/x/new.js"}, cwd=str(work.root))
    changes = work.record({"node_modules/x/new.js": "one\n", "node_modules/y/index.js": "one\n"})

    added = ("forced.log", "src/.gitignore", "src/CACHEDIR.TAG", "src/hidden.py")
    changed = ("kept.log", "node_modules/vendored.js")
    assert work.statuses() == dict.fromkeys(added, "added") | dict.fromkeys(changed, "changed")
    assert work.statuses(ignored=True) == {
        ".env": "deleted",
        "node_modules/x/new.js": "added",
        "out/report.md": "added",
    }
    assert b"Report" not in work.patch
    assert left_out(changes) == {"env/": Omission.BULK, "node_modules/": Omission.BULK}
    assert changes.complete


def test_what_husky_installs_stays_out_of_the_patch(work):
    work.start({"pages/_/a.js": "one\n"})
    own = [".husky/pre-push", "scripts/husky.sh", "pages/_/husky.sh", "lib/_/b.js"]
    installed = {".husky/_/.gitignore": "*", ".husky/_/husky.sh": "one\n"}
    changes = work.record(installed | dict.fromkeys(own, "one\n"))
    assert work.statuses() == dict.fromkeys(own, "added")
    assert left_out(changes) == {".husky/_/": Omission.BULK}


def test_a_nested_repository_counts_as_its_files(work):
    work.start()
    work.write({"lib/a.py": "one\n"})
    work.commit(at="lib")
    work.record()
    assert work.statuses() == {"lib/a.py": "added"}


def test_denied_files_and_the_data_folder_appear_nowhere(work, settings):
    settings.DATA_DIR = work.root / "data"
    work.start({"private/a": "one\n", "gone.pem": "one\n", "data/db": "one\n"})
    (work.root / "gone.pem").unlink()
    files = dict.fromkeys(["private/a", "deep/new.pem", "data/db", "open"], "two\n")
    changes = work.record(files, denied=areas(["private", "*.pem"], work.root, forbidding=True))
    assert (work.statuses(), changes.left_out) == ({"open": "added"}, [])


def test_a_secret_reaches_no_row_whether_added_removed_nearby_binary_or_a_name(work, tmp_path):
    work.start({"context": f"{SECRET}\na\n", "removed": f"{SECRET}\n"})
    files = {"context": f"{SECRET}\nb\n", "removed": "", "binary": f"\0{SECRET}", SECRET: "x\n"}
    changes = work.record(files | {"latin": b"\xe9" + SECRET.encode()}, SECRETS)

    assert changes.masked
    assert [file.patch_masked for file in changes.files.all()] == [True] * 5
    assert SECRET not in repr(list(changes.files.values()))
    git(tmp_path, "apply", "--include=binary", feed=work.patch)
    assert (tmp_path / "binary").read_bytes() == b"\0[secret:TOKEN]"
    assert not (start_folder(work.run.row) / "scratch").exists()


def test_a_secret_far_from_the_edit_masks_the_file_and_leaves_the_patch_exact(work, tmp_path):
    text = f"  {SECRET}\n" + "  line\n" * 10
    work.start({"a": text})
    changes = work.record({"a": f"{text}end\n"}, SECRETS)
    assert (changes.masked, changes.files.get().content_masked) == (False, True)
    (tmp_path / "a").write_text(text)
    git(tmp_path, "apply", feed=work.patch)
    assert (tmp_path / "a").read_text() == f"{text}end\n"


def test_what_is_past_a_limit_is_named_and_makes_the_patch_incomplete(work, monkeypatch):
    monkeypatch.setattr(size_limits, "FILE_BYTES", 10)
    monkeypatch.setattr(size_limits, "FILES", 2)
    work.start({"z": "one\n", "large-and-untouched": "x" * 11})
    changes = work.record({"a": "1", "b": "2", "z": "two\n", "large": "x" * 11, ".GIT/x": "3"})
    assert work.statuses() == {"a": "added", "z": "changed"}
    assert left_out(changes) == {
        "large": Omission.TOO_LARGE,
        "b": Omission.OVER_LIMIT,
        ".GIT/x": Omission.RESERVED_NAME,
    }
    assert not changes.complete


def test_a_lost_workspace_is_a_problem_and_keeps_what_was_recorded(work, api):
    work.start()
    work.record({"a": "one\n"})
    shutil.rmtree(work.root)
    assert "workspace is gone" in work.record().problem
    assert api.get(f"{work.api}/diff").status_code == 409
    assert api.get(f"{work.api}/files/a").content == b"one\n"


def test_a_submodule_s_tracked_file_counts_though_a_rule_ignores_it(work):
    work.write({"lib/.gitignore": "*.log\n", "lib/kept.log": "one\n"})
    work.commit("--force", at="lib")
    (work.root / ".git/modules").mkdir(parents=True)
    (work.root / "lib/.git").rename(work.root / ".git/modules/lib")
    work.start({"lib/.git": "gitdir: ../.git/modules/lib\n"})
    work.record({"lib/kept.log": "two\n"})
    assert work.statuses() == {"lib/kept.log": "changed"}


def test_a_folder_that_cannot_be_listed_is_not_taken_for_deleted(work, monkeypatch):
    work.start({"shut/a": "one\n"})
    scandir = os.scandir

    # Root can list any folder, whatever its mode.
    def refusing(path):
        if str(path).endswith("/shut"):
            raise PermissionError
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    changes = work.record()
    assert (work.statuses(), changes.complete) == ({}, False)
    assert left_out(changes) == {"shut/": Omission.UNREADABLE}


def test_a_run_whose_worker_never_recorded_is_not_said_to_have_changed_nothing(work, api):
    work.start()
    work.run.call("Write", {"file_path": "a"})
    work.run.end("lost")
    assert api.get(f"{work.api}/diff").status_code == 409


def test_the_patch_fits_the_source_whatever_setup_and_attachments_did(work, tmp_path):
    twice = "a\nb\nc\nX\nd\ne\nf\n" * 2
    work.write({"lock": "one\n", "twice": twice, "undone": "1\n", "only-setup": "1\n"})
    work.commit()
    git(tmp_path, "clone", "-q", work.root, "clean")
    mark_source(work.run.row)
    shifted = "top\n" * 7 + twice
    by_setup = {"lock": "one\ntwo\n", "twice": shifted, "undone": "2\n", "only-setup": "2\n"}
    work.start({**by_setup, "made": "1\n", "inputs/logo": "logo\n"})
    (work.root / "inputs/logo").rename(work.root / "logo")
    edits = {"lock": "one\ntwo\nthree\n", "twice": shifted.replace("X", "Y", 1), "made": "2\n"}
    assert work.record({**edits, "undone": "1\n"}).complete
    added, changed = "added", "changed"
    assert work.statuses() == {"lock": changed, "twice": changed, "made": added, "logo": added}
    git(tmp_path / "clean", "apply", feed=work.patch)
    assert {name: (tmp_path / "clean" / name).read_text() for name in edits} == edits
