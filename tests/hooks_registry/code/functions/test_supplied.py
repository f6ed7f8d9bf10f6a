import shlex
from urllib import parse

import pytest

from hooks_registry.code.functions import supplied
from tests.support.functions import printed, said

URL = "https://Me:pw@Docs.Example.com:8443/a b;v?q=1&q=%C3%A9#top"


@pytest.mark.parametrize(
    "expression",
    [
        "[(u.scheme, u.hostname, u.port, u.username, u.path) for u in [parse.urlparse(URL)]]",
        "list(parse.urlsplit(URL)), parse.urlparse(URL)[-3], parse.urlparse('a').port",
        "parse.urlparse(URL)._replace(query='', netloc='b').geturl()",
        "parse.urlunsplit(parse.urlsplit(URL)), parse.urlparse('//a:port').hostname",
        "parse.parse_qs(parse.urlsplit(URL).query), parse.urljoin(URL, '../b')",
        "parse.quote('a b/é', safe=''), parse.unquote('%2e'), parse.urlencode({'a': 1})",
        "parse.urlencode({'a': [1, 'é'], 'b': 'cd'}, doseq=True, encoding='latin-1')",
        "shlex.split('a \"b c\" # d', comments=True), shlex.join(['a b', '$c']), shlex.quote('')",
    ],
)
async def test_they_answer_as_pythons_own_do(expression):
    body = f"import shlex\nfrom urllib import parse\nURL = {URL!r}\nprint(({expression}))"
    assert (
        await printed(body)
        == f"{eval(expression, {**globals(), 'shlex': shlex, 'parse': parse})}\n"
    )


async def test_their_errors_can_be_caught():
    body = (
        "import shlex\ntry:\n    shlex.split('\"')\nexcept ValueError as error:\n    print(error)"
    )
    assert await printed(body) == "No closing quotation\n"


async def test_logs_and_prints_keep_their_order():
    body = """
        import logging, sys
        logging.basicConfig(level=logging.INFO, format="%(message)s")
        logger = logging.getLogger(__name__)
        logger.setLevel(logging.DEBUG)
        logger.warning("%s of %d", "one", 2, exc_info=True)
        print("100%", file=sys.stderr)
        logging.info("100%")
        logger.error("no place for", 1)
        """
    lines = ["WARNING: one of 2", "100%", "INFO: 100%", "ERROR: no place for (1,)"]
    assert (await printed(body)).splitlines() == lines


@pytest.mark.parametrize(
    ("use", "why"),
    [
        ("shlex.split('a' * 100_001)", "at most 100,000 characters"),
        ("parse.urlencode({'a': shared})", "at most 100,000 characters"),
        ("parse.urlencode({'k' * 2000: [1] * 2000}, True)", "at most 100,000 characters"),
        ("parse.quote('é', '', 'punycode')", "does not take the encoding punycode"),
        ("shlex.quote(logging.getLogger())", "takes only text"),
        ("[shlex.quote('a') for _ in range(1001)]", "shlex or urllib.parse 1,000 times"),
        ("logging.info('%999999999d', 1)", "64 MiB"),
    ],
)
async def test_what_runs_in_our_process_is_bounded(use, why):
    start = "import logging, shlex\nfrom urllib import parse\nshared = []\n"
    answer = await said(f"{start}for _ in range(50): shared = [shared, shared]\n{use}")
    assert why in answer.reason
    assert "on line 6" in answer.reason


async def test_their_time_is_bounded_together(monkeypatch):
    monkeypatch.setattr(supplied, "MAX_SUPPLIED_SECONDS", 0.001)
    answer = await said("import shlex\nwhile True: shlex.split('a ' * 5000)")
    assert "line 3 (TimeoutError: shlex and urllib.parse took over" in answer.reason
