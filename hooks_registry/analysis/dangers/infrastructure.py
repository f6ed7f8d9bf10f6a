"""Commands that delete a service, or data that is kept on another machine."""

import re

from hooks_registry.analysis.dangers.actions import ANY, LATER, Action, ActionTable, Invocation
from hooks_registry.analysis.shell import parse_options

_VERB = "(delete|destroy|remove|rm|rb|del|purge|terminate|teardown|undeploy|deregister|expunge)"
_DELETE = rf"(\w+[:-]){{0,3}}{_VERB}([:-]\w+){{0,6}}"
_LOCAL = (
    r"(config|configure|context|alias|plugins?|extensions?|components|auth|profile|completion"
    r"|delete-cache|cache|local|logs?|search|run)"
)
"""As the first subcommand, these stay on this machine. Later they name a service's parts."""
_OTHER = "(help|read|exec|ssh|list|ls|get|describe|show|create|cp)"
_ON_A_SERVICE = rf"(?!{_LOCAL}([ :]|$))((?!{_OTHER}[ :])\S+ ){{0,5}}(?!{_OTHER}:){_DELETE}"
_SERVICES = (
    "gcloud gsutil bq az azcopy azd doctl hcloud linode-cli linode vultr-cli scw oci ibmcloud "
    "aliyun openstack civo exo yc fly flyctl heroku vercel netlify railway render koyeb wrangler "
    "firebase supabase neonctl neon pscale turso atlas eksctl kops argocd velero databricks "
    "confluent rpk s3cmd s5cmd b2 mc amplify copilot sam cf dokku kamal fastly vault bao consul "
    "etcdctl rabbitmqadmin nats influx modal cloudflared kn faas-cli rosa linstor "
    "stripe twilio auth0 okta sentry-cli sanity contentful shopify sf sfdx jf jfrog temporal "
    "tkn argo gcx upstash aiven avn snow nova cinder lxc incus govc tea wandb hf "
    "ceph rados rbd radosgw-admin pulsar-admin pulsarctl kafkactl kaf multipass lakectl ccloud "
    "astra cqlctl ticloud xata qovery northflank porter convox scalingo clever upsun platform "
    "terminus okteto upctl ionosctl stackit kaggle clearml comet prefect dagster-cloud zenml "
    "appwrite nhost deployctl algolia pinecone pc ovhcloud tccli ossutil coscli obsutil gdrive "
    "op bw bws hub convex "
    "juju tctl huggingface-cli doppler infisical cockroach elastic ecctl pulp grafanactl"
)
_RESOURCE = (
    "(cluster|bucket|instance|server|vm|droplet|database|db|app|project|site|stack|deployment"
    "|volume|repo|repository|snapshot|topic|queue|stream|zone|domain|service|secret|backup"
    "|pool|table|collection|namespace|tenant|machine|dataset|warehouse|registry|subscription"
    "|environment|org|organization|team|function|release|pipeline|index|vault|nodepool)s?"
)

_TOOLS = ActionTable(
    {
        ANY: rf"(\S+ ){{0,2}}((\S+:)?{_RESOURCE}[ :-](delete|destroy|terminate|purge)"
        rf"|(delete|destroy|terminate|purge)[ :_-]?{_RESOURCE}|undeploy|deprovision"
        rf"|{_VERB} (s3|gs|az|r2|oss|oci|docker|hdfs)://\S+)",
        _SERVICES: _ON_A_SERVICE,
        "aws": r"s3 (rm|rb|mv s3:\S+)"
        r"|\S+ ((batch|admin|force)-)?(delete|terminate|purge|deregister)(-\S+)?"
        r"|kms schedule-key-deletion|ec2 release-(address|hosts)|organizations close-account",
        "terraform tofu terragrunt pulumi cdk cdktf terramate terraspace": (
            "(run-all |run |stack )?destroy|state (rm|delete)|stack rm|down|workspace delete"
        ),
        "kubectl oc k microk8s k3s": "(kubectl )?(delete|drain)",
        "helm": "uninstall|delete|del|un",
        "helmfile skaffold kapp tanka tk flux istioctl": f"{LATER}(destroy|delete|uninstall)",
        "serverless sls sst chalice zappa": "remove|delete|undeploy",
        "vagrant": "destroy",
        "azd railway": "down",
        "virsh": r"undefine|(vol|pool|snapshot)-(delete|wipe)",
        "swift": "delete",
        "dvc": Action("gc", needs="-c|--cloud"),
        "rsync": Action(r"(\S+ )+[\w@.-]+:\S*$", needs=r"--del\S*", unless=r"-[a-zA-Z]*n[a-zA-Z]*"),
        "eb": "terminate",
        "gcloud az": rf"((alpha|beta) )?(run|search) {LATER}delete",
        "firebase": "hosting:disable",
        "vault bao": "(secrets|auth) disable",
        "nomad": "(job )?stop|(volume|namespace|var) (delete|purge)",
        "gh glab": r"(repo|project|issue|gist|secret|variable|run|label|cache|(ssh|gpg)-key"
        r"|codespace) (delete|remove)|repo deploy-key delete",
        "docker podman nerdctl": "system (prune|reset)|volume (rm|remove|prune)"
        "|(stack|service|secret|config|node) (rm|remove|down)|swarm leave",
        "rclone": "delete|deletefile|purge|cleanup|rmdirs?|(sync|move) (\\S+ )+[\\w-]+:\\S*",
        "restic borg kopia": f"{LATER}(forget|prune|delete)",
        "skopeo crane gcrane regctl oras": rf"(\w+ )?{_VERB}",
        "rabbitmqctl": r"(delete|purge)_\w+|(force_)?reset",
        "kafka-delete-records": ".*",
        "hdfs hadoop": Action("d?fs", needs="-rmr?|-expunge"),
        "kafka-topics kafka-consumer-groups": Action(".*", needs="--delete"),
    },
    {
        "terraform tofu terragrunt": Action(f"{LATER}apply", needs="--?destroy"),
        "docker podman nerdctl docker-compose podman-compose": Action(
            f"{LATER}down", needs="-v|--volumes"
        ),
        "aws": Action("s3 sync", needs=r"--delete"),
        "gsutil gcloud": Action(
            f"{LATER}rsync", needs=r"-r?dr?|--delete-unmatched\S*", unless="-n"
        ),
        "mc s3cmd s5cmd": Action("mirror|sync", needs="--remove|--delete(-removed)?"),
        "gh glab": Action("api", needs="(-X|--method)[ =]?(?i:delete)"),
        "gh": Action("api graphql", needs=r"\S*mutation\S*\bdelete[A-Z]\S*"),
        ANY: Action(f"{LATER}(api|rest|request|curl)", needs="(-X|-m|--method)[ =]?(?i:delete)"),
    },
    # What these delete is on this machine, and is made again in a minute.
    but="ip nft kind k3d minikube rails ember make just task npm pnpm yarn bun cargo go",
)
_URL = re.compile(r"(https?://)?([^/@\s]*@)?(?P<host>[\w-]+(\.[\w-]+)+)(:\d+)?([/?]|$)")
_THIS_MACHINE = re.compile(r"127\..*|0\.0\.0\.0|.*\.(localhost|test)|host\.docker\.internal")
_CURL_VALUED = "-X --request --method -H --header -d --data -o --output -u --user -b -c -w -A -K"


def tears_down(call: Invocation) -> bool:
    return _TOOLS.lists(call) or _sends_delete(call)


def _sends_delete(call: Invocation) -> bool:
    """Whether it sends an HTTP DELETE to a host that is named, and is not this machine."""
    if call.program not in ("curl", "wget", "http", "https", "xh"):
        return False
    options = parse_options(call.words, _CURL_VALUED)
    method = options.value("-X --request --method") or next(iter(options.operands), "")
    urls = (_URL.match(text) for text in options.texts)
    return str(method).upper() == "DELETE" and any(
        url and not _THIS_MACHINE.fullmatch(url["host"]) for url in urls
    )
