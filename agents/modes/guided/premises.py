"""What a request takes for granted and the project does not have. Given the chance, a small model invents it."""

from ....tools.code.roles import language_of
from .forms import chosen, one_of, question
from .situation import Situation
from .sources import identifiers_in
from .steps import Steps, blocked

# A longer request holds pasted output, with names from elsewhere.
MAX_REQUEST_CHARACTERS = 600
MAX_ASKED = 3

_ROLES = ("create", "read", "edit", "mention")
_QUESTION = (
    'What does the request ask to do with {name}: create it, read it, edit it, or does it only mention it? {{"do":...}}'
)


def check_premises(situation: Situation) -> Steps:
    """It blocks. Nothing, if the job can go ahead."""
    job = situation.job
    if job.paths or job.function or job.surveys:
        return ()
    for name in _absent(situation):
        if (topic := f"absent {name}") not in job.answers:
            return [question(topic, _QUESTION.format(name=name), do=one_of(_ROLES))]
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
