"""The ids of the posts that the sampler knows by number."""

from collections.abc import Iterable

import msgspec


class Names(msgspec.Struct):
    """Every id from post `first` on, and the earlier ones that live clusters still refer to."""

    first: int = 0
    recent: list[str] = []
    older: dict[int, str] = {}

    def of(self, numbers: Iterable[int]) -> list[str]:
        first, recent, older = self.first, self.recent, self.older
        return [recent[number - first] if number >= first else older[number] for number in numbers]

    def span(self, numbers: range) -> list[str]:
        """Of posts from `first` on."""
        return self.recent[numbers.start - self.first : numbers.stop - self.first]

    def trim(self, first: int, kept: list[int]) -> None:
        """Forget the ids before post `first`, but for those `kept`."""
        self.older = dict(zip(kept, self.of(kept), strict=True))
        del self.recent[: first - self.first]
        self.first = first
