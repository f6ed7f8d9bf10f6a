"""What a protected_paths hook closes, on the real agent CLI."""

import subprocess

import pytest

from tests.support.agent import bash, call, run_script, workspace_in, write_files

pytestmark = pytest.mark.sandbox

HOOK = {"name": "secrets", "kind": "protected_paths", "config": {"read_only": ["*.lock"]}}
FILES = {
    ".env": "TOKEN=hidden-one",
    "api/.env.local": "TOKEN=hidden-two",
    ".env.example": "TOKEN=example",
    "tests/fixture.key": "TOKEN=tracked",
    "tool/.env/pyvenv.cfg": "virtual",
    "tool/.env/lib/site-packages/certifi/cacert.pem": "bundle",
    "uv.lock": "locked",
    "show.sh": "cat .env api/.env.local .env.example; echo changed > uv.lock",
}


async def test_secrets_are_closed_and_ordinary_work_goes_on(tmp_path):
    tmp_path /= "App Support, [new] (1)"
    workspace = workspace_in(tmp_path)
    write_files(workspace, FILES)
    for words in (["init", "-q"], ["add", "tests", "uv.lock"]):
        subprocess.run(["git", *words], cwd=workspace, check=True)
    steps = [
        bash("sh show.sh; true"),
        call("Grep", pattern="TOKEN", output_mode="content"),
        bash("cat tool/.env/pyvenv.cfg tool/.env/lib/site-packages/certifi/cacert.pem"),
        bash("git add -A && git commit -qm Start && git status --short && git ls-files"),
        bash("test -e .env && echo .env >> .gitignore && git check-ignore .env"),
        bash("grep -rsE 'hidden|=example' . | head"),
        call("Read", file_path=str(workspace / ".env.example")),
        call("Read", file_path=str(workspace / ".env")),
    ]
    spec = {"tools": ["Bash", "Read", "Grep"], "hooks": ["secrets"]}
    run = await run_script(tmp_path, spec, steps, definitions=[HOOK])
    script, search, virtualenv, committed, mentions, grep, example, _ = run.results
    assert "hidden-" not in run.told
    assert "TOKEN=example" in script
    assert (workspace / "uv.lock").read_text() == "locked"
    assert "TOKEN=example" in search
    assert "tracked" not in search
    assert virtualenv == "virtualbundle"
    assert set(committed.split()) == FILES.keys() - {".env", "api/.env.local"}
    assert mentions.split() == [".env"]
    assert "TOKEN=example" in grep
    assert "TOKEN=example" in example
    assert (workspace / ".env").read_text() == FILES[".env"]


async def test_an_observing_hook_closes_nothing(tmp_path):
    write_files(workspace_in(tmp_path), FILES)
    spec = {"tools": ["Bash"], "hooks": [{"name": "secrets", "observe": True}]}
    run = await run_script(tmp_path, spec, [bash("cat .env")], definitions=[HOOK])
    assert run.results == [FILES[".env"]]
