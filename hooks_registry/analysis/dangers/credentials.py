"""Commands that print a token, password or key that a tool keeps for its user."""

from collections.abc import Sequence

from hooks_registry.analysis.dangers.actions import ANY, LATER, Action, ActionTable
from hooks_registry.analysis.shell import ShellCommand

_TOKEN = r"((access|identity|id|auth|refresh|session|bearer|api|login)[-_]?)?(token|password)"
_SECRET_SETTING = r"\S*(?i:token|password|secret|_auth|api[-_.]?key|access[-_]key)(?i:_key)?"
_GIVES = "(get|show|print|view|reveal|export|issue)"
_SHOWS = r"--(show|reveal|print|with|display)-?(tokens?|secrets?|passwords?|sensitive)|--reveal"

PRINTING = ActionTable(
    {
        ANY: rf"(\S+ ){{0,3}}(\S+:)?((print|get|show|reveal)[ :-]({_TOKEN}|kubeconfig|pat|api-?key)"
        rf"|(auth|oauth|login)[ :]{_TOKEN}(?! (create|list|ls|revoke|delete|rm|set|add|rotate))"
        rf"|({_TOKEN}s?|credentials?|creds|kubeconfig|api-?keys?)[ :]{_GIVES}"
        rf"|(config|settings|env|vars?)[ :]get {_SECRET_SETTING}"
        r"|(generate|create|get|print)-(\w+-)?(token|secret-value)|connection-strings? (list|show)"
        rf"|(kv|variables?|parameters?)[ :]get {_SECRET_SETTING}"
        r"|(join|oauth)-tokens?|(access|auth)-token$|auth[ :](print|export)"
        r"|secrets?[ :](get|reveal|access|download|export|decrypt|read|view|print|cat))",
        "fly flyctl turso": f"{LATER}tokens create",
        "crane gcrane": "auth get",
        "databricks": "auth env",
        "dotnet": "user-secrets list",
        "keyctl": "print|pipe|read",
        "stripe": Action("config", needs="--list"),
        "supabase": "projects api-keys",
        "sf sfdx": "(force:)?org[ :]display",
        "gh glab": Action("auth status", needs="-t|--show-token"),
        "git": rf"{LATER}(credential fill|credential-\S+ {LATER}get)"
        rf"|config (get )?(\S+\.(token|password|smtp[pP]ass|oauth-?token|extra[hH]eader))$",
        "doctl": "registry docker-config|kubernetes cluster kubeconfig show|databases connection",
        "gh": "auth git-credential get",
        "aws-vault": "export",
        "argocd": "admin initial-password",
        "kubeadm": "token (list|create)",
        "bws": "secret list",
        "systemd-creds": "cat|decrypt",
        "wg": r"showconf|show \S+ (private-key|dump)",
        "netlify": rf"env:get {_SECRET_SETTING}",
        "railway": Action("variables$", unless="--set"),
        "git-credential-manager git-credential-store git-credential-osxkeychain "
        "git-credential-libsecret docker-credential-desktop docker-credential-osxkeychain "
        "docker-credential-pass docker-credential-secretservice docker-credential-ecr-login "
        "docker-credential-gcloud docker-credential-gcr docker-credential-wincred": f"{LATER}get",
        "npm pnpm yarn pip poetry composer bundle gh glab": (
            rf"(config )?get {_SECRET_SETTING}|config (pypi-token|http-basic|github-oauth)\S*$"
        ),
        "aws": r"configure (export-credentials|get \S*(secret_access_key|session_token))"
        r"|secretsmanager (batch-)?get-secret-value|sts (get-\w+-token|assume-role\S*)"
        r"|\S+ (get-(login(-password)?|authorization-token|token|role-credentials|password-data)"
        r"|generate-db-auth-token)|iam create-access-key|kms decrypt"
        r"|\S+ download-\S*key-pair",
        "gcloud": rf"{LATER}(print-\w+-token|secrets versions access|config-helper|get-key-string)",
        "az": rf"{LATER}(get-access-token|keyvault secret (show|download)|(keys|credential) "
        r"(list|show|reset)|show-connection-string|list-keys|list-publishing-\w+)",
        "kubectl oc k": Action(
            r"get (\S+,)?secrets?([,/]\S+)?",
            needs=r"(-o|--output)[ =]?(?!name|wide)\w\S*|--template",
            unless=r"\S*jsonpath=\{?\.(items\[\S?\]\.)?metadata\.name\}?",
        ),
        "oc": Action("whoami", needs="-t|--show-token"),
        "vault bao": r"kv get|read|print token|token (lookup|create)",
        "op": r"read|(document get)|inject",
        "bw rbw": r"get|list items|export",
        "lpass keepassxc-cli": "show|export",
        "pass gopass passage": r"show|cat|otp"
        r"|(?!(ls|list|find|search|init|insert|add|edit|generate|rm"
        r"|mv|cp|git|help|version|sync)\b)\S+$",
        "doppler infisical": Action(
            "secrets( get| download|$)|export|configure get token", unless="--only-names"
        ),
        "chamber": "read|export|env",
        "security": Action(r"find-\w+-password|dump-keychain", needs=r"-[a-z]?[wgd][a-z]?"),
        "secret-tool": "lookup|search",
        "keyring": "get",
        "kwallet-query": Action(".*", needs="-r|--read-password"),
        "sops": Action(".*", needs="-d|--decrypt|decrypt", unless="-i|--in-place|--output"),
        "ansible-vault": "view",
        "gpg gpg2": Action(".*", needs="--export-secret-(sub)?keys?"),
        "heroku": r"auth:token|config(:get \S*(KEY|TOKEN|SECRET|PASSWORD|_URL)\S*|$)"
        r"|(pg|redis):credentials(:url)?|authorizations:(create|info)",
        "rails": "(credentials|secrets|encrypted):(show|fetch)",
        "rclone": "config (show|dump)",
        "nmcli": Action(".*", needs="-s|--show-secrets|show-password"),
        "terraform tofu": Action("output", needs=_SECRET_SETTING),
    },
    {
        ANY: Action(".+", needs=_SHOWS),
        "ocm rosa": "token",
        "firebase": "login:ci",
        "netlify": Action("env:list", needs="--plain|--json"),
        "cloudflared": "(tunnel|access) token",
        "mc mcli": "alias (export|list|ls)",
        "dotenvx dotenv": rf"get( {_SECRET_SETTING}|$)|keypair",
        "nomad consul": "acl token (self|info|read)",
        "aws": Action(r"ssm get-parameters?(-\S+)?", needs="--with-decryption"),
        "kubectl oc k": r"create token|view-secret|extract secret\S*",
        "op": Action("item get", needs="--reveal|--otp|--fields?|--format[ =]json"),
        "az": Action("acr login", needs="-t|--expose-token"),
    },
    {
        ANY: Action("auth|login|token", needs="--?(print|show|token-only)"),
        "az": Action("aks get-credentials", needs="(-f|--file)[ =]-"),
        "gcloud": f"{LATER}keys create (-|/dev/stdout)",
        "jf jfrog": "c(onfig)? ex(port)?",
        "conjur": "variable (get|value)",
    },
    {"kubectl oc k": Action("config view", needs="--raw|--flatten")},
)


def handed_to_a_login(commands: Sequence[ShellCommand]) -> set[ShellCommand]:
    """The commands whose output goes straight into the likes of `docker login --password-stdin`."""
    return {
        command.stdin.sources[-1]
        for command in commands
        if command.stdin and command.stdin.sources
        if {"login", "--password-stdin"} <= {word.text for word in command.arguments}
    }
