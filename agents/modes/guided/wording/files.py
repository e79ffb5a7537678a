"""Which files a verb's phrase acts on, as against those that it only mentions."""

from .prose import Prose
from .words import PATH, any_of, rx

_LINK = any_of(
    "to, into, in, inside, as, at, of, for, from, about, on, with, by, like, than",
    "using, under, over, against, sure",
)
# As in "a.txt with my name, b.txt and a c.txt".
_ASIDE = r"(?: \([^)]*\)| (?:with|containing|for|holding) [^§,]*?)?"
_LIST = rf"{PATH}(?:{_ASIDE}(?:,? and|,| &|,? plus) (?:also )?(?:an? |the )?(?:\w+ )?{PATH})*(?!'s)"
_OBJECT = rx(rf"^:?\s*(?:(?!{_LINK})[\w,:'-]+ ){{0,5}}?\(?({_LIST})")
_PLACE = rx(
    r"(?<!similar )(?<!according )(?<!next )(?<!such )(?<!same )(?<!compared )"
    r"(\bto|\binto|\bin|\binside|\bas|\bat|\bunder|\bcalled|\bnamed|\bcall it|\bname it|→|->):? "
    r"(?:the (?:top|end|bottom|start) of )?(?:(?:the|an?|your|my|our|both) )?(?:(?:new|\w+ file|file),? )*"
    rf"(?:called |named |at )?({_LIST})"
)
# From here on, the phrase tells why, or what the new thing will do.
PURPOSE = rx(
    r"(?<=[\w,]) (?:that|which)\b(?! (?:to|into|in|as) )|"
    + any_of("so, because, since, when, whenever, if, where, but, instead, rather, without, not")
    + r"|\bto "
    + any_of("read, write, save, load, use, point, log, parse, store, output, ignore, match, import, export, call")
)
_TOPIC = rx(any_of(r"of, for, about, from, on, \w+ing"))
_NOT_CONTENT = rx(r"^ (?:to (?:git|the index|version)|executable|read-only)")


def files_of(prose: Prose, phrase: str) -> list[tuple[str, bool]]:
    """Paths in the words after a verb, each with whether it is certainly what the verb acts on."""
    phrase = PURPOSE.split(phrase, maxsplit=1)[0]
    direct = _OBJECT.match(phrase)
    if direct and _NOT_CONTENT.match(phrase[direct.end() :]):
        return []
    # In "add .env to .gitignore" and "convert a.csv to JSON in b.json", the first file is only the material.
    if direct and not any(
        place[1].lower() != "in" or " to " in phrase for place in _PLACE.finditer(phrase, direct.end())
    ):
        return [(path, True) for path in prose.values(PATH, direct[1])]
    return places_of(prose, phrase[direct.end() :] if direct else phrase)


def places_of(prose: Prose, phrase: str) -> list[tuple[str, bool]]:
    """The files that something goes into."""
    found = []
    for place in _PLACE.finditer(PURPOSE.split(phrase, maxsplit=1)[0]):
        # "A summary of the code in calc.py" may only say where the code is.
        doubtful = place[1].lower() in ("in", "inside", "at") and bool(_TOPIC.search(phrase[: place.start()]))
        found += [(path, not doubtful) for path in prose.values(PATH, place[2])]
    return found


def objects_of(prose: Prose, phrase: str) -> list[str]:
    """Files that are themselves the verb's object, with nothing but an article before them."""
    found = rx(
        rf"^ (?:(?:the|old|unused|file|both) )*({_LIST})(?! (?:entry|line|import|reference|mention|from {PATH}))"
    ).match(phrase)
    return prose.values(PATH, found[1]) if found else []
