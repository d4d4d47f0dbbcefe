"""Pure rules. Nothing here opens a socket."""

from ipaddress import ip_address

import pytest

from agenthost.sandbox.egress import is_public
from agenthost.wire.work import branch_name

NOT_PUBLIC = """127.0.0.1 127.8.8.8 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.0.7 100.64.0.1 224.0.0.1 192.0.0.9
    255.255.255.255 :: ::1 fe80::1 fd00::1 ff02::1 ::ffff:127.0.0.1 64:ff9b::a00:1 2002:a00:1:: 2001::1""".split()  # noqa: SIM905


def test_only_public_addresses_may_be_reached():
    assert [address for address in NOT_PUBLIC if is_public(ip_address(address))] == []
    assert all(is_public(ip_address(address)) for address in ("93.184.215.14", "2606:2800::1"))


@pytest.mark.parametrize("name", ["", "-x", "a:b", "a b", "a..b", "a*", "a.lock", "a/", "@{1}", "a\0"])
def test_a_branch_cannot_be_an_option_or_a_refspec(name):
    with pytest.raises(ValueError, match="Git branch"):
        branch_name(name)
