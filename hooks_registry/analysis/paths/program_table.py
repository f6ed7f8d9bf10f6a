"""What programs do with the files that their arguments name."""

from dataclasses import dataclass
from typing import Literal

Use = Literal["mention", "read", "write", "remove", "copy", "move", "pack", "search", "guess"]


@dataclass(frozen=True, slots=True)
class Program:
    """How one program uses its operands and options."""

    use: Use
    """What it does with its operands. To `guess` is to take those that look like files as read."""
    text: frozenset[str] = frozenset()
    """Options whose value is no file, or one that is used without being shown."""
    reads: frozenset[str] = frozenset()
    writes: frozenset[str] = frozenset()
    script: frozenset[str] | None = None
    """If set, the first operand is a pattern or script, unless one of these options gave it."""


def _program(
    use: Use, text: str = "", reads: str = "", writes: str = "", script: str | None = None
) -> Program:
    given = None if script is None else frozenset(script.split())
    plain, read, written = (frozenset(names.split()) for names in (text, reads, writes))
    return Program(use, plain, read, written, given)


def _each(names: str, program: Program) -> dict[str, Program]:
    return dict.fromkeys(names.split(), program)


_WORDS = "--message --title --body --subject --notes --description --exclude --ignore --grep"
_SEARCH = "-e --regexp -A -B -C -m --max-count --include --exclude --exclude-dir --exclude-from"
_SSH = "-i -o -p -P -l -F -J"

UNLISTED = _program("guess", f"{_WORDS} -m -k --ignore-pattern --ignore-glob", writes="--output")

PROGRAMS: dict[str, Program] = {
    **_each(
        "echo printf ls dir vdir eza exa tree test [ [[ stat du df basename dirname realpath "
        "readlink which type whereis cd pushd popd pwd true false : export unset local declare "
        "typeset readonly read set alias man help sleep exit return fd fdfind locate lsattr "
        "getfacl namei tr seq expr ssh-add mkdir virtualenv kill pkill pgrep",
        _program("mention"),
    ),
    **_each(
        "cat tac nl less more most bat batcat head tail od xxd hexdump hd strings base64 base32 "
        "basenc rev fold fmt pr expand unexpand paste join comm column cmp sdiff colordiff uniq "
        "wc md5sum sha1sum sha256sum sha512sum shasum cksum zcat zless iconv split source . view "
        "look pv envsubst dotenv",
        _program("read"),
    ),
    "cut": _program("read", "-d -f -c"),
    "diff": _program("read", "-x --exclude -I"),
    **_each("sort shuf", _program("read", "-t -k", writes="-o --output")),
    **_each("grep egrep fgrep zgrep", _program("search", _SEARCH, "-f --file", "", "-e --regexp")),
    **_each(
        "rg ag ack",
        _program(
            "search",
            f"{_SEARCH} -g --glob --iglob -t --type -T --type-not --ignore",
            "-f --file",
            script="-e --regexp --files",
        ),
    ),
    **_each("sed gsed", _program("read", "-e --expression", "-f --file", "", "-e --expression")),
    **_each("awk gawk mawk nawk", _program("read", "-F -v -i", "-f", script="")),
    **_each("jq yq", _program("read", "--arg --argjson", "-f --from-file", script="")),
    **_each(
        "tee truncate vi vim nvim nano emacs ed ex code sponge dos2unix unix2dos patch "
        "gzip bzip2 xz zstd",
        _program("write"),
    ),
    "touch": _program("write", "-r --reference -d --date -t"),
    **_each("rm rmdir unlink shred trash chmod chown chgrp chattr", _program("remove")),
    **_each("cp ln", _program("copy", writes="-t --target-directory")),
    "install": _program("copy", "-m -o -g", writes="-t --target-directory"),
    "scp": _program("copy", _SSH),
    "rsync": _program("copy", "-e --rsh --exclude --include --filter --exclude-from"),
    "mv": _program("move", writes="-t --target-directory"),
    **_each("tar bsdtar", _program("pack", "--exclude -X --exclude-from -C --directory")),
    **_each("zip 7z 7za", _program("pack")),
    **_each("ssh sftp ssh-copy-id", _program("guess", _SSH)),
    "curl": _program(
        "guess",
        "-H --header -u -A -X --data-raw --form-string --cacert",
        "-T --upload-file -K --config",
        "-o --output",
    ),
    "wget": _program("guess", "--header", "--post-file --body-file -i", "-O --output-document"),
    "openssl": _program("guess", "-CAfile -subj", "-in -inkey -key", "-out -keyout"),
    "gh": _program("guess", f"{_WORDS} -t -b -n -q --jq --search", "--body-file --env-file"),
}

_GIT_WORDS = f"{_WORDS} -m -S -G --author --format --pretty -b -B"
GIT: dict[str, Program] = {
    **_each(
        "status check-ignore check-attr ls-files ls-tree branch switch push pull fetch remote "
        "rev-parse rev-list merge rebase reset init clone describe shortlog update-index "
        "filter-repo",
        _program("mention"),
    ),
    **_each("checkout restore", _program("guess", _GIT_WORDS)),
    **_each("show diff log blame annotate cat-file add stage", _program("read", _GIT_WORDS)),
    **_each("commit tag notes stash", _program("guess", _GIT_WORDS, "-F --file")),
    "config": _program("mention", reads="-f --file"),
    "grep": _program("read", _SEARCH, "-f", script="-e"),
    "rm": _program("remove"),
    "mv": _program("move"),
}

INTERPRETERS = frozenset(["python", "pypy", "node", "deno", "bun", "ruby", "perl", "php", "lua"])
