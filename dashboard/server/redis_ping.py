"""Asking whether Redis answers. The launcher needs this before Django is set up."""

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry


def redis_problem(url: str) -> str | None:
    """Why the server at `url` does not answer, or None when it does."""
    try:
        with redis.Redis.from_url(
            url, socket_timeout=2, socket_connect_timeout=2, retry=Retry(NoBackoff(), 0)
        ) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        return str(error).rstrip(".")
    return None
