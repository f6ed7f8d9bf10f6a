"""Options and operands, as getopt reads them: clustered, abbreviated and in any order."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from hooks_registry.analysis.shell.reading import Word


def _spells(given: str, name: str) -> bool:
    return given == name or (given.startswith("--") and name.startswith(given))


@dataclass(slots=True)
class Options:
    given: list[tuple[str, Word | None]] = field(default_factory=list)
    operands: list[Word] = field(default_factory=list)
    dashes: int | None = None
    """How many operands came before `--`."""

    def has(self, names: str) -> bool:
        """Whether any of these, split by spaces, is given and not taken back by `--no-…`."""
        wanted, found = names.split(), False
        for given, _ in self.given:
            if any(_spells(given, name) for name in wanted):
                found = True
            elif given.startswith("--no-") and f"--{given[5:]}" in wanted:
                found = False
        return found

    def values(self, names: str) -> list[Word]:
        wanted = names.split()
        return [
            value
            for given, value in self.given
            if value is not None and any(_spells(given, name) for name in wanted)
        ]

    def value(self, names: str) -> Word | None:
        return next(reversed(self.values(names)), None)

    @property
    def texts(self) -> list[str]:
        return [operand.text for operand in self.operands]


def parse_options(words: Sequence[Word], valued: str = "", *, stop: int | None = None) -> Options:
    """`valued` names the options that take a value. Options end after `stop` operands."""
    options, takers, pending = Options(), valued.split(), list(reversed(words))
    while pending:
        word = pending.pop()
        text = word.text
        if text == "--":
            options.dashes = len(options.operands)
            break
        if text[:1] != "-" or text == "-":
            options.operands.append(word)
            if stop is not None and len(options.operands) > stop:
                break
        elif text.startswith("--") or text in takers:
            name, equals, attached = text.partition("=")
            takes = name in takers or (len(name) > 4 and any(_spells(name, t) for t in takers))
            value = word.part(attached) if equals else pending.pop() if takes and pending else None
            options.given.append((name, value))
        else:
            for place, letter in enumerate(text[1:], 2):
                if f"-{letter}" in takers:
                    rest = text[place:]
                    value = word.part(rest) if rest or not pending else pending.pop()
                    options.given.append((f"-{letter}", value))
                    break
                options.given.append((f"-{letter}", None))
    options.operands += reversed(pending)
    return options
