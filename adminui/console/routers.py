"""The console's own API routers, by dotted path. The API's root adds each."""

ROUTERS: list[str] = []
