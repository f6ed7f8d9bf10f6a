"""Which files `find … -delete` may reach, from their paths alone."""

import os
from collections.abc import Sequence
from itertools import dropwhile, pairwise, takewhile

from hooks_registry.facts.disk import matches_glob

_NAMES = ("-name", "-iname")
_PATHS = ("-path", "-ipath", "-wholename", "-iwholename")
# These pick few files, and are taken to pick no protected one unless it is named too.
_FEW = ("-empty", "-size", "-regex", "-iregex", "-lname", "-ilname", "-type", "-xtype")
_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_ALWAYS = ("-print", "-print0", "-ls", "-depth", "-xdev", "-prune", "-true")
_TAKE_NO_VALUE = (*_ALWAYS, "-delete", "-empty", "-false")
_OPERATORS = ("(", ")", "!", "-not", "-a", "-and", "-o", "-or", ",")
_EITHER = frozenset({True, False})


class FindExpression:
    """The roots and tests of a `find` command."""

    def __init__(self, args: Sequence[str]) -> None:
        args = list(dropwhile(lambda word: word in ("-H", "-L", "-P"), args))
        roots = list(takewhile(lambda word: word[:1] not in "-(!", args))
        self.roots = roots or ["."]
        self._terms = _terms(args[len(roots) :])
        self._depths = {test: int(n) for test, n in self._terms if n.isdecimal() and len(n) < 9}
        self._names = [
            term
            for (before, _), term in pairwise([("", ""), *self._terms])
            if term[0] in _NAMES + _PATHS and before not in ("!", "-not")
        ]

    @property
    def plain_names(self) -> list[str]:
        """The file names that it spells out, which count even if no such file exists."""
        names = (os.path.basename(value) for _, value in self._names)
        return [name for name in names if name and "*" not in name]

    def deletes(self, root: str, below: str, is_folder: bool) -> bool:
        """Whether it may delete what lies at the relative path `below`."""
        depth, limits = below.count("/") + 1, self._depths
        if not limits.get("-mindepth", 0) <= depth <= limits.get("-maxdepth", depth):
            return False
        path = os.path.join(root, below)
        named = any(_fits(*term, path) for term in self._names)
        trial = _Trial(self._terms, path, is_folder=is_folder, named=named)
        while trial.pending:
            trial.alternatives(reached=True)
        return trial.deleted


def _terms(words: Sequence[str]) -> list[tuple[str, str]]:
    """Each operator, and each test with its value."""
    terms: list[tuple[str, str]] = []
    rest = iter(words)
    for word in rest:
        if word in _RUNS:
            terms.append((word, " ".join(takewhile(lambda one: one not in (";", "+"), rest))))
        elif word in (*_OPERATORS, *_TAKE_NO_VALUE):
            terms.append((word, ""))
        elif word in (*_NAMES, *_PATHS, *_FEW, "-mindepth", "-maxdepth"):
            terms.append((word, next(rest, "")))
        else:
            terms.append((word, ""))  # Its value, if any, is one more test that may go either way.
    return terms


def _fits(test: str, pattern: str, path: str) -> bool:
    text = os.path.basename(path) if test in _NAMES else path
    if test.startswith("-i"):
        text, pattern = text.lower(), pattern.lower()
    return matches_glob(text, pattern.replace("[^", "[!"))


class _Trial:
    """Evaluates the expression for one file. Each part returns all of its possible results."""

    def __init__(
        self, terms: list[tuple[str, str]], path: str, *, is_folder: bool, named: bool
    ) -> None:
        self.pending = terms[::-1]
        self.deleted = False
        self._path, self._type, self._named = path, "d" if is_folder else "f", named

    def alternatives(self, *, reached: bool) -> frozenset[bool]:
        """Evaluate terms up to the end, or through the closing parenthesis."""
        earlier, present = frozenset({False}), frozenset({True})
        while self.pending and self.pending[-1][0] != ")":
            operator = self.pending[-1][0]
            if operator in ("-o", "-or"):
                earlier, present = _either(earlier, present), frozenset({True})
            elif operator == ",":
                earlier, present = frozenset({False}), frozenset({True})
            elif operator not in ("-a", "-and"):
                found = self._term(reached=reached and False in earlier and True in present)
                present = frozenset(one and other for one in present for other in found)
                continue
            self.pending.pop()
        del self.pending[-1:]
        return _either(earlier, present)

    def _term(self, *, reached: bool) -> frozenset[bool]:
        test, value = self.pending.pop() if self.pending else ("", "")
        if test in ("!", "-not"):
            return frozenset(not outcome for outcome in self._term(reached=reached))
        if test == "(":
            return self.alternatives(reached=reached)
        self.deleted |= reached and test == "-delete"
        if test in _NAMES + _PATHS:
            return frozenset({_fits(test, value, self._path)})
        if test == "-type" and "f" in value.split(","):
            return frozenset({self._type in value.split(",")})
        if test == "-type" and value == "d" and self._type == "f":
            return frozenset({False})
        if test in _FEW and not self._named:
            return frozenset({False})
        return frozenset({True}) if test in (*_ALWAYS, "-mindepth", "-maxdepth") else _EITHER


def _either(first: frozenset[bool], second: frozenset[bool]) -> frozenset[bool]:
    return frozenset(one or other for one in first for other in second)
