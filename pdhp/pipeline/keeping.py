"""A stream's model stays as its saved bytes until a post needs it. Most posts of a small stream do not."""

from collections.abc import Callable

from pdhp import Model
from pdhp.pipeline.packing import compressed, decompressing
from pdhp.spool import Section, Spool


class KeptModel:
    """Has the model, its bytes, or both if it has not been used since it was saved."""

    __slots__ = ("_live", "_model", "_saved", "_unloaded")

    def __init__(self, model: Model | Section, live: int = 0) -> None:
        """With bytes comes the number of their `live` clusters."""
        self._live, self._unloaded = live, False
        self._model = model if isinstance(model, Model) else None
        self._saved = b"" if isinstance(model, Model) else model

    @property
    def live(self) -> int:
        return self._live if self._model is None else self._model.live

    def use(self) -> Model:
        if self._model is None:
            with decompressing(self._saved) as file:
                self._model = Model.load(file)
        self._saved = b""
        return self._model

    def saved(self, spool: Spool | None) -> Section:
        if not self._saved and self._model is not None:
            self._saved = compressed(self._model.save, spool)
        return self._saved

    def moved(self, saved: Section) -> None:
        """Its bytes are now kept elsewhere."""
        self._saved = saved

    def unload_once(self, keep: Callable[[Section], Section]) -> None:
        """Go back to bytes, unless it did so before and was needed again."""
        if self._model is not None and not self._unloaded:
            self._saved, self._live = keep(self.saved(None)), self.live
            self._model, self._unloaded = None, True
