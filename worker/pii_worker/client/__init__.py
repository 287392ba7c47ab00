"""Detection and redaction through a child process."""

from pii_worker.client.asynchronous import AsyncClient
from pii_worker.client.blocking import Client

__all__ = ["AsyncClient", "Client"]
