"""The files that commonly hold secrets, and their harmless look-alikes."""

import re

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
    "kubeconfig",
    "*.kubeconfig",
    "*.keytab",
    "*.kdbx",
    "_netrc",
    ".authinfo",
    ".mylogin.cnf",
    ".dockercfg",
    ".passwd-s3fs",
    ".smbcredentials",
    ".vault[-_]pass*",
    "**/.config/hub",
    "**/.config/pypoetry/auth.toml",
    "/etc/shadow",
    "/etc/gshadow",
    "/etc/kubernetes/*.conf",
    "/etc/rancher/*/{k3s,rke2}.yaml",
    "/etc/mysql/debian.cnf",
    "/etc/ssl/private",
    "/etc/wireguard",
)
SECRETS = (*ENV_FILES, *KEYS, *CREDENTIALS)

_NAMED_FOR_A_SECRET = (
    r"(.*[-_.])?(credentials?|creds?|auth|oauth2?|tokens?|secrets?|passwords?|api[-_]?keys?"
    r"|(ht)?passwd|netrc|logins?|accesstokens|cookies?|keyring|keypair|wallet|authenticator)"
    r"([-_.]?(cache|store|config)\d?)?"
    r"(\.(json|toml|ya?ml|ini|cfg|conf|xml|txt|db|properties|dat|bin|csv|sqlite))?"
)
_SERVICES = (
    "(mc|mcli|fly|heroku|kaggle|sentry|cloudflare|netlify|vercel|railway|render|neonctl|turso"
    "|supabase|stripe|twilio-cli|datadog|newrelic|pagerduty-cli|doppler|infisical|sanity|jira"
    "|contentful|buildkite|circleci|codefresh|harness|spacelift|koyeb|akamai|fastly|upcloud|ionosctl"
    "|vultr|equinix|metal|confluent|rpk|temporalio|prefect|dagster|pinecone|replicate|runpod|wandb"
    "|comet|openai|anthropic|rancher|okteto|cloudsmith|jfrog|snyk|gitea|forgejo|slack|anaconda)"
)
"""Their command lines keep a token among their settings."""
_IN_HOME = r"""
    (\.|TOOL/)SERVICE/[^/]*(\.(json|toml|ya?ml|ini|cfg|conf)|config|settings|accounts/[^/]+)
    \.(gitcookies|vsce|ovsx|hgrc|arcrc|contentfulrc\.json|clasprc\.json|gemrc|curlrc|wgetrc)
    \.(databrickscfg|terraformrc|tofurc|sentryclirc|yarnrc(\.yml)?|bunfig\.toml|pg_service\.conf)
    \.(msmtprc|fetchmailrc|ossutilconfig|edgerc|dogrc|wakatime\.cfg|transifexrc|rclone\.conf)
    \.(claude\.json|b2_account_info|cdsapirc|osc?rc|password-store/.*|cloudflared/.*\.json)
    \.(gradle/gradle\.properties|m2/settings-security\.xml|bundle/config|hex/hex\.config)
    \.(nuget/nuget/nuget\.config|kaggle/.*|dbt/profiles\.yml|snowsql/config|modal\.toml)
    \.(snowflake/(config|connections)\.toml|fly/config\.yml|railway/config\.json|expo/state\.json)
    \.(circleci/cli\.yml|travis/config\.yml|doppler/\.doppler\.yaml|mc/config\.json|talos/config)
    \.(aliyun/config\.json|bluemix/config\.json|cf/config\.json|sfdx/.*\.json|kube/[^/]*\.ya?ml)
    \.(kube/config[^/]*|jfrog/jfrog-cli\.conf[^/]*|subversion/auth/.*|ngrok2/ngrok\.yml)
    \.(netlify/config\.json|wrangler/config/.*|argocd/config|lpass/.*|op/config|vultr-cli\.yaml)
    \.local/share/(keyrings|python_keyring|kwalletd|uv/credentials)/.*
    \.(sbt/([^/]+/)?[^/]*credentials[^/]*|lein/credentials\.clj.*|config/nuget/nuget\.config)
    \.(gemini/oauth_creds\.json|aider\.conf\.yml|continue/config\.(json|yaml))
    \.(rclone/.*|s3ql/authinfo2|mbsyncrc|offlineimaprc)
    \.(linode-cli|scwrc|civo\.json|ovh\.conf|tccli/.*\.credential|cos\.conf)
    \.(tsh/keys/.*|vagrant\.d/data/[^/]*token|chef/.*\.rb|ansible/galaxy_token|step/secrets/.*)
    \.(convex/config\.json|serverlessrc|amplify/admin/config\.json|sf/.*\.json)
    \.(influxdbv2/configs|clickhouse-client/config\.[a-z]+|cassandra/cqlshrc|mongorc\.js|usqlpass)
    \.(mozilla/firefox/[^/]+/(key4\.db|logins\.json|cookies\.sqlite)|pki/nssdb/key4\.db)
    TOOL/(google-chrome|google/chrome|chromium|microsoft-edge)/[^/]+/(cookies|login\sdata)
    TOOL/(bitwarden\scli/data\.json|atlascli/config\.toml|planetscale/.*|cachix/cachix\.dhall)
    TOOL/(io\.datasette\.llm/keys\.json|age/keys\.txt)
    TOOL/(lab/lab\.toml|yandex-cloud/config\.yaml|shopify-cli-kit-nodejs/config\.json)
    \.(gitlab-runner/config\.toml|python-gitlab\.cfg|renviron|odbc\.ini|pgadmin/.*\.db)
    \.(pause|cabal/config|luarocks/upload_config\.lua|tugboat|gist|jenkins-cli\.yaml|muttrc)
    TOOL/(solana/id\.json|code/user/globalstorage/state\.vscdb|fab/cache\.bin|cabal/config)
    (\.|TOOL/)(pip/pip\.conf|pdm/config\.toml|gem/credentials)
    \.(microsoft/usersecrets/.*|docker/machine/machines/[^/]+/config\.json)
    library/keychains/.*
    TOOL/(glab-cli/config\.yml|tea/config\.yml|netlify/config\.json|\.wrangler/config/.*)
    TOOL/(configstore/(firebase-tools|snyk)\.json|stripe/config\.toml|ngrok/ngrok\.yml)
    TOOL/(hcloud/cli\.toml|scw/config\.yaml|linode-cli|openstack/(clouds|secure)\.yaml)
    TOOL/(helm/(registry/config\.json|repositories\.yaml)|argocd/config|sops/age/.*|op/config)
    TOOL/(github-copilot/(hosts|apps)\.json|pnpm/rc|doctl/.*|turso/settings\.json|exoscale/.*)
    (\.[^/]+|TOOL/[^/]+)/([^/]+/)?NAMED
    \.NAMED
"""
_ELSEWHERE = r"""
    /proc/.+/environ
    (/var)?/run/(secrets|credentials)/(?!.*\.crt$|.*/namespace$).*
    (/var)?/run/(user|containers)/\d+/(containers/)?auth\.json
    /etc/(?!pam\.d/|.*[-_]auth(\.conf)?$)([^/]+/){1,2}NAMED
    /etc/(docker/key\.json|pve/priv/.*|salt/pki/.*|ceph/.*keyring|sssd/sssd\.conf)
    /etc/(openvpn/.*\.ovpn|ipsec\.secrets|grafana/grafana\.ini|gitlab-runner/config\.toml)
    /etc/(master\.passwd|shadow-|security/opasswd|ppp/[a-z]+-secrets|postfix/sasl_passwd)
    /etc/(networkmanager/system-connections/.*|wpa_supplicant/.*\.conf|apt/auth\.conf\.d/.*)
    /var/(lib|snap)/([^/]+/){1,3}(credentials|secrets)/.*
    /var/lib/(kubelet/kubeconfig|rancher/[^/]+/server/(node-)?token|jenkins/secrets/.*)
"""
_TOOL = r"(\.config|\.local/(share|state)|library/(application support|preferences))"
STORED_BY_TOOLS = re.compile(
    f"(~|/root|/home/[^/]+|/users/[^/]+)/({'|'.join(_IN_HOME.split())})|{'|'.join(_ELSEWHERE.split())}".replace(
        "TOOL", _TOOL
    )
    .replace("SERVICE", _SERVICES)
    .replace("NAMED", _NAMED_FOR_A_SECRET),
    re.IGNORECASE,
)
"""Matches the files in which tools keep a sign-in, outside the workspace. `~` is the home folder.

The sandbox shows no person's home folder, so these are judged and need not be searched for.
"""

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
