"""What programs do with the files that their arguments name."""

import re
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
_SEARCH = (
    "-e --regexp -A -B -C -m --max-count --include --exclude --exclude-dir --exclude-from "
    "--context --after-context --before-context"
)
_GREP = f"{_SEARCH} -d -D --directories --devices --binary-files --label --group-separator"
_RIPGREP = (
    "-r -j -M -E -d --replace --threads --max-columns --encoding --max-depth --max-filesize "
    "--sort --sortr --color --colors --type-add --engine --context-separator --path-separator"
)
_FILTERS = "--arg --argjson --rawfile --slurpfile --indent"
_YQ = (
    "-o -p -I -f -s -w --output-format --input-format --front-matter --split-exp --expression "
    "--width --csv-separator --properties-separator --xml-attribute-prefix --xml-content-name"
)
_AWK = "-F -v -i -e --field-separator --assign --source"
_SSH = "-i -o -p -P -l -F -J"

UNLISTED = _program("guess", f"{_WORDS} -m -k --ignore-pattern --ignore-glob", writes="--output")

PROGRAMS: dict[str, Program] = {
    **_each(
        "echo printf ls dir vdir eza exa tree test [ [[ stat du df basename dirname realpath "
        "readlink which type whereis cd pushd popd pwd true false : export unset local declare "
        "typeset readonly read set alias man help sleep exit return fd fdfind locate lsattr "
        "getfacl namei tr seq expr ssh-add mkdir virtualenv kill pkill pgrep mktemp",
        _program("mention"),
    ),
    **_each(
        "cat tac nl less more most head tail od xxd hexdump hd strings base64 base32 "
        "basenc rev fold fmt pr expand unexpand paste join comm column cmp sdiff colordiff uniq "
        "wc md5sum sha1sum sha256sum sha512sum shasum cksum zcat zless iconv source . view "
        "look pv envsubst dotenv",
        _program("read"),
    ),
    "cut": _program("read", "-d -f -c --delimiter --fields --output-delimiter"),
    "diff": _program("read", "-x --exclude -I -L --label --ignore-matching-lines"),
    "split": _program("read", "--additional-suffix"),
    **_each("bat batcat", _program("read", "-l --language --file-name -m --map-syntax")),
    **_each("sort shuf", _program("read", "-t -k --key --field-separator", writes="-o --output")),
    **_each("grep egrep fgrep zgrep", _program("search", _GREP, "-f --file", "", "-e --regexp")),
    **{
        name: _program(
            "search",
            f"{_SEARCH} -g --glob --iglob -t --type -T --type-not --ignore {own}",
            "-f --file",
            script="-e --regexp --files",
        )
        for name, own in {"rg": _RIPGREP, "ag": "-G --depth --ignore-dir", "ack": ""}.items()
    },
    **_each("sed gsed", _program("read", "-e --expression -l", "-f --file", "", "-e --expression")),
    **_each("awk gawk mawk nawk", _program("read", _AWK, "-f --file", script="-e --source")),
    **_each(
        "jq gojq jaq fq faq oq qq", _program("read", f"{_FILTERS} -L", "-f --from-file", script="")
    ),
    **_each(
        "yq xq tomlq", _program("read", f"{_FILTERS} {_YQ}", "--from-file", script="--expression")
    ),
    "dasel": _program("mention", "-r -w -s --read --write --selector", "-f --file"),
    **_each("pup htmlq jmespath jsonpath", _program("mention", reads="-f --file --filename")),
    "taplo": _program("mention", reads="-f --file-path"),
    "xmllint": _program("read", "--xpath --pattern --encode", writes="-o --output"),
    "go": _program("guess", "-run -skip -bench -list -tags -ldflags -f"),
    "fallocate": _program("write", "-l -o --length --offset"),
    "fx": _program("read"),
    "jp": _program("mention", reads="-f --filename -e --expr-file"),
    **_each(
        "tee truncate vi vim nvim nano emacs ed ex code sponge dos2unix unix2dos patch "
        "gzip bzip2 xz zstd",
        _program("write"),
    ),
    "touch": _program("write", "-r --reference -d --date -t"),
    **_each("rm rmdir unlink shred trash chmod chown chgrp chattr", _program("remove")),
    **_each("cp ln", _program("copy", "-S --suffix", writes="-t --target-directory")),
    "install": _program("copy", "-m -o -g", writes="-t --target-directory"),
    "scp": _program("copy", _SSH),
    "rsync": _program("copy", "-e --rsh --exclude --include -f --filter --exclude-from --suffix"),
    "mv": _program("move", "-S --suffix", writes="-t --target-directory"),
    **_each(
        "tar bsdtar", _program("pack", "--exclude -X --exclude-from -C --directory --transform")
    ),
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
    "gh": _program("guess", f"{_WORDS} -t -b -n -q --json --template", "--body-file --env-file"),
    **_each("kubectl oc", _program("guess", "-o --output -l -L")),
}

_GIT_WORDS = (
    f"{_WORDS} -m -S -G --author --format --pretty -b -B --conflict --diff-filter --committer "
    "--word-diff-regex --since --until --ignore-rev --ignore-matching-lines"
)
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
    "grep": _program("read", f"{_SEARCH} --max-depth --threads", "-f", script="-e"),
    "rm": _program("remove"),
    "mv": _program("move"),
}

TAKES_TEXT = re.compile(
    r"--(\w+-)*(filter|format|query|jq|jsonpath|jmespath|xpath|selector|select|expression|expr|pattern"
    r"|regexp?|glob|match|search|sort-by|field|fields|label|suffix|prefix|ext|exts|extensions?"
    r"|delimiter|separator|exclude|ignore|skip|deselect|comment|text|name|tag)"
)
"""An unlisted program's options that take text, to go by their names."""
FILTERS = ("jq", "gojq", "jaq", "yq", "xq", "tomlq")

INTERPRETERS = frozenset(["python", "pypy", "node", "deno", "bun", "ruby", "perl", "php", "lua"])
