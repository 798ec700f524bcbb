"""The server process: its socket, its threads and its worker pools."""

import socket
from collections.abc import Callable, Collection
from functools import partial

from waitress.server import create_server

from lsqwork import limits
from lsqwork.api.process_pool import MAX_WORKERS, ProcessPool
from lsqwork.errors import InputError
from lsqwork.options import Options
from lsqwork.web.app import LOOPBACK_NAMES, create_app
from lsqwork.web.handlers import warm_up

WILDCARD_ADDRESSES = ("0.0.0.0", "::", "")
MAX_CONNECTIONS = 900  # a browser keeps up to six open, and 1,024 is the usual limit on file descriptors
IDLE_CONNECTION_SECONDS = 30
SPARE_THREADS = 8  # for the page, its assets and the 503 responses while both queues are full


def serve(
    host: str, port: int, allowed_hosts: Collection[str], options: Options, on_ready: Callable[[str], None]
) -> None:
    """Serve until interrupted, after calling `on_ready` with the URL. Port 0 selects a free port.

    Raises InputError if `host` and `port` cannot be bound, or if `host` is a wildcard and `allowed_hosts` is empty.
    """
    if host in WILDCARD_ADDRESSES and not allowed_hosts:
        raise InputError("web.no-allowed-host", host=host).with_option("allowed_host")
    if invalid_name := next((name for name in allowed_hosts if {*name} & {*"/* "} or name.count(":") == 1), None):
        raise InputError("web.allowed-host", name=invalid_name).with_option("allowed_host")
    is_shared = bool(allowed_hosts) or host not in LOOPBACK_NAMES
    # With one worker more than there are cores, a slow request leaves enough of them to use every core.
    worker_count = MAX_WORKERS + 1 if is_shared else 2
    create_pool = partial(
        ProcessPool,
        limits.REQUEST_SECONDS,
        worker_count,
        max_queued=limits.QUEUED_REQUESTS,
        max_bytes=limits.WORKER_BYTES,
    )
    with (
        bind_socket(host, port) as listener,
        create_pool(warm_up=partial(warm_up, "check")) as check_pool,
        create_pool(warm_up=partial(warm_up, "fit", "derive")) as report_pool,
    ):
        server = create_server(
            create_app(check_pool.call, report_pool.call, options, [host, *allowed_hosts]),
            sockets=[listener],
            # waitress queues without bound once its threads are taken, so the pools must fill first.
            threads=2 * (worker_count + limits.QUEUED_REQUESTS) + SPARE_THREADS,
            connection_limit=MAX_CONNECTIONS,
            channel_timeout=IDLE_CONNECTION_SECONDS,
            asyncore_use_poll=True,
            max_request_body_size=2 * limits.REQUEST_BYTES,  # above the app's limit, so that the app can explain it
        )
        name = next(iter(allowed_hosts)) if host in WILDCARD_ADDRESSES else host
        on_ready(f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}/")
        server.run()


def bind_socket(host: str, port: int) -> socket.socket:
    """Return a listening socket. Raises InputError if `host` is not an address of this machine or `port` is in use."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if host in LOOPBACK_NAMES:
            raise InputError("web.port", port=port, cause=error.strerror).with_option("port") from None
        raise InputError("web.address", host=host, port=port, cause=error.strerror).with_option("host") from None
