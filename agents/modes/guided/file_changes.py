"""Any change but the repair of one function: which files to ask for, and in which words. It blocks.

A small model copies a file back unchanged unless it is told which part to write.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ....tools.code.merge import import_line
from ....tools.code.roles import is_test
from ...repair.patch import Patch, digest_of, paths_in
from .context import Situation
from .excerpts import MAX_FILES_SHOWN, excerpt, users_of
from .fact_checks import files_to_create
from .progress import EditTarget
from .reply_reader import is_rewritten, takes_two_fences
from .schemas import MAX_FILES_IN_EDIT, chosen, question, some_of
from .sources import identifiers_in, unique, words_in
from .steps import Steps, code_request

MAX_NAMES_IN_FOCUS = 3
MAX_FILES_OFFERED = 8
# The same request would get the same reply.
TEMPERATURES = (0, 0.4, 0.6, 0.8)

_WHICH_FILES = 'Which of these files must be changed or made: {files}? List every one. {{"files":[...]}}'


@dataclass(frozen=True)
class Plan:
    """The files to write, in order."""

    paths: Sequence[str]
    # The definition that moves from the last of them to the first.
    moving: str = ""
    unwanted: Sequence[str] = ()


def plan_files(situation: Situation) -> Plan | Steps:
    """A plan with no files leaves the model to find its own way."""
    job = situation.job
    if job.paths:
        return Plan(job.paths)
    options = _options(situation)
    if len(options) < 2:
        return Plan(options)
    if "files" not in job.answers:
        text = _WHICH_FILES.format(files=", ".join(options))
        return [
            question("files", "\n".join([*_shown(situation, options), text]), files=some_of(options, MAX_FILES_IN_EDIT))
        ]
    picked = chosen(job.answers["files"], "files", options)
    return Plan([each for each in options if each in picked])


def ask_for_file(situation: Situation, plan: Plan, paths: Sequence[str], patch: Patch, news: str = "") -> Steps:
    """For the first of `paths`. `news` is what the last candidate broke."""
    job, path = situation.job, paths[0]
    source = situation.sources.with_patch(patch).read(path)
    is_first = job.attempt is None
    context = unique([*(_options(situation) if "files" in job.answers else ()), *plan.paths]) if is_first else []
    was_shown = job.attempt and path in (*plan.paths, *job.attempt.written)
    parts = _shown(situation, context) if is_first else []
    if source is not None and not was_shown and not any(each.startswith((f"{path}:", f"{path} (")) for each in parts):
        parts.append(_excerpt(situation, path, patch))
    setbacks = len(job.attempts) - (not is_first)
    target = EditTarget(
        path=path,
        digest=digest_of(source),
        then=tuple(paths[1:]),
        patch=patch,
        unwanted=tuple(plan.unwanted),
        moving=tuple([plan.moving] if plan.moving else situation.definitions),
        temperature=TEMPERATURES[min(setbacks, len(TEMPERATURES) - 1)],
    )
    ask = (not news and _about_a_move(plan, path, source)) or _about(situation, path, source, is_fault=bool(news))
    reminders = situation.reminders(of_request=is_first)
    return code_request(situation, [*parts, job.survey.failure * is_first, news, *reminders, ask], target)


def neighbours_of(situation: Situation, patch: Patch) -> list[str]:
    """The other files that the model is likely to have seen."""
    seen = [*situation.job.paths, *situation.subjects, *paths_in(patch), *sorted(situation.progress.in_view)]
    return unique(seen)[: 2 * MAX_FILES_OFFERED]


def _options(situation: Situation) -> list[str]:
    survey, sources = situation.job.survey, situation.sources
    subjects = [name for name in situation.subjects if not (survey.failing and is_test(name))]
    new = files_to_create(situation)
    if not subjects and not new:
        tested = (other for test in survey.failing[:MAX_FILES_OFFERED] for other in sources.imports_of(test.file))
        return unique([*tested, *(each.path for each in survey.suspects[:1])])[:MAX_FILES_OFFERED]
    users = users_of(situation) if situation.reading.kind in ("change", "remove") else []
    return unique([*new, *subjects, *users])[:MAX_FILES_OFFERED]


def _shown(situation: Situation, paths: Sequence[str]) -> list[str]:
    """Those of the files that fit, and that the conversation does not hold already."""
    told, room, parts = situation.state.history.messages, situation.toolbox.output_limit // 2, list[str]()
    for path in paths[:MAX_FILES_SHOWN]:
        text = _excerpt(situation, path, situation.job.survey.patch)
        if text and len(text) <= room and not any(text in each.text for each in told):
            parts.append(text)
            room -= len(text)
    return parts


def _excerpt(situation: Situation, path: str, patch: Patch) -> str:
    sources = situation.sources.with_patch(patch)
    if sources.read(path) is None:
        return ""
    suspects = [each for each in situation.job.survey.suspects or situation.suspects if each.path == path][:1]
    return excerpt(sources, path, situation.request, suspects, situation.toolbox.output_limit)


def _about(situation: Situation, path: str, source: str | None, *, is_fault: bool) -> str:
    if source is None:
        return f"What should {path} contain? Reply with only its content, in one code fence."
    if takes_two_fences(path, source):
        return f"Write the lines of {path} that must change in one code fence, then the new lines in a second one."
    if is_rewritten(path, source):
        return f"Write the whole new {path}, as the user asked, in one code fence."
    own, new = situation.names_in(path), _new_names(situation)
    if (
        len(new) == 1
        and not is_fault
        and own.isdisjoint(identifiers_in(situation.request))
        and not situation.job.attempts[1:]
    ):
        return f"Write only the new `{new[0]}` for {path}, as the user asked, in one code fence."
    names = [] if _adds(situation) or is_fault else [each for each in words_in(situation.request) if each in own]
    if names:
        part = " and ".join(f"`{name}`" for name in names[:MAX_NAMES_IN_FOCUS])
        return f"Write the new version of {part} in {path}, as the user asked. Only what changes, in one code fence."
    return f"Write only the new or changed functions of {path}, as the user asked, in one code fence."


def _new_names(situation: Situation) -> list[str]:
    """Those that the request writes as a call, and that the source does not have."""
    request, sources = situation.request, situation.sources
    called = [name for name in identifiers_in(request) if re.search(rf"(?<![\w.]){name}\(", request, re.ASCII)]
    return [name for name in called if not sources.mentioning([name], sources.code)]


def _adds(situation: Situation) -> bool:
    """Whether something is wanted that the project has no name for yet."""
    is_missed = any(test.missing_name for test in situation.job.survey.failing)
    return (
        bool(_new_names(situation))
        or is_missed
        or (situation.reading.kind == "add" and not identifiers_in(situation.request))
    )


def _about_a_move(plan: Plan, path: str, source: str | None) -> str:
    if not (name := plan.moving):
        return ""
    if path == (home := plan.paths[0]):
        return f"`{name}` moves to {path}. Write its definition, and any import that it needs, in one code fence."
    like = f", like `{line}`" if (line := import_line(name, home, path, source or "")) else ""
    return f"`{name}` is now in {home}. Write only the line that imports it into {path}{like}, in a code fence."
