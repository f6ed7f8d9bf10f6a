"""Nothing here connects or looks a name up."""

import pytest

from sessions.isolation.proxy.addresses import company_proxy, is_local, is_private, literal_address

LOCAL = "127.1 0x7f000001 0.0.0.0 [::] [::1] [::ffff:127.0.0.1] a.localhost. 169.254.0.1 [fe80::1]"
PRIVATE = (
    "10.0.0.1 172.16.0.1 192.168.0.1 100.64.0.1 198.18.0.1 224.0.0.1 [fd00::1] [fec0::1] "
    "[::ffff:10.0.0.1] [64:ff9b::10.0.0.1] [64:ff9b:1::1] [2002:a00:1::] [::10.0.0.1]"
)
PUBLIC = "8.8.8.8 [2606:4700::1] [::ffff:8.8.8.8] [64:ff9b::8.8.8.8]"


@pytest.mark.parametrize(
    ("hosts", "local", "private"),
    [(LOCAL, True, True), (PRIVATE, False, True), (PUBLIC, False, False)],
)
def test_addresses_are_told_apart(hosts, local, private):
    for host in hosts.split():
        address = literal_address(host)
        assert (is_local(address), is_private(address)) == (local, private), host


@pytest.mark.parametrize(
    ("no_proxy", "host", "direct"),
    [
        ("*", "a.test", True),
        ("b.test a.test", "x.a.test", True),
        ("*.a.test", "x.a.test", True),
        ("a.test", "data.test", False),
        ("a.test:443", "a.test", True),
        ("a.test:80", "a.test", False),
        ("10.0.0.0/8", "10.1.2.3", True),
        ("10.0.0.0/8", "192.168.0.1", False),
        ("fd00::1", "[fd00::1]", True),
    ],
)
def test_no_proxy(no_proxy, host, direct):
    environ = {"HTTPS_PROXY": "proxy.test:3128", "NO_PROXY": no_proxy}
    assert (company_proxy(environ, host, 443, plain=False) is None) == direct


@pytest.mark.parametrize("url", ["socks5://me:word@proxy.test:1080", "http://me:word@proxy.test:x"])
def test_an_unusable_proxy_is_an_error_that_keeps_its_password_back(url):
    with pytest.raises(OSError, match=r"^the worker's proxy variable is not an http or https URL$"):
        company_proxy({"HTTPS_PROXY": url}, "a.test", 443, plain=False)
