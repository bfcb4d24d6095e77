"""One BibTeX entry for each work that the results cite."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

import bibtexparser
from pylatexenc.latex2text import LatexNodes2Text

from ....core.labels import name_of
from ....hashing import digest
from ...ranking.board import Scoreboard
from .text import escape, printable, prose

log = logging.getLogger(__name__)

OWN_KEY = "rirbench"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_KINDS = {"article", "book", "inbook", "incollection", "inproceedings", "manual", "techreport"}
_KINDS |= {"booklet", "conference", "mastersthesis", "phdthesis", "proceedings", "unpublished"}
"""The kinds of entry that every BibTeX style knows, besides misc."""
_HARMLESS = re.compile(
    r"\\(?:[ &%#_$'`^\"~=.,-]|(?:[bcdHrtuv]|[iIjlLoO]|aa|AA|ae|AE|oe|OE|ss|emph|text(?:it|bf))\b)"
)
"""The LaTeX commands that a field may keep, because they only make letters and emphasis."""


@dataclass(frozen=True)
class Work:
    """One BibTeX entry, whose fields are LaTeX that is safe to set."""

    kind: str
    key: str
    fields: dict[str, str]

    @property
    def identifiers(self) -> set[str]:
        """The title with the year, and the DOI. Two entries that share either are one work."""
        title, year, doi, note = (self.fields.get(n, "") for n in ("title", "year", "doi", "note"))
        named = f"{title} {year}" if title else note or self.key
        return {re.sub(r"\W", "", named.lower()), doi.lower()} - {""}

    def text(self, key: str) -> str:
        """Return the entry as BibTeX, under that key."""
        lines = [
            f"  {name} = {value}"
            if name == "month" and value in _MONTHS
            else f"  {name} = {{{value}}}"
            for name, value in self.fields.items()
        ]
        return f"@{self.kind}{{{key},\n" + ",\n".join(lines) + "\n}"


OWN_WORK = Work(
    "misc",
    OWN_KEY,
    {
        "author": "{The rirbench contributors}",
        "title": "{rirbench}: Benchmarks and Methods for Room Acoustics",
        "howpublished": "Software",
    },
)


def _as_text(text: str) -> str:
    # BibTeX counts braces even where they are escaped.
    return prose(text.replace("{", "(").replace("}", ")"))


def _address(value: str) -> str:
    """Return a URL or a DOI without any character that could end its field or start a command."""
    return quote(re.sub(r"[\\{}\s]", "", value), safe="!#$%&'()*+,/:;<=>?@[]")


def _field(name: str, value: str) -> str:
    """Return the value of a BibTeX field as LaTeX that is safe to set."""
    # The parts with an even index are words, and the others are addresses.
    parts = re.split(r"\\url\s*\{([^{}]*)\}", value)
    if name in ("url", "doi"):
        return _address("".join(parts))
    if len(parts) == 1:
        return _words(value)
    # A group may open before an address and close after it, so the parts keep no braces.
    parts = [
        rf"\url{{{_address(part)}}}" if number % 2 else _as_text(_plain(part))
        for number, part in enumerate(parts)
    ]
    return " ".join(filter(None, parts))


def _plain(value: str) -> str:
    """Return the plain text that a piece of LaTeX prints."""
    return str(LatexNodes2Text().latex_to_text(re.sub(r"(?<!\\)([%&#])", r"\\\1", value)))


def _words(value: str) -> str:
    """Keep LaTeX that only sets letters, and reduce any other to the text that it prints."""
    bare = _HARMLESS.sub("", value)
    if re.search(r"[\\$^]", bare):
        return _as_text(_plain(value))
    return re.sub(r"(?<!\\)[&%#_]|[^ -~]", lambda found: escape(found[0]), printable(value))


def _works(name: str, citation: str, bibtex: str) -> list[Work]:
    """Return the works that a method or suite cites. Without readable BibTeX, that is a note."""
    library = bibtexparser.parse_string(bibtex)
    works = [
        Work(
            entry.entry_type if entry.entry_type in _KINDS else "misc",
            re.sub(r"[^A-Za-z0-9:./+_-]", "-", entry.key) or f"rirbench-{name}",
            {
                key: _field(key, str(field.value))
                for field in entry.fields
                if (key := field.key.lower()).isalpha() and key != "crossref"
            },
        )
        for entry in library.entries
    ]
    if bibtex.strip() and (library.failed_blocks or not works):
        log.warning("Some BibTeX of %s cannot be read, and is left out.", name)
    if works or not citation:
        return works
    key = f"rirbench-{name}"
    return [Work("misc", key, {"key": key, "note": _as_text(citation)})]


class Bibliography:
    """The works that some suites and their methods cite, each under one key.

    A work keeps the key that its plugin gave it. A second work with that key gets a suffix.
    """

    def __init__(self, scoreboards: Sequence[Scoreboard]) -> None:
        sources = {
            (0, f"data-{s.layout.name}", s.layout.citation, s.layout.bibtex) for s in scoreboards
        } | {
            (int(not entry.shipped), name_of(entry.label), entry.citation, entry.bibtex)
            for scoreboard in scoreboards
            for entry in scoreboard.methods.values()
        }
        self.works = {OWN_KEY: OWN_WORK}
        # The sources are sorted, so that no key depends on the ranks.
        self._keys = {
            (name, citation, bibtex): [self._add(work) for work in _works(name, citation, bibtex)]
            for _, name, citation, bibtex in sorted(sources)
        }

    def _add(self, work: Work) -> str:
        """Add a work and return its key. Of two entries for one work, the fuller one stays."""
        for key, known in self.works.items():
            if known.identifiers & work.identifiers:
                if len(work.fields) > len(known.fields):
                    self.works[key] = work
                return key
        is_taken = work.key.lower() in map(str.lower, self.works)
        key = f"{work.key}-{digest(sorted(work.identifiers))[:4]}" if is_taken else work.key
        self.works[key] = work
        return key

    def keys(self, name: str, citation: str, bibtex: str) -> list[str]:
        """Return the keys of the works that one method or suite cites."""
        return list(dict.fromkeys(self._keys[name_of(name), citation, bibtex]))

    def data_keys(self, scoreboards: Sequence[Scoreboard]) -> list[str]:
        """Return the keys of the works that these suites cite for their data."""
        layouts = [scoreboard.layout for scoreboard in scoreboards]
        keys = [key for x in layouts for key in self.keys(f"data-{x.name}", x.citation, x.bibtex)]
        return list(dict.fromkeys(keys))

    @property
    def entries(self) -> list[str]:
        return [work.text(key) for key, work in sorted(self.works.items())]


def cite(keys: Sequence[str]) -> str:
    return rf"~\cite{{{','.join(keys)}}}" if keys else ""
