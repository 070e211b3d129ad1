"""Open the Redis that the settings name."""

import inspect
import re
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry
from redis.sentinel import Sentinel, SentinelManagedConnection

from notif_router import settings
from notif_router.support.phrases import Phrase, joined

_SENTINEL_PORT = 26379

# Telling Redis the library's name and version slows each new connection. The option that stops it was renamed.
_UNNAMED_CLIENT: dict[str, None]
if "driver_info" in inspect.signature(redis.Redis.__init__).parameters:
    _UNNAMED_CLIENT = {"driver_info": None}
else:
    _UNNAMED_CLIENT = {"lib_name": None, "lib_version": None}


class FormatError(Exception):
    """Redis holds data that this release cannot read."""


class _ToPrimary(SentinelManagedConnection):
    """A primary without replicas may be one that was cut off and replaced, so the sentinels are asked again."""

    def read_response(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().read_response(*args, **kwargs)
        except redis.ResponseError as error:
            if "NOREPLICAS" not in str(error):
                raise
            self.disconnect()  # type: ignore[no-untyped-call]
            raise redis.ConnectionError(str(error)) from None


def connect(timeout: float = 3.0) -> redis.Redis:
    """A client that never retries by itself: each caller knows what is safe to repeat."""
    url = settings.redis_url()
    options: dict[str, Any] = {
        "socket_timeout": timeout,
        "socket_connect_timeout": timeout,
        "retry": Retry(NoBackoff(), 0),
        "protocol": 2,
        **_UNNAMED_CLIENT,
    }
    try:
        if url.startswith("redis+sentinel://"):
            return _through_sentinel(url, options)
        client = redis.Redis.from_url(url, **options)
        client.connection_pool.connection_class(**client.connection_pool.connection_kwargs)
    except (ValueError, TypeError, redis.RedisError):
        raise settings.SettingError(
            Phrase(
                "ROUTER_REDIS_URL cannot be read. It looks like redis://:password@host:6379/0, rediss://…, "
                "unix:///path/redis.sock or redis+sentinel://host:26379,host:26379/name"
            )
        ) from None
    return client


def _through_sentinel(url: str, options: dict[str, Any]) -> redis.Redis:
    """redis+sentinel://[[user]:password@]host[:port],…/name[/db][?sentinel_password=…]"""
    credentials, _, rest = url.partition("://")[2].rpartition("@")
    hosts, _, rest = rest.partition("/")
    path, _, query = rest.partition("?")
    name, _, database = path.partition("/")
    if not hosts or not name:
        raise ValueError("no sentinel or no name")
    user, _, password = map(unquote, credentials.partition(":"))
    addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
    sentinel = Sentinel(
        [(address.hostname or "", address.port or _SENTINEL_PORT) for address in addresses],
        sentinel_kwargs=options | {"password": dict(parse_qsl(query)).get("sentinel_password")},
    )
    client: redis.Redis = sentinel.master_for(
        name,
        connection_class=_ToPrimary,
        db=int(database or 0),
        username=user or None,
        password=password or None,
        **options,
    )
    return client


def redis_address() -> str:
    """For people to read: no credentials."""
    if not settings.setting("ROUTER_REDIS_URL"):
        return f"unix://{settings.private_socket()}"
    return re.sub(r"(?<=://).*@|\?.*", "", settings.redis_url())


def describe(error: Exception) -> str:
    if isinstance(error, redis.AuthenticationError):
        return Phrase("Redis refused the password")
    if isinstance(error, redis.TimeoutError):
        return Phrase("Redis does not answer")
    if isinstance(error, redis.BusyLoadingError):
        return Phrase("Redis is still loading its data")
    if "MISCONF" in str(error):
        return Phrase("Redis cannot write to its disk")
    if "NOREPLICAS" in str(error):
        return Phrase("Redis refuses writes until a replica is connected")
    if isinstance(error, redis.ConnectionError | OSError):
        return joined(Phrase("Redis cannot be reached"), Phrase("(TLS failed)") if "SSL" in str(error) else "")
    if "maxmemory" in str(error):
        return Phrase("Redis is full")
    return Phrase("Redis refused a command ({answer})", answer=str(error)[:200])


def describe_at_its_address(error: Exception) -> str:
    return Phrase("{cause} at {address}", cause=describe(error), address=redis_address())


def now(client: redis.Redis) -> float:
    seconds, microseconds = client.time()
    return float(seconds) + microseconds / 1e6
