"""--select and --exclude."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from fnmatch import translate

from benchtui.errors import InputError, did_you_mean
from benchtui.suite.model import Entry, Suite

_Index = dict[str, list[Entry]]


def select(suite: Suite, terms: Sequence[str], exclude: Sequence[str]) -> tuple[Entry, ...]:
    """The enabled entries among `matching`. Selecting never revives a disabled one."""
    found = matching(suite, terms, exclude)
    enabled = tuple(entry for entry in found if entry.enabled)
    if terms and found and not enabled:
        raise InputError(
            f"--select: {','.join(terms)} matches only disabled entries."
            f" Add --set {found[0].name}.enabled=true to run one."
        )
    return enabled


def matching(suite: Suite, terms: Sequence[str], exclude: Sequence[str]) -> tuple[Entry, ...]:
    """The entries that match a term (all, if there is none) and no exclusion.

    A term is a name, a tag, a group, a matrix's name, or a glob over any of them. `name:NAME` is
    that entry alone.
    """
    if not terms and not exclude:
        return suite.entries
    index = _index(suite)
    found = {term: _lookup(term, index) for term in (*terms, *exclude)}
    problems = [
        f'{option}: no name, tag or group in {suite.name} matches "{term}".'
        + (did_you_mean(term, index) or " `benchtui list` shows what there is.")
        for option, given in (("--select", terms), ("--exclude", exclude))
        for term in given
        if not found[term]
    ]
    if problems:
        raise InputError(*problems)
    chosen = {entry.name for term in terms for entry in found[term]}
    dropped = {entry.name for term in exclude for entry in found[term]}
    return tuple(
        entry
        for entry in suite.entries
        if (not terms or entry.name in chosen) and entry.name not in dropped
    )


def exact_terms(suite: Suite, names: Iterable[str]) -> tuple[str, ...]:
    """Terms that match these entries and no other, even where a name is also a tag."""
    index = _index(suite)
    return tuple(
        name if all(entry.name == name for entry in index.get(name, ())) else f"name:{name}"
        for name in names
    )


def _index(suite: Suite) -> _Index:
    index: _Index = {}
    for entry in suite.entries:
        benchmark = entry.benchmark
        for word in (entry.name, entry.group, benchmark.family, *benchmark.tags, *entry.aliases):
            if word:
                index.setdefault(word, []).append(entry)
    return index


def _lookup(term: str, index: _Index) -> list[Entry]:
    if term in index:
        return index[term]
    if term.startswith("name:"):
        name = term.removeprefix("name:")
        return [entry for entry in index.get(name, ()) if entry.name == name]
    glob = re.compile(translate(term))
    return [entry for word, entries in index.items() if glob.match(word) for entry in entries]
