from os.path import commonprefix

from hypothesis import given
from hypothesis import strategies as st

from handful.backends.local.tree import Span, Tree
from handful.core.tokens import shared_length

sequences = st.lists(st.integers(0, 2), min_size=1, max_size=8).map(tuple)
forests = st.lists(sequences, min_size=1, max_size=12)


def ancestors(tree, i):
    return [j for j in range(i + 1) if i < tree.end[j]]


@given(sequences, sequences)
def test_shared_length(a, b):
    assert shared_length(a, b) == len(commonprefix([a, b]))


@given(forests)
def test_each_distinct_prefix_is_one_node(forest):
    tree = Tree([Span(tokens, 0) for tokens in forest])
    assert len(tree) == len({tokens[: n + 1] for tokens in forest for n in range(len(tokens))})
    for tokens, nodes in zip(forest, tree.reads, strict=True):
        assert ancestors(tree, nodes[-1]) == nodes
        assert tuple(tree.tokens[i] for i in nodes) == tokens
        assert [tree.depth[i] for i in nodes] == list(range(len(tokens)))


@given(forests, st.integers(1, 5))
def test_the_stack_always_holds_every_ancestor(forest, size):
    tree = Tree([Span(tokens, 0) for tokens in forest])
    stack = []
    for block in tree.blocks(0, size):
        stack += block.nodes
        assert stack == block.keys
        assert all(set(ancestors(tree, i)) <= set(stack) for i in block.nodes)
        stack = stack[: block.kept_at] + [stack[slot] for slot in block.kept]
    assert stack == []
