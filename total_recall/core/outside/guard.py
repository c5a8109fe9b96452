"""Keeps an address that a stranger chose away from this machine and its network."""

import re
import socket
from collections.abc import Callable, Collection, Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from total_recall.core.errors import Failure
from total_recall.core.outside.http import certificates

Resolver = Callable[[str], Sequence[str]]

_PORTS = {"http": 80, "https": 443}
_ADDRESSES_TRIED = 3
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Some Pythons call these global. The last is where Azure's machines reach their host.
_SPECIAL = tuple(
    map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "3fff::/20", "168.63.129.16/32"))
)


class Refused(Failure):
    code = "address_refused"


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(inner)
        if address not in _GLOBAL_UNICAST:
            return False
    is_special = address.is_multicast or any(address in network for network in _SPECIAL)
    return address.is_global and not is_special


def is_allowed(url: httpx.URL, allowed: Collection[str]) -> bool:
    """Whether the user named its host, alone or with its port."""
    hosts = {url.host, url.raw_host.decode()}
    hosts |= {f"[{host}]" for host in hosts}
    names = hosts | {f"{host}:{url.port or _PORTS.get(url.scheme)}" for host in hosts}
    return any(entry.strip().lower().split("://")[-1].rstrip("/") in names for entry in allowed)


def checked_addresses(url: httpx.URL, allowed: Collection[str], resolve: Resolver) -> Sequence[str]:
    """Where a request may connect. One private address among a name's many refuses them all."""
    host = url.raw_host.decode()
    is_host = _literal(host) or re.fullmatch(r"(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?", host)
    if url.scheme not in _PORTS or not is_host or url.userinfo or (url.port or 0) > 65535:
        raise Refused("it is no plain http or https address")
    addresses = _literal(host) or resolve(host)
    if not is_allowed(url, allowed) and not all(is_public(ip_address(one)) for one in addresses):
        raise Refused(f"{host} is not a public address; to allow it, use research.allow_hosts")
    return addresses


def look_up(host: str) -> list[str]:
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except OSError as error:
        raise httpx.ConnectError(str(error)) from None
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


class GuardedTransport(httpx.HTTPTransport):
    """Sees each request, so each redirect too. It uses no proxy, which would resolve names anew."""

    def __init__(self, allowed: Collection[str], resolve: Resolver = look_up) -> None:
        # Two names may share an address, and each must show a certificate of its own.
        super().__init__(verify=certificates(), limits=httpx.Limits(max_keepalive_connections=0))
        self._allowed = allowed
        self._resolve = resolve
        # Whether a request went to a host that the user named, whose pages may be private.
        self.used_exception = False

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        addresses = checked_addresses(request.url, self._allowed, self._resolve)
        self.used_exception |= is_allowed(request.url, self._allowed)
        *earlier, last = addresses[:_ADDRESSES_TRIED]
        for address in earlier:
            try:
                return super().handle_request(_pinned(request, address))
            except (httpx.ConnectError, httpx.ConnectTimeout):
                continue
        return super().handle_request(_pinned(request, last))


def _pinned(request: httpx.Request, address: str) -> httpx.Request:
    """A second look-up of the name could give another address than the one that was checked."""
    return httpx.Request(
        request.method,
        request.url.copy_with(host=address),
        headers=request.headers,
        stream=request.stream,
        extensions={**request.extensions, "sni_hostname": request.url.raw_host.decode()},
    )


def _literal(host: str) -> list[str]:
    """The address that a host spells out, also as 0x7f.1 or 2130706433."""
    try:
        spelt = host if ":" in host else socket.inet_aton(host.removesuffix("."))
        return [str(ip_address(spelt))]
    except (OSError, ValueError):
        return []
