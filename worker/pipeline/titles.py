"""The titles and links of a stream. They are kept apart from its model, so erasing one changes no choice."""

import msgspec

from pdhp.results import Update
from topics.records import Post


class Titles(msgspec.Struct):
    """Holds only the headlines of live clusters: no other settled post can be named by an event."""

    texts: dict[str, tuple[str, str | None]] = {}  # title and link, by post
    headlines: dict[str, str] = {}  # post, by cluster

    def name(self, update: Update, settled: list[Post]) -> list[str | None]:
        """The headline of each of the update's events."""
        texts, headlines = self.texts, self.headlines
        unused = []
        for place in update.headlines:
            post, cluster = settled[place], update.assignments[place].cluster
            texts[post.id] = (post.title, post.url)
            if cluster in headlines:
                unused.append(headlines[cluster])
            headlines[cluster] = post.id
        names: list[str | None] = []
        for event in update.events:
            text = texts.get(event.cluster.headline)
            names.append(text[0] if text else None)
            if event.kind in ("ended", "merged") and event.cluster.id in headlines:
                unused.append(headlines.pop(event.cluster.id))
        for post_id in unused:
            texts.pop(post_id, None)
        return names
