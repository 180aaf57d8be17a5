"""What a call to the pipeline gives its driver to publish."""

from copy import copy

import msgspec

from pdhp.records import ClusterEvent, Outcome, Rejected


class Output(msgspec.Struct):
    """`decisions` is what `Pipeline.replay` needs to redo the call just as it was published."""

    assignments: list[Outcome] = []
    events: list[ClusterEvent] = []
    rejected: list[Rejected] = []
    themes: dict[tuple[str, str], str | None] = {}  # by stream and cluster, for a driver without events
    decisions: bytes = b""
    forgets: int = 0  # requests to forget that the call added to `Pipeline.unswept`
    titled: bool = False  # whether the assignments carry titles and links
    lone_endings: bool = True  # whether the events tell of the ending of a cluster of one post
    # Of the assignments that have a cluster, in their order, if the pipeline is quoting.
    titles: list[str] = []
    links: list[str | None] = []

    def take(self) -> "Output":
        """Move the records so far into another."""
        taken = copy(self)
        self.assignments, self.events, self.rejected, self.titles, self.links = [], [], [], [], []
        self.themes = {}
        return taken
