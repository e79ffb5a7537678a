"""What a small model would invent: things that a request takes for granted, and values that nobody gave."""

import re
from collections.abc import Iterable

from ....tools.code.roles import is_prose, language_of
from ....tools.common.text import one_line
from ...repair.patch import Patch, patched, paths_in
from .context import Situation
from .schemas import chosen, one_of, question
from .sources import identifiers_in
from .steps import Steps, blocked

# A longer request holds pasted output, with names from elsewhere.
MAX_REQUEST_CHARACTERS = 600
MAX_ASKED = 3

_ROLES = ("create", "read", "edit", "mention")
_ASK_FOR_ROLE = (
    'What does the request ask to do with {name}: create it, read it, edit it, or does it only mention it? {{"do":...}}'
)


def check_premises(situation: Situation) -> Steps:
    """It blocks. Nothing, if the job can go ahead."""
    job = situation.job
    if job.paths or job.function or job.surveys:
        return ()
    for name in _absent(situation):
        if (topic := f"absent {name}") not in job.answers:
            return [question(topic, _ASK_FOR_ROLE.format(name=name), do=one_of(_ROLES))]
        if chosen(job.answers[topic], "do", ("read", "edit")):
            return blocked(situation, f"The job needs {name}, which does not exist.")
    return ()


def files_to_create(situation: Situation) -> list[str]:
    answers = situation.job.answers
    absent = situation.sources.absent_in(situation.request)
    return [name for name in absent if not chosen(answers.get(f"absent {name}", {}), "do", ("mention",))]


def _absent(situation: Situation) -> list[str]:
    sources, request, kind = situation.sources, situation.request, situation.reading.kind
    if len(request) > MAX_REQUEST_CHARACTERS or "```" in request or kind in ("move", "rename"):
        return []
    files = sources.absent_in(request)
    if kind != "bug":
        # A lone source file that is to be added to can only be a new one.
        is_new = kind == "add" and len(files) == 1 and bool(language_of(files[0])) and not situation.subjects
        return [] if is_new else files[:MAX_ASKED]
    # Any other file is the user's own data, on which the code fails.
    files = list(filter(language_of, files))
    called = [name for name in identifiers_in(request) if f"{name}(" in request and not name.isalpha()]
    is_unknown = not (files or situation.subjects or sources.mentioning(called, sources.names))
    return [*files, *(f"{name}()" for name in called if is_unknown)][:MAX_ASKED]


_SOURCES = ("choose", "calculate", "unknown")
_ASK_FOR_SOURCE = (
    "The request does not give the value {values}. Is the user happy for you to choose a value, can you calculate it "
    'from what they gave, or do they need a real one that is unknown to you? {{"value":...}}'
)

_NUMBER = r"(?<![\w.])\d+(?:\.\d+)?"
_LITERAL = re.compile(rf""""[^"\n]*"|'[^'\n]*'|{_NUMBER}""")
# Once its values are gone, such a line holds at most the name that they are given.
_ONLY_VALUES = re.compile(r"(?:(?:export|const|let|var|return) )*(?:[\w.]+(?:\[\])? ?[:=])?[\s,:;()\[\]{}+-]*")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//).*")


def check_values(situation: Situation, patch: Patch) -> Steps:
    """Nothing, unless the patch consists of values that nobody gave, and the job needs true ones."""
    sources, answers = situation.sources, situation.job.answers
    known = [each.text for each in situation.state.history.messages if each.role != "assistant"]
    for path in paths_in(patch):
        before = sources.saved(path)
        if values := one_line(", ".join(invented(path, before or "", patched(patch, path, before) or "", known)), 80):
            if "values" not in answers:
                return [question("values", _ASK_FOR_SOURCE.format(values=values), value=one_of(_SOURCES))]
            if chosen(answers["values"], "value", ["unknown"]):
                reason = (
                    f"This needs a fact that is not in the request or the project. The model made up {values} for "
                    f"{path}, so nothing was written. Give the value and ask again."
                )
                return blocked(situation, reason)
    return ()


def invented(path: str, before: str, after: str, known: Iterable[str]) -> list[str]:
    """The values of a change that consists of values alone, if nothing has given them."""
    old = before.split("\n")
    added = [line for line in after.split("\n") if line.strip() and line not in old]
    if language_of(path):
        added = [_COMMENT.sub("", line) for line in added]
        shapes = {_shape(_COMMENT.sub("", line)) for line in old}
        if not all(_shape(line) in shapes or _ONLY_VALUES.fullmatch(_shape(line)) for line in added):
            return []
        values = [value.strip("\"'") for line in added for value in _LITERAL.findall(line)]
    else:
        values = re.findall(_NUMBER if is_prose(path) else r"\w+(?:\.\d+)?", "\n".join(added))
    given = set(_words("\n".join([before, *known])))
    return list(dict.fromkeys(value for value in values if not given.issuperset(_words(value))))


def _shape(line: str) -> str:
    return _LITERAL.sub("", line).strip()


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9_]+(?:\.\d+)?|\w", text.lower())
