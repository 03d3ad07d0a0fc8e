"""FastAPI's telemetry. Left on, an environment variable is enough to export every request."""

from typing import Any

NO_TELEMETRY: Any = dict.fromkeys(("auto_configure", "tracing", "metrics", "logs"), False)
