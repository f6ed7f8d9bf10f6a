"""Limits WebFetch and WebSearch to listed hosts."""

from pydantic import Field, field_validator

from hooks_registry.analysis.hosts import Hosts, is_listed, url_host
from hooks_registry.calls import PASS, Answer, Call, deny
from hooks_registry.kind import Config, Kind, Surroundings
from hooks_registry.links import Link


class DomainAllowlist(Config):
    domains: Hosts = Field(
        title="Allowed hosts",
        description="One a line. *.example.com covers its subdomains, but not example.com itself.",
        examples=[["docs.example.com", "*.wiki.example.com"]],
    )

    @field_validator("domains")
    @classmethod
    def _not_empty(cls, domains: list[str]) -> list[str]:
        if not domains:
            raise ValueError("List at least one host.")
        return domains

    def summary(self) -> str:
        return f"Fetches and searches may reach only {', '.join(self.domains)}."


def build(config: DomainAllowlist, surroundings: Surroundings) -> Link:
    allowed = f"Allowed hosts: {', '.join(config.domains)}."
    # The search tool takes no wildcards; each of its domains covers its own subdomains.
    searchable = list(dict.fromkeys(entry.removeprefix("*.") for entry in config.domains))

    def judge_fetch(call: Call) -> Answer:
        host = url_host(call.tool_input.get("url"))
        if host is None:
            return deny(f"That is not a plain http or https URL. {allowed}")
        return PASS if is_listed(host, config.domains) else deny(f"{host} is not listed. {allowed}")

    def narrow_search(call: Call) -> Answer:
        narrowed: list[str] = []
        for wanted in _hosts(call, "allowed_domains") or searchable:
            if wanted in searchable or is_listed(wanted, config.domains):
                narrowed.append(wanted)
            else:
                narrowed += [host for host in searchable if host.endswith(f".{wanted}")]
        blocked = _hosts(call, "blocked_domains")
        narrowed = [host for host in dict.fromkeys(narrowed) if host not in blocked]
        if not narrowed:
            return deny(f"This search covers no listed host. {allowed}")
        # The tool refuses a search that has both lists.
        rest = {key: value for key, value in call.tool_input.items() if key != "blocked_domains"}
        reason = f"Searches need allowed_domains within: {', '.join(searchable)}."
        return Answer(reason=reason, new_input={**rest, "allowed_domains": narrowed})

    judges = {"WebFetch": judge_fetch, "WebSearch": narrow_search}
    return Link(
        judge=lambda call: judges[call.tool_name](call) if call.tool_name in judges else PASS,
        fetchable=tuple(config.domains),
    )


def _hosts(call: Call, field: str) -> list[str]:
    entries = call.tool_input.get(field) or []
    return [url_host(entry) or url_host(f"https://{entry}") or "" for entry in entries]


KIND = Kind(
    name="domain_allowlist",
    title="Domain allowlist",
    description="Lets the agent fetch from and search only the hosts that you list.",
    config=DomainAllowlist,
    build=build,
)
