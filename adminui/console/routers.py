"""The console's own API routers, by dotted path. The API's root adds each."""

ROUTERS = [
    f"adminui.console.{module}.router"
    for module in ("switches", "oversight.api", "cleanup.api", "health.pages", "webhooks.api")
]
