"""What masking adds to streamed text, as the text and the number of secrets grow tenfold."""

import hashlib
import inspect
import time

from hooks_registry.secrecy.credential_formats import find_credentials
from hooks_registry.secrecy.masking import Masker, StreamMasker
from tests.benchmarks.report import heading, median_and_range, row

PIECE = 20
ROUNDS = 3
HEADER = "-----BEGIN PRIVATE KEY-----\n"
PROSE = inspect.getsource(inspect)
KEY_LINES = f"{hashlib.sha256().hexdigest()}\n"


def masker_of(count):
    masker = Masker({f"S{n}": hashlib.sha1(bytes(n)).hexdigest() for n in range(count)})
    masker.finders.append(find_credentials)
    StreamMasker(masker).feed("The first piece builds the index. ")
    return masker


def streaming(masker, start, filler, size):
    text, times = start + (filler * (size // len(filler) + 1))[:size], []
    for _ in range(ROUNDS):
        stream, began = StreamMasker(masker), time.process_time()
        for at in range(0, len(text), PIECE):
            stream.feed(text[at : at + PIECE])
        times.append((time.process_time() - began) * 1000)
    return median_and_range(times, "ms")


def main():
    heading(f"A stream in pieces of {PIECE}, with one secret", "Text", "100,000", "1,000,000")
    for name, start, filler in (
        ("Code and prose", "", PROSE),
        ("The same after an unclosed `-----BEGIN`", HEADER, PROSE),
        ("A key's lines after an unclosed `-----BEGIN`", HEADER, KEY_LINES),
        ("Chinese with no space or line break", "", "字"),
    ):
        row(name, *(streaming(masker_of(1), start, filler, size) for size in (10**5, 10**6)))
    heading("100,000 characters of code and prose", "Secrets", "Streamed", "Building the index")
    for count in (1, 10, 100, 1000):
        began = time.process_time()
        masker = masker_of(count)
        built = f"{(time.process_time() - began) * 1000:,.0f} ms"
        row(f"{count:,}", streaming(masker, "", PROSE, 10**5), built)


if __name__ == "__main__":
    main()
