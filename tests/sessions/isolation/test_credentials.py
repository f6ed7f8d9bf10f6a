import pytest

from sessions.isolation import credential_values, has_credentials, model_credentials


@pytest.mark.parametrize(
    ("environ", "expected"),
    [
        ({"ANTHROPIC_API_KEY": "key"}, True),
        ({"ANTHROPIC_AUTH_TOKEN": "token"}, True),
        ({"CLAUDE_CODE_USE_VERTEX": "true"}, True),
        ({"ANTHROPIC_FEDERATION_RULE_ID": "fdrl_1", "ANTHROPIC_IDENTITY_TOKEN_FILE": "/t"}, True),
        ({"ANTHROPIC_PROFILE": "work"}, True),
        ({"ANTHROPIC_API_KEY": " "}, False),
        ({"CLAUDE_CODE_USE_BEDROCK": "0", "AWS_SECRET_ACCESS_KEY": "key"}, False),
        ({"CLAUDE_CODE_OAUTH_TOKEN": "token"}, False),
    ],
)
def test_a_key_a_gateway_token_or_a_provider_counts_as_credentials(environ, expected):
    assert has_credentials(environ) is expected


def test_a_clouds_variables_pass_only_while_a_provider_is_chosen():
    cloud = {"AWS_SECRET_ACCESS_KEY": "key", "CLAUDE_CODE_USE_BEDROCK": "1"}

    assert model_credentials(cloud | {"REDIS_URL": "redis://"}) == cloud
    assert model_credentials({"AWS_SECRET_ACCESS_KEY": "key"}) == {}


def test_azures_managed_identity_passes_and_its_secret_is_masked():
    environ = {"IDENTITY_ENDPOINT": "http://a", "IDENTITY_HEADER": "the-header"}
    environ |= {"CLAUDE_CODE_USE_FOUNDRY": "1"}

    assert model_credentials(environ) == environ
    assert credential_values(environ) == {"IDENTITY_HEADER": "the-header"}


def test_only_the_secret_parts_are_masked():
    values = credential_values(
        {
            "ANTHROPIC_API_KEY": "the-key\n",
            "ANTHROPIC_BASE_URL": "https://gateway.test:8443/v1",
            "ANTHROPIC_CUSTOM_HEADERS": "X-Team: docs\nAuthorization: Bearer the-token",
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "32000",
            "HTTPS_PROXY": "http://me:the%40password@proxy.test:3128",
        }
    )

    assert set(values.values()) == {"the-key", "the-token", "the@password"}
