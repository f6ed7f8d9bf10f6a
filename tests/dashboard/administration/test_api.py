import pytest
from cryptography.fernet import Fernet

from sessions.configuration.secrets import secret_values

VALUE = "shop-7c1f0e55aa90"


def test_a_secret_is_listed_by_name_and_never_given_back(send):
    saved = send("PUT", "/secrets/SHOP_TOKEN", {"value": VALUE})
    assert set(saved) == {"name", "author", "updated_at"}
    assert send("GET", "/secrets")["items"] == [saved]
    send("GET", "/secrets/SHOP_TOKEN", expect=405)
    send("PUT", "/specs/shop", {"secrets": ["SHOP_TOKEN"]}, expect=201)
    assert "shop" in send("DELETE", "/secrets/SHOP_TOKEN", expect=409)["detail"]
    send("DELETE", "/specs/shop", expect=204)
    send("DELETE", "/secrets/SHOP_TOKEN", expect=204)
    send("DELETE", "/secrets/SHOP_TOKEN", expect=404)


@pytest.mark.parametrize(
    "body", [{"value": [VALUE]}, {"valeu": VALUE}, {"value": VALUE + "\0"}, f'{{"value": {VALUE}}}']
)
def test_a_refused_secret_is_not_quoted(send, body):
    assert VALUE not in str(send("PUT", "/secrets/SHOP_TOKEN", body, expect=422))


@pytest.mark.parametrize("pasted", ["\ufeff{}\r\n", "\xa0{}\u200b", "\u200e {}\u2060\n"])
def test_a_secret_is_stored_without_what_a_paste_adds(send, pasted):
    send("PUT", "/secrets/SHOP_TOKEN", {"value": pasted.format(VALUE)})
    assert secret_values() == {"SHOP_TOKEN": VALUE}


def test_a_stored_secret_pasted_in_the_wrong_place_is_not_quoted(send):
    send("PUT", "/secrets/SHOP_TOKEN", {"value": VALUE})
    refusal = send("POST", "/hooks", {"name": "a", "kind": VALUE, VALUE: 1}, expect=422)
    assert len(refusal["errors"]) == 2
    assert VALUE not in str(refusal)


@pytest.mark.parametrize("cut", ["\n...\n", "\n\n... [9 characters truncated] ...\n\n"])
def test_masking_does_not_tell_whether_the_start_of_a_secret_was_guessed(send, cut):
    send("PUT", "/secrets/SHOP_TOKEN", {"value": VALUE})
    for guess in (VALUE[:7], "shop-00"):
        assert guess in send("GET", "/export", spec=guess + cut, expect=404)["detail"]


def test_with_the_wrong_encryption_key_a_refusal_says_so(send, launch, settings):
    launch()
    send("PUT", "/secrets/SHOP_TOKEN", {"value": VALUE})
    settings.ENCRYPTION_KEY = Fernet.generate_key().decode()
    assert (
        "another key"
        in send("POST", "/runs", {"spec": "demo", "prompt": "Go."}, expect=422)["detail"]
    )
    send("GET", "/specs/none", expect=404)


def test_a_root_opens_its_folders_to_specs_until_it_is_removed(send, wrong_fields, tmp_path):
    spec = {"script": [], "workspace": {"source": "in_place", "path": str(tmp_path)}}
    assert "Settings" in wrong_fields("PUT", "/specs/here", spec)["workspace.path"]
    root = send("POST", "/workspace-roots", {"path": f"{tmp_path}/"}, expect=201)
    assert root in send("GET", "/workspace-roots")["items"]
    send("PUT", "/specs/here", spec, expect=201)
    send("DELETE", "/workspace-roots", path=f"{tmp_path}/", expect=204)
    assert "workspace.path" in wrong_fields("PUT", "/specs/there", spec)
    assert "workspace.path" in wrong_fields("POST", "/runs", {"spec": "here", "prompt": "Go."})
    assert "path" in wrong_fields("POST", "/workspace-roots", {"path": str(tmp_path / "none")})


def test_a_root_from_the_environment_is_listed_but_not_removable(send, settings, tmp_path):
    settings.WORKSPACE_ROOTS = [tmp_path]
    assert send("GET", "/workspace-roots")["items"] == [{"path": str(tmp_path), "removable": False}]
    send("DELETE", "/workspace-roots", path=str(tmp_path), expect=404)
