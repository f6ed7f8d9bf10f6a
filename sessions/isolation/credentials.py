"""The variables by which the CLI finds, and signs in to, a model."""

import re
from collections.abc import Mapping
from urllib.parse import unquote, urlsplit

PROVIDERS = ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD")
PROVIDER_SWITCHES = tuple(f"CLAUDE_CODE_USE_{provider}" for provider in PROVIDERS)
KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")
CA_BUNDLES = (
    "NODE_EXTRA_CA_CERTS",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
)
LOCALE = ("LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "TZ", "USER")
TUNING = (
    "API_TIMEOUT_MS",
    "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
    "CLAUDE_CODE_MAX_RETRIES",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_PROMPT_CACHING",
    "DISABLE_TELEMETRY",
)
# Variables that name a file holding a credential.
CREDENTIAL_FILES = (
    "ANTHROPIC_IDENTITY_TOKEN_FILE",
    "AWS_CONFIG_FILE",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AZURE_CLIENT_CERTIFICATE_PATH",
    "AZURE_FEDERATED_TOKEN_FILE",
    "CLAUDE_CODE_CLIENT_KEY",
    "GOOGLE_APPLICATION_CREDENTIALS",
)

_MODEL_PREFIXES = (
    "ANTHROPIC_",
    "CLAUDE_CODE_CLIENT_CERT",
    "CLAUDE_CODE_CLIENT_KEY",
    *PROVIDER_SWITCHES,
    *(f"CLAUDE_CODE_SKIP_{provider}_AUTH" for provider in PROVIDERS),
)
_CLOUD_PREFIXES = (
    "AWS_",
    "AZURE_",
    "CLOUD_ML_REGION",
    "CLOUDSDK_CONFIG",
    "DEFAULT_IDENTITY_CLIENT_ID",
    "GCE_METADATA_",
    "GCLOUD_PROJECT",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "GOOGLE_CLOUD_",
    "GOOGLE_EXTERNAL_ACCOUNT_",
    # Azure's managed identities.
    *("IDENTITY_ENDPOINT", "IDENTITY_HEADER", "IDENTITY_SERVER_THUMBPRINT"),
    *("IMDS_ENDPOINT", "MSI_ENDPOINT", "MSI_SECRET"),
    "VERTEX_REGION_",
)
_SECRET_NAME = re.compile(
    r"_(API_KEY|ACCESS_KEY|TOKEN|TOKEN_BEDROCK|SECRET|PASSWORD|PASSPHRASE)$|^IDENTITY_HEADER$"
)
_SECRET_HEADER = re.compile(
    r"^([\w-]*(?:auth|key|token|secret)[\w-]*): *(?:Bearer )?(.+)", re.I | re.M
)
_URL_PASSWORD = re.compile(r"(?:\w+://)?[^/:]*:([^/]+)@")


def model_credentials(environ: Mapping[str, str]) -> dict[str, str]:
    """The variables that the CLI needs to reach a model. A cloud's count only if it is chosen."""
    prefixes = _MODEL_PREFIXES + (_CLOUD_PREFIXES if uses_cloud_provider(environ) else ())
    return {
        name: value
        for name, value in environ.items()
        if value and (name.startswith(prefixes) or name in PROXIES + CA_BUNDLES + TUNING)
    }


def uses_cloud_provider(environ: Mapping[str, str]) -> bool:
    switches = (environ.get(name, "").strip().lower() for name in PROVIDER_SWITCHES)
    return any(switch in {"1", "true", "yes", "on"} for switch in switches)


def signs_in_from_home(environ: Mapping[str, str]) -> bool:
    """Whether files and helper programs in the user's home may provide the credential."""
    return uses_cloud_provider(environ) or bool(environ.get("ANTHROPIC_PROFILE", "").strip())


def has_credentials(environ: Mapping[str, str]) -> bool:
    names = (*KEYS, "ANTHROPIC_FEDERATION_RULE_ID")
    return signs_in_from_home(environ) or any(environ.get(name, "").strip() for name in names)


def goes_to_anthropic(environ: Mapping[str, str]) -> bool:
    host = urlsplit(environ.get("ANTHROPIC_BASE_URL", "")).hostname
    return not uses_cloud_provider(environ) and host in (None, "api.anthropic.com")


def credential_values(environ: Mapping[str, str]) -> dict[str, str]:
    """The secret parts of `model_credentials`, by name, for masking."""
    secret = {}
    for name, value in model_credentials(environ).items():
        if _SECRET_NAME.search(name):
            secret[name] = value.strip()
        elif name == "ANTHROPIC_CUSTOM_HEADERS":
            for header, content in _SECRET_HEADER.findall(value):
                secret[header.upper().replace("-", "_")] = content.strip()
        elif password := _URL_PASSWORD.match(value):
            secret[name] = unquote(password[1])
    return {name: value for name, value in secret.items() if value}


def is_hidden_from_bash(name: str) -> bool:
    return name.startswith(_MODEL_PREFIXES + _CLOUD_PREFIXES)
