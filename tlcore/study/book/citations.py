"""A bibliography style whose labels are the entries' keys, as the survey's are."""

from typing import Any

from pybtex.plugin import register_plugin
from pybtex.style.formatting.plain import Style


class KeyStyle(Style):
    def format_entries(self, entries: Any, bib_data: Any = None) -> Any:
        for entry in sorted(entries, key=lambda entry: entry.key.lower()):
            yield self.format_entry(entry.key, entry)

    def format_entry(self, label: str, entry: Any, bib_data: Any = None) -> Any:
        return super().format_entry(entry.key, entry, bib_data)


def register() -> None:
    register_plugin("pybtex.style.formatting", "keys", KeyStyle)
