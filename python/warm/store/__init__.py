"""`.warm` files: SQLite databases of journal entries and pages, as docs/spec.md lays them out."""

from warm.store.durable import Event, Store, open
from warm.store.files import Report, load, repair, save, verify

__all__ = ["Event", "Report", "Store", "load", "open", "repair", "save", "verify"]
