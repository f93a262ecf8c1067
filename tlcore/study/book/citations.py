"""A bibliography style whose labels are the entries' keys, as the survey's are."""

from typing import Any

from pybtex.plugin import register_plugin
from pybtex.style.formatting.plain import Style


class KeyStyle(Style):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.sort = lambda entries: sorted(entries, key=lambda entry: entry.key.lower())

    def format_entry(self, label: str, entry: Any, bib_data: Any = None) -> Any:
        return super().format_entry(entry.key, entry, bib_data)


def register() -> None:
    register_plugin("pybtex.style.formatting", "keys", KeyStyle)
