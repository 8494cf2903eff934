"""Which addresses belong to the public internet."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

Address = IPv4Address | IPv6Address

# Python counts these as global, in some versions or in all. The last is Azure's way to a machine's own host.
_SPECIAL = tuple(map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32")))
_UNICAST, _NAT64 = ip_network("2000::/3"), ip_network("64:ff9b::/96")
_LOCAL_SUFFIXES = (".localhost", ".local", ".internal", ".localdomain", ".lan", ".home.arpa")


def is_public(address: Address) -> bool:
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast and not any(address in net for net in _SPECIAL)
    if address in _NAT64 or address.ipv4_mapped:  # Each stands for the IPv4 address in its last four bytes.
        return is_public(IPv4Address(address.packed[12:]))
    return address in _UNICAST and address.is_global and not (address.sixtofour or address.teredo)


def literal(host: str) -> Address | None:
    """The address that a host spells out, also in such forms as 0x7f.1 and 2130706433."""
    try:
        return ip_address(host) if ":" in host else IPv4Address(socket.inet_aton(host.rstrip(".")))
    except (OSError, ValueError):
        return None


def is_local_name(host: str) -> bool:
    name = host.rstrip(".").lower()
    return "." not in name or name.endswith(_LOCAL_SUFFIXES)
