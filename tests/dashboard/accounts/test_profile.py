import pytest


def test_a_person_sets_and_clears_their_name_and_email(signed_in, admin):
    typed = {"full_name": " The  Ädmin ", "email": " admin@example.com "}
    assert 'value="The Ädmin"' in signed_in.post("/account/profile", typed, follow=True).text
    admin.refresh_from_db()
    assert (admin.full_name, admin.email) == ("The Ädmin", "admin@example.com")
    signed_in.post("/account/profile", {})
    admin.refresh_from_db()
    assert (admin.full_name, admin.email) == ("", "")


@pytest.mark.parametrize(
    ("name", "email", "cause"),
    [("A <a@b>", "kept@b", "name alone"), ("...", "kept@b", "a letter"), ("A", "kept", "such as")],
)
def test_what_git_would_refuse_is_explained_and_stays_in_the_form(
    signed_in, admin, name, email, cause
):
    page = signed_in.post("/account/profile", {"full_name": name, "email": email})
    assert page.status_code == 422
    assert cause in page.text
    assert f'value="{email}"' in page.text
    admin.refresh_from_db()
    assert admin.email == ""
