"""What well-known programs do with their arguments."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ...tools.common.patterns import deferred
from ...tools.shell.script import Word
from .steps import ProgramStep

# `name` only looks a file up, and `maybe` is an argument of a program that Aries does not know.
Use = Literal["name", "read", "write", "remove", "maybe"]


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


_READERS = _set(
    "cat tac head tail less more nl wc cut paste sort uniq diff cmp comm od xxd hexdump strings base64 md5sum sha1sum"
    " sha256sum column rev fold source ."
)
# Their first operand is a pattern or a program.
_FILTERS = _set("grep egrep fgrep rg sed awk gawk jq")
_LISTERS = _set("ls tree du stat file find realpath readlink")
_WRITERS = _set("touch mkdir tee truncate chmod chown chgrp")
_REMOVERS = _set("rm rmdir unlink shred")
_COPIERS = _set("cp mv ln install rsync")
_NO_FILES = _set("echo printf pwd true false test [ which type basename dirname tr seq date uname whoami id sleep")
_READING_GIT = _set(
    "status log diff show blame grep ls-files ls-tree rev-parse describe shortlog check-ignore merge-base rev-list"
)
# The forms in which git's other subcommands only list.
LISTS_OR_CHANGES = _set("branch tag remote stash worktree")
_LISTING_GIT = deferred(
    r"(?:branch|tag)(?: (?:-[arvl]+|--(?:show-current|all|remotes|list|verbose)))*"
    r"|remote(?: -v)?|(?:stash|worktree) list"
)

# Options after which a program that usually only looks may write, delete or run something.
_RISKY = {
    "find": "-delete -fprint -fprint0 -fprintf -fls",
    "sort": "-o --output --compress-program",
    "tree": "-o",
    "sed": "-i --in-place -f --file",
    "awk": "-f -i -E --file --include",
    "rg": "--pre --hostname-bin",
    "less": "-o -O --log-file",
    "base64": "-o --output",
    "file": "-C --compile",
    "date": "-s --set",
    "printf": "-v",
    "test": "-v",
    "tar": "-I -F --to-command --use-compress-program --checkpoint-action --info-script --rsh-command",
    "zip": "-T --unzip-command",
    "rsync": "-e --rsh --rsync-path --delete",
    "curl": "-o -O -K -T -D -c --output --remote-name --config --upload-file --dump-header --cookie-jar",
    "wget": "-e --execute --use-askpass --post-file",
    "make": "-f -E --file --makefile --eval",
    "npm": "--script-shell --node-options",
    "go": "-exec -toolexec -vettool",
    "cargo": "--config",
    "pytest": "--basetemp",
    "ruff": "--fix --output-file",
    "eslint": "--fix --output-file",
    "prettier": "--write -w",
    "git": "--output --ext-diff --exec --exec-path --upload-pack --receive-pack --open-files-in-pager --no-index"
    " --extcmd --config-env --git-dir --work-tree --force --hard --delete",
}
_RISKY_GIT = {
    "branch": "-d -D -m -M -f",
    "tag": "-d -f",
    "clean": "-x -X",
    "grep": "-O",
    "rebase": "-x",
    "difftool": "-x",
    "clone": "-c -u --config",
    "push": "-d",
    "bisect": "run",
    "submodule": "foreach",
}
_RISKY_TEXT = {
    # Anything but printing, deleting and substituting could be one of sed's commands that write or run.
    "sed": re.compile(
        r"^(?!(?:(?:\+?\d+|\$|/[^/\\]*/|,)*(?:[pdq]|s([/|#,])(?:(?!\1)[^\\[]|\\.)*\1(?:(?!\1)[^\\]|\\.)*\1[gip\d]*)"
        r";? *)+\Z)"
    ),
    "awk": re.compile(r"system|getline|ENVIRON|ARGV|\||print[^;}]*>|@"),
    "jq": re.compile(r"(?<![.\w\"])(?:env|import|include)\b|\$ENV"),
    "make": re.compile(r"^\w+[:+?!]*="),
}
# A pattern that the shell could turn into any option. One after `--name=` stays that option's value.
_OPEN_OPTION = deferred(r"\{|-(?!-[\w-]+=[^{]*$)")
_GIT_VALUED = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
# Options whose value is no file.
_VALUED = {
    **dict.fromkeys(("grep", "egrep", "fgrep", "rg"), "-A -B -C -m -e -g -t --include --exclude --exclude-dir --glob"),
    **dict.fromkeys(("cut", "paste"), "-d -f"),
    "awk": "-F -v",
    "sed": "-e",
    "sort": "-t -k",
    "uniq": "-f -s -w",
    "xxd": "-l -s -c -g",
}


@dataclass(frozen=True)
class Touch:
    word: Word
    use: Use


def git_subcommand(step: ProgramStep) -> tuple[str, list[str]]:
    """With its arguments. Empty for any other program."""
    texts, index = step.texts if step.program == "git" else [], 0
    while index < len(texts) and texts[index].startswith("-"):
        index += 1 + (texts[index] in _GIT_VALUED)
    return (texts[index], texts[index + 1 :]) if index < len(texts) else ("", [])


def has_option(texts: Sequence[str], options: str) -> bool:
    return any(_is_option(text, option) for text in texts for option in options.split())


def risky_words(step: ProgramStep) -> list[Word]:
    """The arguments that make a program do more than a rule for its name would suggest."""
    program = "awk" if step.program == "gawk" else step.program
    subcommand, rest = git_subcommand(step)
    options = f"{_RISKY.get(program, '')} {_RISKY_GIT.get(subcommand, '')}"
    risky = [word for word in step.arguments if has_option([word.text], options)]
    if subcommand:
        risky += [word for word in step.arguments[: -len(rest) - 1] if word.text.startswith("-c")]
    if pattern := _RISKY_TEXT.get(program):
        risky += [word for word in (step.arguments if program == "make" else _codes(step)) if pattern.search(word.text)]
    if program in ("uniq", "xxd"):
        risky += _operands(step)[1:]
    return risky


def could_hide_options(step: ProgramStep) -> bool:
    """Whether an argument that is not spelled out could turn out to be a risky option or a forbidden file."""
    matters = step.program in _RISKY or step.program in _READERS | _FILTERS | _WRITERS | _REMOVERS | _COPIERS
    unknown = (word.dynamic or (word.pattern and _OPEN_OPTION.match(word.text)) for word in step.arguments)
    return matters and any(unknown)


def only_reads(step: ProgramStep) -> bool:
    known = step.program in (_READERS | _FILTERS | _LISTERS | _NO_FILES | {"cd"}) - {"source", "."}
    subcommand, rest = git_subcommand(step)
    known |= subcommand in _READING_GIT or bool(_LISTING_GIT.fullmatch(" ".join([subcommand, *rest])))
    known |= step.program == "command" and step.texts[:1] == ["-v"]
    spelled_out = "/" not in step.words[step.starts[-1]].text if step.words else False
    return known and spelled_out and not (step.opaque or risky_words(step) or could_hide_options(step))


def keeps_to_its_paths(step: ProgramStep) -> bool:
    """Whether it can change nothing but what `touches` names."""
    is_plain = not (step.opaque or step.assignments or any(word.dynamic or word.pattern for word in step.words))
    is_known = step.program in _WRITERS | _REMOVERS | {"cp", "mv"} and "/" not in step.words[step.starts[-1]].text
    has_usual_options = all(re.fullmatch(r"-[rRfvpa]+|--", text) for text in step.texts if text.startswith("-"))
    return only_reads(step) or (is_plain and is_known and has_usual_options)


def touches(step: ProgramStep) -> Iterator[Touch]:
    """The files that a step's arguments name."""
    program, operands = step.program, _operands(step)
    if program in _READERS or program in _FILTERS:
        files = [word for word in operands if not any(word is code for code in _codes(step))]
        in_place = program == "sed" and has_option(step.texts, "-i --in-place")
        yield from (Touch(word, "write" if in_place else "read") for word in files)
    elif program == "find":
        yield from _found(step)
    elif program in _COPIERS and operands:
        *sources, target = operands
        if program == "ln" and has_option(step.texts, "-s --symbolic") and not has_option(step.texts, "-r --relative"):
            sources = [_seen_from(target, word) for word in sources]
        yield from (Touch(word, "remove" if program == "mv" else "read") for word in sources)
        yield from (Touch(word, "read") for word in sources if program == "mv")
        yield Touch(target, "write")
    elif program in _LISTERS or program in _WRITERS or program in _REMOVERS:
        use: Use = "name" if program in _LISTERS else "write" if program in _WRITERS else "remove"
        yield from (Touch(word, use) for word in operands)
    elif program not in _NO_FILES and git_subcommand(step)[0] not in ("check-ignore", "rm", "status", "ls-files"):
        yield from (
            Touch(Word(re.split("[=@:]", word.text)[-1], word.dynamic, word.pattern), "maybe")
            for word in step.arguments
        )
    yield from _named_by_options(step)


def _seen_from(link: Word, destination: Word) -> Word:
    """A symbolic link's relative destination starts at the link's own folder."""
    if destination.text.startswith(("/", "~", "$")) or "/" not in link.text:
        return destination
    unknown = link.dynamic or destination.dynamic
    return replace(destination, text=f"{link.text.rpartition('/')[0]}/{destination.text}", dynamic=unknown)


def _named_by_options(step: ProgramStep) -> Iterator[Touch]:
    output = {"sort": "-o", "tree": "-o", "curl": "-o", "wget": "-O", "cp": "-t", "mv": "-t"}.get(step.program)
    for word, following in zip(step.arguments, [*step.arguments[1:], None], strict=False):
        if following and (word.text == output or (word.text == "--output" and step.program in _RISKY)):
            yield Touch(following, "write")
        elif following and word.text == "-C" and step.program in ("git", "make", "tar") and word is step.arguments[0]:
            yield Touch(following, "name")
        elif word.text.startswith("--output=" if step.program in _RISKY else "of=") and step.program in (*_RISKY, "dd"):
            yield Touch(Word(word.text.partition("=")[2], word.dynamic), "write")


def _found(step: ProgramStep) -> Iterator[Touch]:
    texts = step.texts
    end = next((n for n, text in enumerate(texts) if re.match(r"[(!]|-\w\w", text)), len(texts))
    deletes = "-delete" in texts or "rm" in texts
    everything = deletes and (".git" in texts or not has_option(texts, "-name -iname -path -regex -empty -newer"))
    roots = [word for word in step.arguments[:end] if not word.text.startswith("-")] or [Word(".")]
    yield from (Touch(root, "remove" if everything else "write" if deletes else "name") for root in roots)


def _operands(step: ProgramStep) -> list[Word]:
    operands, valued, skip, ended = [], _VALUED.get(step.program, "").split(), False, False
    for word in step.arguments:
        if not skip and (ended or not word.text.startswith("-")):
            operands.append(word)
        skip, ended = not (skip or ended) and word.text in valued, ended or word.text == "--"
    return operands


def _codes(step: ProgramStep) -> list[Word]:
    """The pattern or program that a filter is given."""
    if step.program not in _FILTERS:
        return []
    given = [word for option, word in zip(step.texts, step.arguments[1:], strict=False) if option == "-e"]
    joined = [
        word
        for word in step.arguments
        if re.match(r"-[a-zA-Z]*e.|--(?:exp|reg|sou)", word.text) and word.text[1] != "E"
    ]
    joined = [word for word in joined if step.program != "jq" and not word.text.startswith(("--regexp-e", "-ne="))]
    return given + joined or ([] if has_option(step.texts, "-f --file --files") else _operands(step)[:1])


def _is_option(text: str, option: str) -> bool:
    if option.startswith("--"):  # Most programs take any beginning of a long option.
        name = text.partition("=")[0]
        return len(name) > 2 and (option.startswith(name) or name.startswith(f"{option}-"))
    if len(option) == 2 and option[0] == "-":  # Short ones can be run together.
        return bool(re.match(rf"-[a-zA-Z0-9]*{option[1]}", text))
    return text.partition("=")[0] in (option, f"-{option}")
