"""What a user would run instead of us. Needs the extra `benchmarks`.

`PEERS[name]().cluster(posts)` clusters a whole stream from its titles, with the peer's tuned settings.
"""

from benchmarks.peers.base import Clustering, Peer, Post
from benchmarks.peers.minilm import MiniLM
from benchmarks.peers.textclust import TextClust
from benchmarks.peers.tfidf import TfIdf

__all__ = ["PEERS", "Clustering", "Peer", "Post"]

PEERS: dict[str, type[Peer]] = {"tfidf": TfIdf, "minilm": MiniLM, "textclust": TextClust}
