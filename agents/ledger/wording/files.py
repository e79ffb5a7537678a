"""Which files a verb's phrase makes or changes, as against those that it only mentions."""

from .prose import PATH, Prose, rx

_LINKS = r"to|into|in|inside|as|at|of|for|from|about|on|with|by|like|than|that|which|using|under|over|against|sure"
_LIST = rf"{PATH}(?:(?: \([^)]*\))?(?:,? and|,| &| plus) (?:also )?(?:an? |the )?{PATH})*"
_OBJECT = rx(rf"^:?\s*(?:(?!(?:{_LINKS})\b)[\w,:-]+ ){{0,5}}?\(?({_LIST})(?!'s|\d)")
_PLACE = rx(
    rf"(?<!similar )(?<!according )(?<!next )(?<!such )(?<!same )(?<!compared )\b(to|into|in|inside|as|at|called|named):? "
    rf"(?:the (?:top|end|bottom|start) of )?(?:(?:the|an?|your|my|our|both) )?(?:(?:new|\w+ file|file) )*"
    rf"(?:called |named |at )?({_LIST})(?!'s|\d)"
)
# From here on, the phrase tells what the new thing will do.
_PURPOSE = rx(
    r"\b(?:that|which|so|because|since|when|whenever|if|where|but|instead|rather|without|not)\b"
    r"|\bto (?:read|write|save|load|use|point|log|parse|store|output|ignore|include|match|import|export|call|reference)\b"
)
_TOPIC = rx(r"\b(?:of|for|about|from|on|\w+ing)\b")


def files_of(prose: Prose, phrase: str) -> list[tuple[str, bool]]:
    """Paths in the words after a verb, each with whether it is certainly what the verb acts on."""
    phrase = _PURPOSE.split(phrase, maxsplit=1)[0]
    direct, places = _OBJECT.match(phrase), list(_PLACE.finditer(phrase))
    if direct:
        # As in "add .env to .gitignore".
        moved = next((place for place in places if place.start() == direct.end() + 1), None)
        if moved and moved[1].lower() in ("to", "into", "as"):
            return [(path, True) for path in prose.values(PATH, moved[2])]
        if not phrase[direct.end() :].lower().startswith((" to git", " to the index", " to version", " executable")):
            return [(path, True) for path in prose.values(PATH, direct[1])]
        return []
    found = []
    for place in places:
        # "A summary of the code in calc.py" may only say where the code is.
        doubtful = place[1].lower() in ("in", "inside", "at") and bool(_TOPIC.search(phrase[: place.start()]))
        found += [(path, not doubtful) for path in prose.values(PATH, place[2])]
    return found
