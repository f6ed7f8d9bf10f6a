"""Commands that need no allow rule. Every command here is a string to judge. None is run."""

import pytest

from tests.support.chain import call, decide, hook

MESSAGE = "Don't run `rm -rf a` (or $(ls))\n\nSigned-off-by: Agent <agent@example.com>"


def verdicts(link, workspace, lines):
    answers = {one: decide([link], call("Bash", workspace, command=one)).steps[0] for one in lines}
    return {line: step.answer.verdict for line, step in answers.items()}


@pytest.mark.parametrize(
    ("kind", "config"),
    [
        ("permissions", {"allow": ["Bash(git *)"]}),
        ("rule", {"match": [{"field": "program", "value": "git"}], "action": "allow"}),
    ],
)
def test_literal_text_needs_no_rule(tmp_path, kind, config):
    allowed = [
        f"git add . && git commit -m \"$(cat <<'EOF'\n{MESSAGE}\nEOF\n)\"",
        f'git commit -m "$(cat <<-"EOF"\n\t{MESSAGE}\n\tEOF\n)"',
        f"cat <<'EOF' | git commit -F -\n{MESSAGE}\nEOF",
        'git commit -m "$(cat <<EOF\nPlain words\nEOF\n)"',
        "git commit -m \"$(printf '%s\\n\\n%s' a b)\"",
        "echo a | git commit -F -",
    ]
    passed = [
        'git commit -m "$(cat <<EOF\n$(rm a)\nEOF\n)"',
        'git commit -m "$(cat <<EOF\n`git log`\nEOF\n)"',
        'git commit -m "$(cat <<EOF\n$TOKEN\nEOF\n)"',
        "git commit -m \"$(cat a - <<'EOF'\na\nEOF\n)\"",
        "git commit -m \"$(./cat <<'EOF'\na\nEOF\n)\"",
        "git commit -m \"$(cat <<'EOF' > a\na\nEOF\n)\"",
        "git commit -m \"$(cat <<'EOF' | sh\ngit log\nEOF\n)\"",
        "git status; $(cat <<'EOF'\nrm a\nEOF\n)",
        'git commit -m "$(cat < a)"',
        "git $(printf 'pus%.1s' hh)",
        "git status; echo a",
    ]
    wanted = dict.fromkeys(allowed, "allow") | dict.fromkeys(passed)
    assert verdicts(hook(kind, tmp_path, **config), tmp_path, wanted) == wanted


READING = r"""
ls
ls -la src/ *.py && pwd
npm test 2>&1 | tail -20
npm test; echo "exit: $?"
cd src && git status --short
git --no-pager diff HEAD~1..HEAD -- src/a.py | head -n 50
git log --oneline -5 --format='%h %s' && git branch -a && git remote -v
git branch --list 'fix/*'; git tag; git stash list; git config user.name
git -C src show HEAD:a.py
grep -rn "/api/users" src --include=*.py 2>/dev/null | sort | uniq -c | wc -l
grep -c def *.py || true
rg -n 'a|b' src
find . -name '*.py' -not -path './node_modules/*' | cut -d/ -f2
sed -n '10,20p' src/a.py; sed -n '/^def a/,/^$/p' src/a.py | sed 's/a/b/g'
test -f a && cat a | jq -r .env
echo "files: $(ls | wc -l)"
which node; node --version; timeout 5 du -sh .
""".strip().splitlines()

DOING_MORE = r"""
ls > a
ls; rm a
ls $(rm a)
./ls
sudo ls
PATH=. ls
cat /etc/hosts
cat ../a
cat ~/.ssh/id_rsa
cat outside/hosts
cat < /etc/hosts
cat $FILE
cat $(echo .envs | head -c 4)
ls /
cd /etc && ls
cd && ls
echo $TOKEN
grep -e a /etc/hosts
grep -f/etc/hosts a
diff --from-file=/etc/hosts a
rg --files /etc
rg --pre ./a b
find . -delete
find . -fprint a
find . -exec cat {} +
find * -name a
sort -uo a b
sort --out=a b
sort -T -- -o a
uniq a b
sed -i s/a/b/ a
sed -n 'w b' a
sed 's/a/b/e' a
sed -n 1p -e 'w b' a
jq -n env
tree -o a
printf -v PATH .; ls
test -v 'a[$(rm a)]'
a='b[$(rm a)]'; echo $((a))
date -s tomorrow
git push
git branch new
git branch -D old
git branch --list -D old
git tag v1
git stash
git reflog expire --all
git remote add a b
git config user.name a
git diff --output=a
git diff --no-index /etc/hosts a
git grep -Orm a
git -c core.pager=./a log
git -C /etc status
GIT_EXTERNAL_DIFF=./a git diff
cd bare && git status
git -C nested status
""".strip().splitlines()


def test_commands_that_only_read_the_workspace_need_no_rule(tmp_path):
    for folder in ("src", "bare", "nested/.git"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "bare/HEAD").touch()
    (tmp_path / "outside").symlink_to("/etc")
    link = hook("permissions", tmp_path, allow=["Bash(npm test *)"], allow_reading=True)
    wanted = dict.fromkeys(READING, "allow") | dict.fromkeys(DOING_MORE)
    assert verdicts(link, tmp_path, wanted) == wanted


def test_reading_is_allowed_only_on_request_and_other_rules_win(tmp_path):
    rules = {"deny": ["Read(./.env)", "Bash(du *)"], "ask": ["Bash(git log *)"]}
    wanted = {"ls": "allow", "cat .env": "deny", "ls | du": "deny", "git log | head": "ask"}
    link = hook("permissions", tmp_path, allow_reading=True, **rules)
    assert verdicts(link, tmp_path, wanted) == wanted
    assert verdicts(hook("permissions", tmp_path, **rules), tmp_path, ["ls"]) == {"ls": None}
