import json

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hooks_registry.errors import Conflict, Invalid
from hooks_registry.models import Hook
from sessions.configuration.files.file import ConfigFile, Document
from sessions.configuration.files.preview import Incoming
from sessions.configuration.importing import apply_import, export_configuration, preview_import
from sessions.configuration.ready_specs import seed_ready_specs
from sessions.configuration.secrets import put_secret
from sessions.models import Spec

FILE = """\
hooks:
  - name: tests-only
    kind: permissions
    config:
      allow:
        - Bash(npm test)
specs:
  - name: fixer
    tools: [Read, Bash]
    hooks:
      - tests-only
"""
AWKWARD = st.text(st.characters(codec="utf-8", exclude_characters="\0\r"), max_size=30) | (
    st.sampled_from(
        ["no", "0777", "1.10", "~", "<<", "2024-01-02", " a\n\n", "#: ", "\x85", "a\rb"]
    )
)


def incoming(text):
    document = Document("team.yaml", text.encode())
    return Incoming(document.config(), document)


def test_a_preview_stores_nothing_and_an_export_is_the_tidy_file(admin):
    preview = preview_import(incoming=incoming(FILE), author=admin)
    assert not Hook.objects.exists()
    assert "restricts nothing" in preview.warnings[0]
    apply_import(incoming=incoming(FILE), author=admin, digest=preview.digest)
    assert export_configuration() == export_configuration(spec="fixer") == FILE
    with pytest.raises(Conflict):
        apply_import(incoming=incoming(FILE), author=admin, digest=preview.digest)


def test_a_fault_in_the_last_entry_stores_nothing_and_gives_its_line(admin):
    with pytest.raises(Invalid, match=r"specs\.1\.hooks: .*gone.*team\.yaml, line 13"):
        apply_import(incoming=incoming(FILE + "  - name: b\n    hooks: [gone]\n"), author=admin)
    assert not Hook.objects.exists()


@settings(max_examples=20, deadline=None, suppress_health_check=list(HealthCheck))
@given(text=AWKWARD, value=AWKWARD | st.booleans() | st.floats(-1e15, 1e15) | st.integers(0, 99))
def test_importing_an_export_changes_nothing(admin, text, value):
    rule = {"action": "rewrite", "set": {text: value}, "reason": text}
    config = ConfigFile.parse(
        {
            "hooks": [{"name": "on", "kind": "rule", "description": text, "config": rule}],
            "specs": [{"name": "1.10", "prompt": text, "env": {"A": text}, "hooks": ["on"]}],
        }
    )
    apply_import(incoming=Incoming(config), author=admin)
    again = incoming(export_configuration())
    assert again.config == config
    assert not preview_import(incoming=again, author=admin).changes_anything


def test_an_export_masks_a_value_that_later_became_a_secret(admin):
    apply_import(incoming=incoming("specs: [{name: a, prompt: use swordfish-42}]"), author=admin)
    put_secret(name="WORD", value="swordfish-42", author=admin)
    assert "swordfish" not in export_configuration()


@pytest.mark.parametrize(
    ("entry", "field"),
    [
        ("hooks: [{name: a, description: Old, kind: rule, config: {reason: db-prod}}]", "config"),
        ("specs: [{name: a, prompt: Old, env: {URL: 'https://db-prod/'}}]", "env"),
    ],
)
def test_an_edited_export_cannot_put_a_mask_in_place_of_a_stored_value(admin, entry, field):
    apply_import(incoming=incoming(entry), author=admin)
    put_secret(name="DB", value="db-prod", author=admin)
    exported = export_configuration()
    assert not apply_import(incoming=incoming(exported), author=admin).changes_anything
    edited = exported.replace("Old", "New")
    with pytest.raises(Invalid, match=rf"0\.{field}: The mask \[secret:DB\] would replace.*line"):
        apply_import(incoming=incoming(edited), author=admin)
    apply_import(incoming=incoming(edited.replace("[secret:DB]", "other")), author=admin)
    assert "New" in export_configuration()


def test_any_other_mask_stays_text_with_a_warning(admin):
    put_secret(name="DB", value="db-prod.test", author=admin)
    preview = apply_import(
        incoming=incoming("specs: [{name: a, prompt: '[secret:DB]'}]"), author=admin
    )
    assert Spec.objects.get().definition.prompt == "[secret:DB]"
    assert "The spec a holds the mask [secret:DB]" in preview.warnings[0]


def test_ready_specs_are_seeded_once(admin, api):
    seed_ready_specs(author=admin)
    assert api.delete("/api/v1/specs/ready-web-research").status_code == 204
    seed_ready_specs(author=admin)
    names = [spec.name for spec in Spec.objects.active()]
    assert names == ["ready-code-change", "ready-read-only-review"]


def test_the_api_reads_no_folder_outside_the_roots(api, tmp_path):
    (tmp_path / ".mcp.json").write_text("{}")
    body = {"folder": str(tmp_path)}
    answer = api.post("/api/v1/import/claude-code", body, content_type="application/json")
    assert answer.status_code == 422
    assert "allowed workspace root" in answer.json()["detail"]
    body = {"content": json.dumps({"specs": [{"name": "a"}]}, indent="\t")}
    assert api.post("/api/v1/import", body, content_type="application/json").status_code == 200
    assert b"name: a" in api.get("/api/v1/export").content


def test_a_refused_text_stays_in_the_form(signed_in):
    answer = signed_in.post("/import", {"content": "specs:\n  - name: a\n    tols: []"})
    assert answer.status_code == 422
    assert "line 3" in answer.text
    assert "tols: []</textarea>" in answer.text


def test_a_teams_keys_survive_an_export_and_are_not_dropped_in_silence(admin, send):
    hook = {"name": "deploys", "kind": "permissions", "config": {"ask": ["Bash(make:*)"]}}
    signed = hook | {"approvers": {"groups": ["release"], "count": 2}}
    urls = {"url": "https://git.example/a/b.git", "other_urls": ["https://git.example/a/*"]}
    spec = {"name": "a", "access": {"view": [], "launch": ["web"]}, "other_models": ["haiku"]}
    spec["workspace"] = {"source": "git", **urls}
    whole = {"hooks": [signed], "specs": [spec], "baseline": {"own_sessions": "off"}}
    apply_import(incoming=incoming(yaml.safe_dump(whole)), author=admin)
    exported = yaml.safe_load(export_configuration())
    assert (exported["hooks"], exported["specs"]) == ([signed], [spec])
    assert exported["baseline"]["own_sessions"] == "off"

    dropped = "The hook deploys needed 2 people from release, and now needs any one operator."
    older = yaml.safe_dump({"hooks": [hook], "specs": [{"name": "a"}]})
    warnings = preview_import(incoming=incoming(older), author=admin).warnings
    assert dropped in warnings
    assert "The spec a opens to more people: view [], launch [web] → everyone." in warnings
    assert send("PUT", "/hooks/deploys", hook)["warnings"] == [dropped]
