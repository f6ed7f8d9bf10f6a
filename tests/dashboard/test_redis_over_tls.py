"""Each of the three clients checks the certificate of a `rediss://` server."""

import socket
import subprocess

import pytest
import trustme
from celery import Celery
from channels_redis.utils import create_pool
from kombu.exceptions import OperationalError
from redis import RedisError
from redis.asyncio import Redis

from dashboard import installation
from dashboard.cli.launcher.redis_server import find_server
from dashboard.server.redis_ping import redis_problem
from tests.support.stack import wait_for


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its port, and the file of the authority that vouches for it as 127.0.0.1 alone."""
    folder, authority = tmp_path_factory.mktemp("redis"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "own")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no --loglevel warning"
    flags += " --tls-cert-file own --tls-key-file own"
    with subprocess.Popen([find_server(), *flags.split()], cwd=folder) as process:
        try:
            url = f"rediss://127.0.0.1:{port}?ssl_cert_reqs=none"
            wait_for(lambda: not redis_problem(url), "Redis")
            yield {"port": port, "ca": folder / "ca.pem"}
        finally:
            process.terminate()


def celery_problem(url):
    app = Celery(broker=installation.broker_url(url), set_as_current=False)
    try:
        with app.connection() as connection:
            connection.ensure_connection(max_retries=0)
    except OperationalError as error:
        return str(error)


async def channels_problem(url):
    try:
        async with Redis.from_pool(create_pool({"address": url})) as client:
            await client.ping()
    except RedisError as error:
        return str(error)


@pytest.mark.parametrize(
    ("url", "trusted"),
    [
        ("rediss://127.0.0.1:{port}/0", False),
        ("rediss://127.0.0.1:{port}?db=1", False),
        ("rediss://localhost:{port}/0?ssl_ca_certs={ca}", False),
        ("rediss://127.0.0.1:{port}/0?ssl_ca_certs={ca}", True),
        ("rediss://127.0.0.1:{port}/0?ssl_cert_reqs=none", True),
    ],
)
async def test_only_a_trusted_certificate_for_that_host_is_taken(server, monkeypatch, url, trusted):
    monkeypatch.setenv("REDIS_URL", url.format(**server))
    url = installation.redis_url()
    for problem in (celery_problem(url), redis_problem(url), await channels_problem(url)):
        assert problem is None if trusted else "CERTIFICATE_VERIFY_FAILED" in str(problem)
