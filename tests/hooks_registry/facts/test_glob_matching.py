import re
from fnmatch import fnmatchcase
from itertools import product

from hooks_registry.analysis.shell.reading import MAGIC
from hooks_registry.facts.disk import matches_glob


def words(letters, longest):
    return ["".join(word) for size in range(longest + 1) for word in product(letters, repeat=size)]


def test_the_shortcut_for_unclosed_brackets_changes_no_match():
    for pattern, text in product(words("[]!*", 4), words("[]!", 3)):
        assert matches_glob(text, pattern) == fnmatchcase(text, pattern), (text, pattern)


def test_a_word_is_a_glob_if_it_has_a_closed_set():
    for word in words("[]a", 7):
        assert bool(MAGIC.search(word)) == bool(re.search(r"\[[^]]+\]", word)), word
