"""Seeded changes to an input that is right, of the kinds that break parsers."""

import re

MARKS = [*",;\t| \n\r\"'\\()[]{}%+-.:*#@=<>/\0\x1a\ufeff\xa0\u2028é", "\r\n", '""', " + ", " > "]
NUMBERS = ["0", "-1", "-2", "7.0", "007", "1,234", "1.234,5", "1e999", "1e-999", "0x10", "1_0"]
NUMBERS += ["٣", "²", "2147483648", "9223372036854775808", "9" * 40, "9" * 5000, "1e999999999"]
WORDS = ["", "NA", "nan", "inf", "-inf", "null", "true", "Total", "#N/A", "$", "1/0", "\\ud800"]
WORDS += ["0000-00-00", "9999-12-31 23:59:60", "31/02/17", "24:00", "P99999999999DT0H0M0S", "[]"]
VALUES = NUMBERS + WORDS

_TOKEN = re.compile(r"[\w.]+|\W", re.DOTALL)


def text(random, sample):
    """`sample` with a few words, marks or lines changed."""
    for _ in range(random.choice([1, 1, 1, 2, 3, 8])):
        by_line = random.random() < 0.15
        parts = (sample.splitlines(keepends=True) if by_line else _TOKEN.findall(sample)) or [""]
        at, other = random.randrange(len(parts)), random.choice(parts)
        word = random.choice([i for i, part in enumerate(parts) if part[:1].isalnum()] or [at])
        match random.randrange(9):
            case 0:
                del parts[at : at + random.choice([1, 1, 3, len(parts)])]
            case 1:
                parts[at] *= random.choice([2, 2, 40, 2000]) if len(parts[at]) < 200 else 2
            case 2:
                parts.insert(at, other)
            case 3:
                parts.insert(at, random.choice(MARKS))
            case 4:
                parts[at] = random.choice(MARKS)
            case 5:
                parts[word] = other
            case 6:  # everywhere, so that a whole column may change
                new = random.choice(VALUES + MARKS)
                parts = [new if part == other else part for part in parts]
            case _:
                parts[word] = random.choice(VALUES)
        sample = "".join(parts)[:200_000]
    return sample


def binary(random, sample):
    """`sample` with a few bytes changed, or cut short."""
    data = bytearray(sample)
    for _ in range(random.choice([1, 1, 2, 5])):
        at = random.randrange(len(data) or 1)
        match random.randrange(8):
            case 0:
                del data[at : at + random.choice([1, 8, len(data)])]
            case 1:
                data[at : at + 4] = random.choice([b"\xff\xff\xff\x7f", b"\xff" * 4, bytes(4)])
            case _:
                data[at : at + 1] = random.randbytes(1)
    return bytes(data)


def saved(random, sample):
    """A text file's bytes: mostly with its text changed, and now and then its encoding broken."""
    data = text(random, sample).encode()
    return binary(random, data) if random.random() < 0.1 else data
