"""From text to statements, or to an error that points at its cause."""

import functools
import re
from collections.abc import Collection
from importlib import resources

from lark import Lark, Token, UnexpectedInput
from lark.exceptions import VisitError
from lark.lexer import PatternRE, PatternStr, TerminalDef

from tidemine.data.conditions import too_deep
from tidemine.language.building import Builder, Mistake
from tidemine.language.syntax import Position, Statement
from tidemine.runtime.errors import TidemineError, suggest
from tidemine.runtime.messages import printable
from tidemine.runtime.passwords import passwords

MAX_LENGTH = 100_000
MAX_DEPTH = 32

_EXCERPT = 50
_FOUND = re.compile(r"\w+|'[^'\n]*'|\"[^\"\n]*\"|\S")
_QUOTED_OR_BLANK = re.compile(r"""(?:--[^\n]*|\s)+|('[^']*'|"[^"]*")""")
_DESCRIBED = {
    "NAME": "a name",
    "STRING": "'text'",
    "NUMBER": "a number",
    "COMPARATOR": "a comparison such as >=",
    "LPAR": "'('",
    "RPAR": "')'",
    "RSQB": "']'",
    "RBRACE": "'}'",
    "COMMA": "','",
    "EQUAL": "'='",
    "$END": "the end",
}


class BadStatement(TidemineError):
    """A statement that does not parse. `line` and `column` count from 1."""

    def __init__(self, message: str, line: int = 1, column: int = 1) -> None:
        super().__init__(message)
        self.line, self.column = line, column


def parse(text: str) -> list[Statement]:
    """The statements of a text, in which semicolons stand between them."""
    if not isinstance(text, str):
        raise TidemineError("A statement is text, such as \"MINE RULES FROM 'sales.csv'\".")
    if len(text) > MAX_LENGTH:
        raise TidemineError(
            f"A statement may have at most {MAX_LENGTH:,} characters. Shorten its longest list."
        )
    if stray := re.search("[\0\ud800-\udfff]", text):
        raise _pointing(text, stray.start(), "this is no character of UTF-8 text.")
    if (bracket := too_deep(text, MAX_DEPTH)) is not None:
        raise _pointing(text, bracket, f"brackets may nest at most {MAX_DEPTH} deep.")
    parser = _parser().parse_interactive(text)
    try:
        parser.exhaust_lexer()
        tree = parser.feed_token(Token("$END", "", len(text.rstrip())))
        return Builder(text).transform(tree)
    except UnexpectedInput as error:
        at = error.pos_in_stream or 0
        raise _pointing(text, at, _expectation(_masked(text), at, parser.accepts())) from None
    except VisitError as error:
        if not isinstance(error.orig_exc, Mistake):
            raise
        raise _pointing(text, error.orig_exc.offset, str(error.orig_exc)) from None


def is_finished(text: str) -> bool:
    """Whether the text ends in a semicolon that is outside quotes and comments."""
    bare = _QUOTED_OR_BLANK.sub(lambda match: "x" if match[1] else "", text)
    return bare.endswith(";") and not re.search("['\"]", bare)


def on_one_line(text: str) -> str:
    """The same statement without its comments and line breaks."""
    return _QUOTED_OR_BLANK.sub(lambda match: match[1] or " ", text).strip()


@functools.cache
def _parser() -> Lark:
    grammar = (resources.files(__package__) / "grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", propagate_positions=True, edit_terminals=_whole_word)


def _whole_word(terminal: TerminalDef) -> None:
    """Make a keyword beat a name, but not the start of a longer one."""
    if isinstance(terminal.pattern, PatternStr) and terminal.pattern.value.isalpha():
        terminal.pattern = PatternRE(rf"{terminal.pattern.value}\b", flags=("i",))
        terminal.priority = 2


def _expectation(text: str, at: int, accepted: Collection[str]) -> str:
    found = match[0] if (match := _FOUND.match(text, at)) else None
    if found in ("'", '"'):
        return f"this quote is never closed; expected another {found}."
    keywords = sorted(
        terminal.name
        for terminal in _parser().terminals
        if terminal.name in accepted and terminal.priority == 2
    )
    others = [words for name, words in _DESCRIBED.items() if name in accepted]
    if "COMPARATOR" in accepted:
        others.remove(_DESCRIBED["EQUAL"])
    if "OPERATOR" in accepted:  # within SQL
        others = [words for words in others if words not in list(_DESCRIBED.values())[:5]]
        others.insert(0, "more of the condition" if keywords else "a column or a value")
    *most, last = [*keywords, *others]
    expected = f"expected {', '.join(most)}{' or ' if most else ''}{last}"
    if found is None:
        return f"{expected}, but the statement ends."
    shown = printable(found.replace("\0", "")[:_EXCERPT]) or "a password"
    hint = suggest(found, keywords).replace("'", "") if 2 < len(found) < _EXCERPT else ""
    if found[0] == '"' and "STRING" in accepted:
        hint = " Text goes in 'single quotes'."
    elif found in ".:/-\\" and {"WHERE", "HIGHLIGHTS"} <= set(keywords):
        return f"did not expect {found!r}. A path or a URL goes in 'single quotes'."
    return f"{expected}, but found {shown}.{hint}"


def _masked(text: str) -> str:
    """The text, at its full length, with a null for each character of a password."""
    for start, end in passwords(text):
        text = text[:start] + "\0" * (end - start) + text[end:]
    return text


def _pointing(text: str, at: int, problem: str) -> BadStatement:
    start = text.rfind("\n", 0, at) + 1
    position = Position(text.count("\n", 0, at) + 1, at - start + 1)
    masked = _masked(text)
    before, after = (
        printable(re.sub("[\0\r\ud800-\udfff]", "", part).replace("\t", " "))
        for part in (masked[start:at], masked[at:].partition("\n")[0])
    )
    before = before if len(before) <= _EXCERPT else "..." + before[-_EXCERPT:]
    after = after if len(after) <= _EXCERPT else after[:_EXCERPT] + "..."
    message = f"{position}: {problem}\n    {before}{after}\n    {' ' * len(before)}^"
    return BadStatement(message, *position)
