"""Which actions make sense now. It blocks."""

import re
from collections.abc import Sequence

from ....tools.code.roles import is_prose, is_test
from ...ledger.ledger import Ledger
from ...toolbox import Toolbox
from . import wishes
from .actions import Menu
from .attempts import Fate, fate, is_failing, is_the_job
from .errands import errand_for
from .extras import extras_for
from .premises import lacking
from .progress import Progress
from .sources import Sources
from .wording.intent import permits_test_changes


def menu_for(sources: Sources, toolbox: Toolbox, ledger: Ledger, progress: Progress) -> Menu:
    request, failing = ledger.request, is_failing(progress, ledger)
    if errand := errand_for(toolbox.registry, request, progress):
        may_find = bool(errand.open) and not progress.searches_for_tools
        return Menu(
            [], [], False, errand.may_answer, may_run=False, may_search=False, others=errand.open, may_find=may_find
        )
    # Given the chance, a small model invents what is missing, or changes something else in its place.
    is_short = not failing and not progress.changed and bool(lacking(sources, request))
    extras, has = extras_for(toolbox, sources, request, progress), toolbox.registry.has_at_hand
    may_change = has("edit_file") and not (ledger.planning or is_short or wishes.only_asks(request))
    # And it says that the work is done before it has begun.
    idle = not (progress.changed or progress.has_acted)
    owes_work = may_change and (failing or (idle and bool(progress.supplied) and wishes.asks_for_work(request)))
    # Or it says what a page holds without having opened it.
    owes_work |= idle and extras.is_errand and "://" in request
    old_names, new_names = _renamings(sources, progress, request) if may_change else ([], [])
    return Menu(
        # A model that is refused the file it wants takes any other, so those that it has seen stay on offer.
        readable=[] if progress.reminded else sources.names,
        editable=_editable(sources.names, progress, ledger) if may_change else [],
        may_create=may_change,
        may_answer=progress.denied or not (owes_work or (idle and is_short)),
        reports=bool(progress.changed),
        old_names=old_names,
        new_names=new_names,
        may_run=has("bash"),
        others=extras.tools,
        may_find=extras.may_find,
        must_mend=fate(progress, ledger) is Fate.MAY_MEND and not progress.denied,
    )


def protects_tests(progress: Progress, ledger: Ledger) -> bool:
    """When the job is a failing check, a small model would mend its tests instead of the code."""
    return is_the_job(progress.baseline, ledger) and not permits_test_changes(ledger.request)


def _renamings(sources: Sources, progress: Progress, request: str) -> tuple[list[str], list[str]]:
    if not wishes.renames(request):
        return [], []
    in_code = {word for name in progress.known for word in re.findall(r"\w+", sources.read(name) or "")}
    words = wishes.words_in(request)
    return [word for word in words if word in in_code], words


def _editable(names: Sequence[str], progress: Progress, ledger: Ledger) -> list[str]:
    if not protects_tests(progress, ledger):
        return list(names)
    code = [name for name in names if not is_test(name)]
    known = progress.supplied | {name for name in progress.in_view if not is_prose(name)}
    suspects = [name for name in code if name in known]
    return suspects if suspects and is_failing(progress, ledger) else code
