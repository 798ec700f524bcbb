import pytest
from click.testing import CliRunner

from lsqwork import InputError
from lsqwork.cli import main
from lsqwork.web.server import bind_socket


@pytest.fixture
def bound_addresses(monkeypatch):
    """Record the address that the command would bind, without binding it."""
    addresses = []

    def record_address(host, port):
        addresses.append(host)
        raise InputError("web.port", port=port, cause="")

    monkeypatch.setattr("lsqwork.web.server.bind_socket", record_address)
    return addresses


@pytest.mark.parametrize(
    ("arguments", "expected_host"),
    [
        ("", "127.0.0.1"),
        ("--allowed-host lsq.example.edu", "127.0.0.1"),
        ("--host 0.0.0.0 --allowed-host lsq.example.edu", "0.0.0.0"),
    ],
)
def test_only_the_host_option_leaves_loopback(bound_addresses, arguments, expected_host):
    CliRunner().invoke(main, ["serve", *arguments.split()])
    assert bound_addresses == [expected_host]


@pytest.mark.parametrize(
    "arguments",
    [
        "--host 0.0.0.0",
        "--host ::",
        "--allowed-host https://a.example",
        "--allowed-host a.example:80",
        "--allowed-host *",
    ],
)
def test_a_missing_or_invalid_allowed_host_is_refused_before_binding(bound_addresses, arguments):
    result = CliRunner().invoke(main, ["serve", *arguments.split()])
    assert (result.exit_code, bound_addresses) == (2, []) and "--allowed-host" in result.stderr


def test_a_port_in_use_is_explained():
    with bind_socket("127.0.0.1", 0) as listener, pytest.raises(InputError, match="--port"):
        bind_socket("127.0.0.1", listener.getsockname()[1])
