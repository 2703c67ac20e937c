"""The cluster that `--workers` starts serves only the process that started it."""

import ssl
import sys

import psutil
import pytest
from distributed import Client, Security
from distributed.comm import connect

from harness import UserError
from harness.features.cluster import open_worker_pool


@pytest.fixture(scope="module")
def client():
    with open_worker_pool(None, 1) as pool:
        yield pool.client


def dask_addresses(client):
    """The scheduler's, the worker's, and that of the worker's supervisor."""
    ((worker, facts),) = client.scheduler_info()["workers"].items()
    return [client.scheduler.address, worker, facts["nanny"]]


@pytest.mark.slow
def test_nothing_listens_but_dasks_tls_ports_on_loopback(client):
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [socket for process in family for socket in process.net_connections() if socket.status == "LISTEN"]
    assert {f"tls://{socket.laddr.ip}:{socket.laddr.port}" for socket in sockets} == set(dask_addresses(client))
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}


@pytest.mark.slow
def test_a_client_without_the_key_is_refused(client):
    with pytest.raises(OSError, match=r"Timed out|reset by peer|closed"):
        Client(client.scheduler.address.replace("tls:", "tcp:"), timeout=1, set_as_default=False)
    assert client.submit(abs, -1).result() == 1


@pytest.mark.slow
def test_every_port_answers_only_to_the_clusters_own_key(client):
    async def identity(address, context):
        comm = await connect(address, timeout=1 if context is not own_key else 30, ssl_context=context)
        await comm.write({"op": "identity"})
        answer = await comm.read()
        await comm.close()
        return answer["type"]

    own_key = client.security.get_connection_args("client")["ssl_context"]
    no_key = ssl.create_default_context()
    another_key = Security.temporary().get_connection_args("client")["ssl_context"]
    # These two do not check the server's certificate, so any refusal is the cluster's.
    for context in (no_key, another_key):
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    for address in dask_addresses(client):
        assert client.sync(identity, address, own_key)
        for context in (no_key, another_key):
            with pytest.raises(OSError):  # noqa: PT011
                client.sync(identity, address, context)


def test_without_cryptography_no_cluster_starts(monkeypatch):
    monkeypatch.setitem(sys.modules, "cryptography", None)
    with pytest.raises(UserError, match="`cluster` extra"), open_worker_pool(None, 1):
        pass
