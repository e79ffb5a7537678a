"""Likeness in meaning, by a small local model. It blocks."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from threading import Lock
from typing import Any

from ...tools.common.errors import missing_extra
from ...tools.common.text import one_line
from .index import MemoryIndex, MemoryReader
from .model import Memory

MODEL, DIMENSIONS = "Xenova/all-MiniLM-L6-v2", 384
# A search first embeds what is new. More than this waits for the next one, so that none is held up for long.
MAX_NEW = 1000
MAX_EMBEDDED_CHARACTERS = 1000
NEAREST = 50
MAX_KEPT_WORDS = 20_000


class Likeness:
    """How near the memories are to one query in meaning."""

    def __init__(self, rows: Any, matrix: Any, query: Any, embed: Callable[[Sequence[str]], list[Any]]) -> None:
        """`rows` is in order, and `matrix` has a vector for each."""
        self._rows, self._matrix, self._query, self._embed = rows, matrix, query, embed
        cosines = matrix @ query
        order = (-cosines).argsort()
        nearest = (*order[rows[order] > 0][:NEAREST], *order[rows[order] < 0][:NEAREST])
        # The cosines of the nearest episodes and of the nearest long-term memories, by row.
        self.nearest = {int(rows[n]): float(cosines[n]) for n in nearest}

    def of_blend(self, shares: Mapping[int, float]) -> float:
        """The cosine of several rows that are read as one text."""
        places = zip(self._rows.searchsorted(list(shares)), shares.items(), strict=True)
        parts = [self._matrix[n] * share for n, (row, share) in places if n < len(self._rows) and self._rows[n] == row]
        blend: Any = sum(parts)
        return float(blend @ self._query / (blend @ blend) ** 0.5) if parts else 0

    def of_words(self, asked: Sequence[str], texts: Mapping[int, Sequence[str]]) -> dict[int, list[float]]:
        """For each text, the cosine of each asked word with the nearest of the text's words."""
        import numpy

        places = {word: n for n, word in enumerate(dict.fromkeys(chain(asked, *texts.values())))}
        if not asked or not (vectors := self._embed(list(places))):
            return {}
        matrix = numpy.array(vectors)
        cosines = matrix @ matrix[[places[word] for word in asked]].T
        return {row: cosines[[places[w] for w in words]].max(0).tolist() for row, words in texts.items() if words}


class Embeddings:
    def __init__(self, index: MemoryIndex, models_folder: Path) -> None:
        self._index, self._folder = index, models_folder / "embeddings"
        # Why it cannot work. Search then goes by words alone.
        self.problem = ""
        self._lock = Lock()
        self._loaded: tuple[object, Any, Any] = (None, None, None)
        self._words: dict[str, Any] = {}
        # The files' stamps when all was last found embedded. Looking costs more than a search does.
        self._complete: object = None

    def catch_up(self, limit: int = MAX_NEW) -> None:
        query = """SELECT wording, who, data FROM memories WHERE scope IN (?, ?) AND status = 'active'
            AND wording NOT IN (SELECT wording FROM vectors) ORDER BY row > 0, time DESC LIMIT ?"""
        with self._index.reading() as view:
            stamps = view.stamps()
            if not limit or stamps == self._complete:
                return
            if not (rows := view.rows(query, *view.folder.scopes, limit)):
                self._complete = stamps
        texts = ((who, Memory.model_validate_json(data).text) for _, who, data in rows)
        # A speaker's name would make all that they say alike.
        if vectors := self._encoded([text.partition(": ")[2] if who else text for who, text in texts]):
            found = [(row[0], vector.astype("float16").tobytes()) for row, vector in zip(rows, vectors, strict=True)]
            with self._index.changing("embed") as change:
                change.connection.exec_driver_sql("INSERT OR IGNORE INTO vectors VALUES (?, ?)", found)

    def likeness(self, view: MemoryReader, text: str) -> Likeness | None:
        if not (vectors := self._encoded([text])):
            return None
        return Likeness(*self._matrix(view), vectors[0].astype("float32"), self._word_vectors)

    def _word_vectors(self, words: Sequence[str]) -> list[Any]:
        known = self._words = self._words if len(self._words) < MAX_KEPT_WORDS else {}
        new = sorted({word for word in words if word not in known}, key=len)
        known.update(zip(new, self._encoded(new), strict=False))
        return [] if self.problem else [known[word] for word in words]

    def _matrix(self, view: MemoryReader) -> tuple[Any, Any]:
        import numpy

        state = view.stamps(), view.rows("SELECT max(rowid) FROM vectors")
        with self._lock:
            if self._loaded[0] != state:
                query = "SELECT row, vector FROM memories JOIN vectors USING (wording) WHERE scope IN (?, ?)"
                found = sorted(view.rows(query, *view.folder.scopes))
                matrix = numpy.frombuffer(b"".join(vector for _, vector in found), "float16").reshape(-1, DIMENSIONS)
                self._loaded = state, numpy.array([row for row, _ in found], "int64"), matrix.astype("float32")
            return self._loaded[1:]

    def _encoded(self, texts: Sequence[str]) -> list[Any]:
        if self.problem or not texts:
            return []
        readable = [text[:MAX_EMBEDDED_CHARACTERS].encode(errors="replace").decode() for text in texts]
        try:
            with self._lock:
                return list(_model(self._folder).embed(readable, batch_size=16))
        except ImportError:
            self.problem = missing_extra("Search by meaning", "embeddings")
        except Exception as error:  # The library has no error type of its own.
            self.problem = f"Search goes by words alone, since {MODEL} cannot be loaded: {one_line(str(error), 200)}"
        return []


@cache
def _model(folder: Path) -> Any:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from huggingface_hub.utils.tqdm import disable_progress_bars
    from loguru import logger

    # Both would write over the app's screen.
    disable_progress_bars()
    logger.disable("fastembed")
    if all(known["model"] != MODEL for known in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(MODEL, PoolingType.MEAN, True, ModelSource(hf=MODEL), DIMENSIONS)
    return TextEmbedding(MODEL, cache_dir=str(folder))
