"""The files that commonly hold secrets, and their harmless look-alikes."""

ENV_FILES = (".env", ".env.*", ".env-*", ".env_*", "*.env", ".envrc", ".envrc.*", ".dev.vars")
KEYS = (
    ".ssh",
    ".gnupg",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ecdsa_sk",
    "id_ed25519",
    "id_ed25519_sk",
    "ssh_host_*_key",
    "*.pem",
    "*.key",
    "*.p12",
    "*.pfx",
    "*.ppk",
    "*.jks",
    "*.keystore",
)
CREDENTIALS = (
    ".aws",
    "~/.azure",
    "~/.oci",
    "**/.config/gcloud",
    "**/.config/doctl",
    "**/.config/gh/hosts.yml",
    "**/.config/rclone/rclone.conf",
    "**/.config/containers/auth.json",
    "**/.kube/config",
    "**/.docker/config.json",
    "**/.cargo/credentials",
    "**/.cargo/credentials.toml",
    "**/.gem/credentials",
    "**/.terraform.d/credentials.tfrc.json",
    "**/.claude/.credentials.json",
    "**/.cache/huggingface/token",
    # A project's own .npmrc holds settings, and npm must read it.
    "~/.npmrc",
    "~/.m2/settings.xml",
    ".pypirc",
    ".netrc",
    ".git-credentials",
    ".pgpass",
    ".my.cnf",
    ".s3cfg",
    ".boto",
    ".vault-token",
    "credentials.json",
    "application_default_credentials.json",
    "service[-_]account*.json",
    "client_secret*.json",
    "/etc/shadow",
)
SECRETS = (*ENV_FILES, *KEYS, *CREDENTIALS)

_EXAMPLES = ("example", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema")
_CERTIFICATES = ("*cert", "*certs", "*certificate", "*certificates", "*crt", "*chain", "*bundle")
LOOK_ALIKES = (
    *(f"*[-_.]{word}" for word in _EXAMPLES),
    *(f"*[-_.]{word}.{{local,env,json,pem,key}}" for word in _EXAMPLES),
    *(f"{word}.env" for word in _EXAMPLES),
    ".env.*{md,js,ts,py}",
    "*.pub",
    "known_hosts",
    *(f"{name}.pem" for name in _CERTIFICATES),
    "{ca,*[-_.]ca,rootCA,roots,public,pubkey,*[-_.]pub,*[-_.]public,public[-_]key}.pem",
    "{public,pubkey,*[-_.]pub,*[-_.]public}.key",
    "debug.keystore",
    "/etc/ssl/certs",
    "/etc/pki/ca-trust",
    "/usr/share",
    "/usr/lib",
    # A virtual environment may be called .env, and packages bring certificates and test keys.
    ".env/",
    "site-packages/",
    "node_modules/",
)
