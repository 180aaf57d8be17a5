from pdhp.pipeline.titles import Titles
from pdhp.records import Post
from pdhp.text.words import Tokeniser
from pdhp.updates import Settled, Story, Told


class Script:
    """Titles that are told each post's cluster, so that nothing hangs on a model's choices."""

    def __init__(self):
        self.titles, self.members, self.openers, self.count = Titles(), {}, {}, 0

    def add(self, cluster, url=None, subreddit=None, title="Barge hits pier"):
        post = Post(f"p{self.count}", self.count, title, subreddit, url)
        if new := cluster not in self.members:
            self.members[cluster], self.openers[cluster] = [], self.count
        self.members[cluster].append(post)
        columns = [post.id], [self.openers[cluster]], [cluster], [new], [1.0], [new]
        self._tell(Settled(self.count, *columns, b"", None, {}, 0), post)
        self.count += 1
        return post

    def event(self, cluster, into=None, reposts=0):
        size = len(self.members[cluster])
        story = Story(cluster, None, None, into, self.openers.get(into, -1)) if into or size > 1 else None
        kind, opener = "merged" if into else "updated", self.openers[cluster]
        row = kind, self.count, opener, cluster, size, [], 0, [], 0, 0, reposts, story
        if into:
            self.members[into] += self.members.pop(cluster)
        return self._tell(Settled(self.count, [], [], [], [], [], [], b"", Told(*([v] for v in row)), {}, 0))[
            0
        ]

    def _tell(self, settled, *posts):
        return self.titles.describe("all", settled, list(posts), Tokeniser())
