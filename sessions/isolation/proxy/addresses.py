"""Which addresses belong to this machine, and which to a private network. Nothing is looked up."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

Address = IPv4Address | IPv6Address

_NAT64 = ip_network("64:ff9b::/96")


def literal_address(host: str) -> Address | None:
    """The address that `host` spells, in any form such as 127.1, or that it means by convention."""
    name = host.lower().strip("[]").rstrip(".")
    try:
        return ip_address(socket.getaddrinfo(name, None, flags=socket.AI_NUMERICHOST)[0][4][0])
    except (OSError, ValueError):
        return ip_address("127.0.0.1") if f".{name}".endswith(".localhost") else None


def is_local(address: Address) -> bool:
    """Whether it leads to this machine, or to its link, where a cloud serves its credentials."""
    address = _unwrapped(address)
    return address.is_loopback or address.is_unspecified or address.is_link_local


def is_private(address: Address) -> bool:
    """Whether it is anything but an address of one host on the internet."""
    address = _unwrapped(address)
    site_local = isinstance(address, IPv6Address) and address.is_site_local
    return not address.is_global or address.is_multicast or address.is_reserved or site_local


def _unwrapped(address: Address) -> Address:
    """The IPv4 address that an IPv6 one stands for."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address
