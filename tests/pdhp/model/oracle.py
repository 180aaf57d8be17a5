"""The equations, literally. Each particle holds every post's cluster, and all else is worked out from that.

A cluster is named by the number of its first post. The oracle takes from the compiled model its random
numbers, its samples of α, and the order in which it lays clusters side by side to draw one. It is also told
of merges, which are not draws, and then scores the merged cluster from its posts like any other.

For a kernel, prior or text model that has no formula here, it runs that file's own as plain Python, over
every post. That checks all that is built on the formula, but not the formula.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import numpy as np
from scipy.stats import expon, norm

from pdhp.core.equations import hawkes, text
from pdhp.core.smc import particles
from pdhp.core.tuning import RATE_HOURS, REACH, REPOST_WORDS
from tests.pdhp.model.oracle_text import Text


@dataclass
class Post:
    time: float
    words: Counter
    document: object
    weights: dict


def title(post):
    return set(post.document.tokens[: len(post.document.tokens) - post.document.extras])


class Oracle:
    def __init__(self, settings, state, share):
        self.s = settings
        self.samples, self.kernels = state.alphas.samples.T, state.kernels
        self.parameters = SimpleNamespace(**{n: state.parameters[n] for n in state.parameters.dtype.names})
        self.kernel, self.text = hawkes.FILES[self.parameters.kernel], text.FILES[self.parameters.text]
        self.shape, self.ks = self.kernel.__name__.rpartition(".")[2], range(len(self.kernels.means))
        self.posts = []
        self.fitted = Text(state.parameters["joining"][0], share)
        self.choices = [[] for _ in range(settings.particles)]
        self.weights = np.full(settings.particles, 1 / settings.particles)
        self.settled = self.merges = 0
        self._alphas = {}
        # The (earlier posts, post) that each cluster's α has learned from, and each word's clusters.
        self.lessons = defaultdict(list)
        self.used = defaultdict(list)

    def uniform(self, post, purpose, particle):
        with np.errstate(over="ignore"):
            return particles.uniform(particles.dice(np.uint64(self.s.seed), post, purpose), particle)

    def members(self, particle, cluster):
        return [i for i, choice in enumerate(self.choices[particle]) if choice == cluster]

    def excitation(self, members, time):
        """Σ_i κ(t − t_i)"""
        then = np.array([self.posts[i].time for i in members])[:, None]
        if self.shape == "exponential":
            return expon.pdf(time - then, scale=self.s.kernel_means).sum(axis=0)
        if self.shape == "gaussian":
            kernels = norm.pdf(time - then, self.s.kernel_means, self.s.kernel_deviations)
            return (kernels * (then >= time - self.s.horizon)).sum(axis=0)
        kappa, counted = partial(self.kernel.kappa, self.parameters, self.kernels), then.ravel()
        counted = counted[counted >= time - self.parameters.reach]
        return np.array([sum(kappa(k, t, time) for t in counted) for k in self.ks], float)

    def alpha(self, cluster):
        lessons = tuple(self.lessons[cluster])
        if lessons not in self._alphas:
            ks = [self.excitation(earlier, self.posts[i].time) for earlier, i in lessons]
            self._alphas[lessons] = self.sampled_alpha(ks) if len(self.samples) else self.counted_alpha(ks)
        return self._alphas[lessons]

    def sampled_alpha(self, ks):
        integral = np.ones(len(self.s.kernel_means))
        if self.shape == "gaussian":
            integral = norm.sf(0, self.s.kernel_means, self.s.kernel_deviations)
        elif hasattr(self.kernel, "integral"):
            integral = np.array([self.kernel.integral(self.kernels, k) for k in self.ks])
        logs = np.zeros(len(self.samples))
        for k in ks:
            logs += np.log(np.maximum(self.samples @ k, 1e-100)) - self.samples @ integral
        return np.average(self.samples, axis=0, weights=np.exp(logs - logs.max()))

    def counted_alpha(self, ks):
        counts = np.full(len(self.ks), self.s.alpha0)
        for k in ks:
            if counts @ k / counts.sum() >= 1e-100:
                counts += counts * k / (counts @ k)
        return counts / counts.sum()

    def counts(self, members):
        return sum((self.posts[i].words for i in members), Counter())

    def sums(self, members):
        return sum((Counter(self.posts[i].weights) for i in members), Counter())

    def log_words(self, members):
        counts, words, s = self.counts(members), self.posts[-1].words, self.s
        if s.text != "dirichlet":
            arrival = SimpleNamespace(
                counts=[counts[v] for v in words],
                repeats=list(words.values()),
                shares=list(map(self.fitted.share, words)),
            )
            return self.text.log_words(self.parameters, arrival, counts.total(), len(words))
        total = counts.total() + s.vocabulary_size * s.theta0
        return (
            math.lgamma(total)
            - math.lgamma(total + words.total())
            + sum(
                math.lgamma(counts[v] + n + s.theta0) - math.lgamma(counts[v] + s.theta0)
                for v, n in words.items()
            )
        )

    def log_text(self, members):
        if self.s.text == "fitted":
            return self.fitted.log_text(self.posts[-1], [self.posts[i] for i in members])
        return self.log_words(members) - self.log_words([])

    def original(self):
        post = self.posts[-1]
        earlier = [i for i, other in enumerate(self.posts[:-1]) if other.time >= post.time - self.s.horizon]
        links = [
            i for i in earlier if post.document.link and self.posts[i].document.link == post.document.link
        ]
        titles = [
            i for i in earlier if len(title(post)) >= REPOST_WORDS and title(self.posts[i]) == title(post)
        ]
        return max(links or titles, default=None)

    def new_mass(self):
        if self.s.new_cluster != "rate":
            return self.s.lambda0 ** (self.s.r**2 if self.s.new_cluster == "authors" else 1)
        rate = sum(expon.pdf([self.posts[-1].time - post.time for post in self.posts], scale=RATE_HOURS))
        narrowing = (self.s.granularity - 0.5) * (2 if self.s.text == "fitted" else 1)
        return (self.s.gamma * (rate + self.s.base_rate)) ** self.s.r * math.exp(8 * narrowing)

    def live(self, members):
        return self.posts[members[-1]].time >= self.posts[-1].time - self.s.horizon

    def settled_candidates(self):
        trunk = {
            c: [i for i in self.members(0, c) if i < self.settled] for c in self.choices[0][: self.settled]
        }
        if not self.s.candidates:
            return {c for c, members in trunk.items() if self.live(members)}
        sums = {c: self.sums(members) for c, members in trunk.items()}
        products = Counter()
        for v, weight in self.posts[-1].weights.items():
            for c in self.used[v]:
                if self.live(trunk[c]):
                    products[c] += weight * sums[c][v]
        rough = {
            c: product / math.sqrt(sum(w * w for w in sums[c].values())) for c, product in products.items()
        }
        return set(sorted(rough, key=lambda c: -rough[c])[: self.s.candidates])

    def scores(self, particle, settled_candidates):
        """Each cluster that the newest post may join, with its unnormalised prior and its log text."""
        new, post = len(self.posts) - 1, self.posts[-1]
        clusters = settled_candidates | {
            self.choices[particle][i]
            for i in range(self.settled, new)
            if not self.s.candidates or self.posts[i].words & post.words
        }
        scores = {new: (self.new_mass(), 0.0)}
        if self.s.join_reposts and (original := self.original()) is not None:
            clusters, scores = {self.choices[particle][original]}, {}
        for cluster in clusters:
            members = self.members(particle, cluster)
            intensity = self.alpha(cluster) @ self.excitation(members, post.time)
            scores[cluster] = intensity**self.s.r, self.log_text(members)
        return scores

    def arrive(self, time, document, order):
        """Returns every particle's scores."""
        words = document.tokens if self.text.REPEATS else list(dict.fromkeys(document.tokens))
        self.posts.append(
            Post(
                time,
                Counter(words),
                self.fitted.sourced(document),
                self.fitted.read(time, Counter(words), document),
            )
        )
        self.forget_ended()
        number, settled_candidates = len(self.posts) - 1, self.settled_candidates()
        everyone = [self.scores(p, settled_candidates) for p in range(self.s.particles)]
        if self.original() is None:
            self.fitted.note_match(self.posts[-1])
        for p, scores in enumerate(everyone):
            clusters = [c for c in order if c in scores]
            posterior = np.array([scores[c][0] * math.exp(scores[c][1]) for c in clusters])
            drawn = np.searchsorted(
                np.cumsum(posterior), self.uniform(number, particles.DRAW, p) * posterior.sum()
            )
            self.choices[p].append(clusters[drawn])
            prior, log_text = scores[clusters[drawn]]
            prior /= (
                self.new_mass() if self.s.weighting == "odds" else sum(mass for mass, _ in scores.values())
            )
            self.weights[p] *= math.exp(log_text) * (
                math.exp(prior) if self.s.weighting == "authors" else prior
            )
        self.weights /= self.weights.sum()
        self.replace(self.weights >= self.s.resample_below / self.s.particles, number, particles.RESAMPLE)
        return everyone

    def replace(self, keep, number, purpose):
        survivors = np.flatnonzero(keep)
        cumulative = np.cumsum(self.weights[survivors])
        for p in np.flatnonzero(~keep):
            source = survivors[np.searchsorted(cumulative, self.uniform(number, purpose, p) * cumulative[-1])]
            self.choices[p], self.weights[p] = list(self.choices[source]), self.weights[source]
        self.weights /= self.weights.sum()

    def settle(self):
        self.forget_ended()
        column = np.array([choices[self.settled] for choices in self.choices])
        self.replace(column == column[self.weights.argmax()], self.settled, particles.DISAGREE)
        cluster = self.choices[0][self.settled]
        earlier = tuple(i for i in self.members(0, cluster) if i < self.settled)
        self.lessons[cluster].append((earlier, self.settled))
        for v in self.posts[self.settled].words:
            self.use(v, cluster)
        self.settled += 1

    def use(self, word, cluster):
        self.used[word] = [cluster, *(c for c in self.used[word] if c != cluster)][:REACH]

    def merge(self, gone, into):
        self.merges += 1
        for v in self.counts([i for i in self.members(0, gone) if i < self.settled]):
            self.used[v] = [c for c in self.used[v] if c != gone]
            self.use(v, into)
        self.choices = [[into if c == gone else c for c in choices] for choices in self.choices]

    def forget_ended(self):
        """Their words no longer lead to them."""
        clock = self.posts[min(self.settled, len(self.posts) - 1)].time
        last = {c: self.posts[i].time for i, c in enumerate(self.choices[0][: self.settled])}
        for v, users in self.used.items():
            self.used[v] = [c for c in users if last[c] >= clock - self.s.horizon]
