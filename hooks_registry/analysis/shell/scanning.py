"""Cuts a line into simple commands, and the outline of keywords and operators around them."""

import re
from dataclasses import dataclass, field

from hooks_registry.analysis.shell.quoting import WordScanner
from hooks_registry.analysis.shell.reading import MAX_COMMANDS, Unreadable, deeper
from hooks_registry.analysis.shell.syntax import (
    ParsedScript,
    Parts,
    Redirection,
    Simple,
    TextPart,
    parse_outline,
)

ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\[[^]]*\]|\+|)=", re.ASCII)

_END = r"(?=[ \t\n;&|()<>]|\\\n|\Z)"
_BLANK = re.compile(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_OPERATOR = re.compile(r"&&|\|\||\|&?|;;&?|;&?|&(?!>)|[()]")
_KEYWORD = re.compile(
    r"(?:if|then|elif|else|fi|while|until|do|done|for|select|case|esac|function|[{}!]|\[\["
    rf"|time(?: +-p)?(?: +--)?(?! +-)|coproc(?: +\w+(?= +[{{(]))?){_END}"
)
_REDIRECTION = re.compile(r"(\d+|\{\w+\}|)(<<<|<<-?|<[&>]|>[>&|]|&>>?|[<>](?!\())")
_IN, _ESAC, _TEST_END = (re.compile(word + _END) for word in ("in", "esac", r"\]\]"))
_TEST_OPERATOR = re.compile(r"[&|()]|[<>](?!\()")
_PARENTHESES = re.compile(r"\([ \t]*\)")
_FUNCTION = re.compile(r"([\w:.-]+)[ \t]*\([ \t]*\)")
_IDENTIFIER = re.compile(r"[\w:.-]+")
_DELIMITER = re.compile(r"""(?:[^ \t\n;&|()<>\\'"]|\\.|'[^']*'|"[^"]*")+""")
_CLOSERS = ("fi", "done", "esac", "}", ")")
_CASE_ENDS = (";;", ";&", ";;&")
_AWAITING = ("&&", "||", "|", "|&", ";", "&", "(", "{", "if", "then", "elif", "else", "do")
_INVALID = "its syntax is not valid"


@dataclass(slots=True)
class _Outline:
    tokens: list[str] = field(default_factory=list)
    length: int = 0
    simples: list[Simple] = field(default_factory=list)
    trailing: dict[int, Simple] = field(default_factory=dict)
    parentheses: int = 0

    @property
    def last(self) -> str:
        return self.tokens[-1] if self.tokens else ";"

    def add(self, *tokens: str) -> None:
        for token in tokens:
            self.tokens.append(token)
            self.length += len(token) + 1
        if len(self.tokens) > 2 * MAX_COMMANDS:
            raise Unreadable(f"it holds more than {MAX_COMMANDS:,} commands")

    def add_simple(self, simple: Simple, suffix: str = "") -> None:
        self.add(f"c{len(self.simples)}{suffix}")
        self.simples.append(simple)


class Scanner(WordScanner):
    """Parses a command line into a `ParsedScript`, or raises `Unreadable`."""

    def __init__(self, source: str, depth: int = 0) -> None:
        super().__init__(source, depth)
        self._heredocs: list[tuple[Redirection, str]] = []

    def script(self, *, closed: bool = False) -> ParsedScript:
        self.depth = deeper(self.depth)
        outer, self._heredocs = self._heredocs, []
        outline = _Outline()
        while self.take(_BLANK) and self.at < len(self.source):
            if closed and not outline.parentheses and self.source[self.at] == ")":
                break
            self._token(outline)
        if closed:
            self.expect(")")
        self._heredocs = outer + self._heredocs
        self.depth -= 1
        return ParsedScript(
            parse_outline(" ".join(outline.tokens)), outline.simples, outline.trailing
        )

    def _token(self, outline: _Outline) -> None:
        if self._line_break():
            # After a case pattern or a function's name, `c0)` or `c0()`, more must follow too.
            if outline.last not in _AWAITING and not re.match(r"c.*\)|while|until", outline.last):
                outline.add(";")
        elif arithmetic := self.arithmetic():
            outline.add_simple(Simple([(TextPart("((", True),), (arithmetic,)]))
        elif operator := self.take(_OPERATOR):
            self._operator(operator[0], outline)
        elif keyword := self.take(_KEYWORD):
            self._keyword(keyword[0], outline)
        elif function := self.take(_FUNCTION):
            outline.add_simple(Simple(name=function[1]), "()")
        else:
            outline.add_simple(self._simple())

    def _operator(self, operator: str, outline: _Outline) -> None:
        outline.parentheses += (operator == "(") - (operator == ")")
        if operator in _CASE_ENDS:
            if outline.tokens[-1:] == [";"]:
                outline.length -= len(outline.tokens.pop()) + 1
            outline.add(";;")
            self._case_pattern(outline)
        elif operator == ")":
            self._close(operator, outline)
        else:
            outline.add(operator)

    def _keyword(self, keyword: str, outline: _Outline) -> None:
        self.take(_BLANK)
        if keyword in _CLOSERS:
            self._close(keyword, outline)
        elif keyword in ("for", "select"):
            self._for(outline)
        elif keyword == "case":
            outline.add("case")
            outline.add_simple(Simple([self._needed_word()]))
            self._gap()
            if not self.take(_IN):
                raise Unreadable(_INVALID)
            outline.add("in")
            self._case_pattern(outline)
        elif keyword == "function":
            outline.add_simple(Simple(name=self._identifier()), "()")
            self.take(_PARENTHESES)
        elif keyword == "[[":
            outline.add_simple(self._test())
        elif not keyword.startswith(("time", "coproc")):
            if keyword in ("do", "then", "else", "elif") and outline.last in _CLOSERS:
                outline.add(";")
            outline.add(keyword)

    def _close(self, closer: str, outline: _Outline) -> None:
        if closer in ("}", "fi", "done") and outline.last in _CLOSERS:
            outline.add(";")
        outline.add(closer)
        trailing = Simple()
        while self.take(_BLANK) and self._redirection(trailing):
            outline.trailing[outline.length - 1] = trailing

    def _for(self, outline: _Outline) -> None:
        if arithmetic := self.arithmetic():
            head = Simple([(arithmetic,)], name="_")
        else:
            head = Simple(name=self._identifier())
            self._gap()
            if not self.take(_IN):
                head.words.append(Scanner('"$@"').word())
            else:
                while self.take(_BLANK) and (word := self.word()):
                    head.words.append(word)
        self.take(_BLANK)
        self.skip(";")
        outline.add("for", "v", "in")
        outline.add_simple(head)
        outline.add(";")

    def _case_pattern(self, outline: _Outline) -> None:
        self._gap()
        if self.take(_ESAC):
            self._close("esac", outline)
            return
        self.skip("(")
        patterns = Simple([self._needed_word()])
        while self.take(_BLANK) and self.skip("|"):
            patterns.words.append(self._needed_word())
        self.expect(")")
        outline.add_simple(patterns, ")")

    def _test(self) -> Simple:
        start, test = self.at, Simple([(TextPart("[[", True),)])
        while not self.take(_TEST_END):
            if not self.take(_TEST_OPERATOR):
                test.words.append(self._needed_word())
            self._gap()
        test.source = f"[[ {self.source[start : self.at]}"
        while self.take(_BLANK) and self._redirection(test):
            pass
        return test

    def _simple(self) -> Simple:
        start, end, simple = self.at, self.at, Simple()
        while True:
            if not self._redirection(simple):
                assigns = not simple.words and ASSIGNMENT.match(self.source, self.at)
                if not (word := self.word()):
                    break
                (simple.assignments if assigns else simple.words).append(word)
            end = self.at
            self.take(_BLANK)
        if end == start:
            raise Unreadable(_INVALID)
        simple.source = self.source[start:end]
        return simple

    def _redirection(self, simple: Simple) -> bool:
        if not (found := self.take(_REDIRECTION)):
            return False
        redirection = Redirection(found[1], found[2], ())
        simple.redirections.append(redirection)
        if redirection.operator not in ("<<", "<<-"):
            redirection.target = self._needed_word()
        elif self.take(_BLANK) and (delimiter := self.take(_DELIMITER)):
            self._heredocs.append((redirection, delimiter[0]))
        else:
            raise Unreadable("a heredoc has no delimiter")
        return True

    def _line_break(self) -> bool:
        if not self.skip("\n"):
            return False
        for redirection, written in self._heredocs:
            delimiter = re.sub(r"""\\(.)|'([^']*)'|"([^"]*)\"""", r"\1\2\3", written)
            tabs = "\t*" if redirection.operator == "<<-" else ""
            ending = re.compile(rf"^{tabs}{re.escape(delimiter)}(?:$\n?|(?=\)))", re.MULTILINE)
            end = ending.search(self.source, self.at)
            body = self.source[self.at : end.start() if end else None]
            self.at = end.end() if end else len(self.source)
            if delimiter == written:
                redirection.target = Scanner(body, deeper(self.depth)).heredoc_body()
            else:
                redirection.target = (TextPart(body, True),)
        self._heredocs = []
        return True

    def _gap(self) -> None:
        while self.take(_BLANK) and self._line_break():
            pass

    def _needed_word(self) -> Parts:
        self.take(_BLANK)
        if word := self.word():
            return word
        raise Unreadable(_INVALID)

    def _identifier(self) -> str:
        if not (name := self.take(_IDENTIFIER)):
            raise Unreadable(_INVALID)
        self.take(_BLANK)
        return name[0]
