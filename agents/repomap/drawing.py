"""The map as text: a line for each file, with as few tokens as will do."""

from collections.abc import Sequence

from .index import OutlineIndex
from .outline import Symbol
from .ranking import Ranking
from .words import request_words, words_of

# Code takes more tokens than prose does.
CHARACTERS_PER_TOKEN = 3.5
# How many characters of definitions a file gets.
WIDTH_IF_RELEVANT = 200
WIDTH_OTHERWISE = 90
# Words that begin alike for this long are taken for forms of one word.
STEM = 4


def draw(index: OutlineIndex, ranking: Ranking, request: str, tokens: int, *, only_relevant: bool) -> str:
    stems = {word[:STEM] for word in request_words(request)}
    names = [name for name in ranking.names if not only_relevant or name in ranking.relevant]
    room = int(tokens * CHARACTERS_PER_TOKEN) - len(_rest(len(names)))
    lines = []
    for name in names:
        symbols = index.symbols(name)
        line = _line(name, symbols, stems, WIDTH_IF_RELEVANT if name in ranking.relevant else WIDTH_OTHERWISE)
        if len(line) >= room and len(line := _line(name, symbols, stems, 0)) >= room:
            break
        lines.append(line)
        room -= len(line) + 1
    if lines and len(lines) < len(names) and not only_relevant:
        lines.append(_rest(len(names) - len(lines)))
    return "\n".join(lines)


def _rest(files: int) -> str:
    return f"(and {files:,} more)"


def _line(name: str, symbols: Sequence[Symbol], stems: set[str], width: int) -> str:
    """As in `shop/cart.py: Cart{add(item), total()}, load(path), ...`."""

    def interest(symbol: Symbol) -> tuple[int, bool, bool]:
        asked = len(stems.intersection(word[:STEM] for word in words_of([symbol.name])))
        return -asked, symbol.name.startswith("_"), bool(symbol.owner)

    chosen = set()
    for each in sorted(symbols, key=interest):
        chosen.add(each)
        if (width := width - len(each.name + each.parameters) - 2) < 0:
            break
    groups: dict[str, list[str]] = {}
    for each in filter(chosen.__contains__, symbols):
        group = groups.setdefault(each.owner or each.name + each.parameters, [])
        group += [each.name + each.parameters] if each.owner else []
    parts = [f"{head}{{{', '.join(inside)}}}" if inside else head for head, inside in groups.items()]
    return f"{name}: {', '.join(parts + ['...'] * (len(symbols) > len(chosen)))}" if parts else name
