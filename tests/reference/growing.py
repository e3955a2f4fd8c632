"""The memory that keeps its facts, and its pages. Each change rebuilds it from the facts."""

from collections import Counter

from reference import cues, encoders, records, trie
from reference.memory import GROWING, Memory
from reference.metabolism import Upkeep
from reference.notation import hashed, u64
from reference.shards import Shard

PAGE_BYTES = 8192


class Growing(Memory):
    kind = GROWING

    def __init__(self, encoder, dim, seed=0, error_rate=0.001, min_score=None):
        super().__init__(encoder, dim, seed, error_rate, min_score)
        self.span = dim // 64 * 64
        self.leaf_size = trie.leaf_size(encoder, self.span)
        self.counts, self.upkeep = Counter(), Upkeep()
        self._root, self._shards = None, {}

    def __len__(self):
        return self.counts.total()

    def apply(self, action, key, value, count):
        if records.STRENGTH <= action <= records.DECAY:
            self.upkeep.apply(action, key, value, count)
            return
        self.counts[key, value] += {records.ADD: count, records.REMOVE: -count}[action]
        if self.counts[key, value] < 0:
            raise ValueError("there are not so many copies of this fact")
        if self.counts[key, value] == 0:
            del self.counts[key, value]
        self._root, self._shards = None, {}

    def merge(self, other):
        self.replay(b"".join(_records(other.root())))

    def root(self):
        if self._root is None:
            self._root = trie.grow(trie.rows_of(self.encoder, self.counts), self.leaf_size)
        return self._root

    def shard(self, leaf):
        if leaf.prefix not in self._shards:
            self._shards[leaf.prefix] = Shard(leaf.rows, self.encoder, self.span, self.seed)
        return self._shards[leaf.prefix]

    def rows(self):
        """Each row, after its shard and its number there."""
        leaves = trie.leaves(self.root())
        return [(self.shard(leaf), r, row) for leaf in leaves for r, row in enumerate(leaf.rows)]

    def vector(self, key):
        return self.encoder.vector(key, self.span, self.seed)

    def top(self, cue, k, force=False):
        cue = self.encoder.key_bytes(cue)
        if stored := {value: count for (key, value), count in self.counts.items() if key == cue}:
            return cues.from_table(stored, k)
        if isinstance(self.encoder, encoders.Continuous):
            return cues.from_continuous(self, cue, k, force)
        if isinstance(self.encoder, encoders.Symbol):
            return []
        return cues.from_others(self, cue, k, force)

    def answering_key(self, cue, value):
        """The key of the fact that gave a cue this value."""
        cue = self.encoder.key_bytes(cue)
        if (cue, value) in self.counts:
            return cue
        if isinstance(self.encoder, encoders.Continuous):
            return cues.nearest_heard(self, cue, value)
        return cues.offers_to(self, cue, 1)[0].key

    def saved(self):
        return [*_records(self.root()), *self.upkeep.saved(self.counts)]

    def pages(self):
        pages = []
        root = self._text(self.root(), pages) if self.counts else b""
        return [*pages, root]

    def _text(self, node, pages):
        """The text of a node. The pages below it are added to `pages`."""
        if not node.children:
            facts = b"".join(_records(node))
            has_shard = not isinstance(self.encoder, encoders.Symbol)
            shard = self.shard(node).to_bytes() if has_shard else b""
            return b"\x01" + u64(len(facts)) + facts + shard
        text = b"".join(self._text(child, pages) for child in node.children)
        if len(text) < PAGE_BYTES or node is self.root():
            return text
        pages.append(text)
        return _stub(node, hashed("page", text))


def _records(node):
    return [records.record(records.ADD, *fact) for row in node.rows for fact in row.facts]


def _stub(node, page_hash):
    bits = node.prefix
    prefix = bytes(int(bits[at : at + 8].ljust(8, "0"), 2) for at in range(0, len(bits), 8))
    facts = sum(count for row in node.rows for _, _, count in row.facts)
    return b"\x02" + u64(len(bits)) + prefix + u64(facts) + page_hash
