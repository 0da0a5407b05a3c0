"""A State gives what feeding the outputs back by hand does, and grows a cache where it lies."""

import gc
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import lanner
from tests import support
from tests.ops.tensors import sample

CARRIED = {"keys": "past_keys", "values": "past_values"}


def concat_decoder(kind="float"):
    cache, new = f"{kind}[batch, 2, past, 8]", f"{kind}[batch, 2, fresh, 8]"
    return support.build(
        f"""({new} x, {cache} past_keys, {cache} past_values) => (y, keys, values) {{
            v = Neg(x)
            keys = Concat<axis=2>(past_keys, x)
            values = Concat<axis=-2>(past_values, v)
            turned = Transpose<perm=[0, 1, 3, 2]>(keys)
            scores = MatMul(x, turned)
            weights = Softmax(scores)
            y = MatMul(weights, values)
        }}"""
    )


def grouped_decoder(kind="float"):
    cache = f"{kind}[batch, 2, past, 8]"
    model = support.build(
        f"""({kind}[batch, fresh, 64] x, {cache} past_keys, {cache} past_values,
             int32[batch] last, int32 total) => (y, keys, values) {{
            y, keys, values = com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=2>
                (x, , , past_keys, past_values, last, total)
        }}"""
    )
    model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    return model


def conversation(model, batch=1, lengths=(5, 1, 1, 1, 1), dtype=np.float32, seed=0):
    for at, fresh in enumerate(lengths):
        if model.graph.input[-1].name != "total":
            yield {"x": sample((batch, 2, fresh, 8), dtype, 99 * seed + at)}
            continue
        total = sum(lengths[: at + 1])
        counts = {"last": np.full(batch, total - 1, "i4"), "total": np.array(total, "i4")}
        yield {"x": sample((batch, fresh, 64), dtype, 99 * seed + at), **counts}


def by_hand(session, turns):
    past = None
    for feeds in turns:
        empty = np.zeros((len(feeds["x"]), 2, 0, 8), feeds["x"].dtype)
        y, *cache = session.run(None, feeds | (past or dict.fromkeys(CARRIED.values(), empty)))
        past = dict(zip(CARRIED.values(), cache, strict=True))
        yield y, *cache


@pytest.fixture(scope="module")
def decoder():
    return support.session(concat_decoder())


@pytest.mark.parametrize("build", [concat_decoder, grouped_decoder])
@pytest.mark.parametrize(("kind", "dtype"), [("float", np.float32), ("float16", np.float16)])
@pytest.mark.parametrize("batch", [1, 3])
def test_a_cache_grows_in_place(build, kind, dtype, batch):
    model = build(kind)
    session, turns = support.session(model), list(conversation(model, batch, dtype=dtype))
    state = lanner.State(session, CARRIED)
    assert state.in_place == ["keys", "values"]
    # The session's plain runs come in between, and use the same context.
    for at, (feeds, expected) in enumerate(zip(turns, by_hand(session, turns), strict=True)):
        found = state.run(["y", "keys", "values"] if at % 2 else None, feeds)
        assert len(found) == (3 if at % 2 else 1)
        for each, wanted in zip(found, expected, strict=False):
            support.assert_close(each, wanted, 0)


@pytest.mark.parametrize(
    "options", [{"optimize": "none"}, {"provider": support.PROVIDERS[1]}], ids=str
)
def test_at_any_level_and_on_any_provider(options):
    model = concat_decoder()
    session, turns = support.session(model, **options), list(conversation(model, 2))
    state = lanner.State(session, CARRIED)
    for feeds, (y, *_) in zip(turns, by_hand(session, turns), strict=True):
        support.assert_close(state.run(None, feeds)[0], y, 1e-6)


def test_a_cache_outgrows_its_room():
    model = support.build(
        """(uint8[2, n, 1048576] past, uint8[2, m, 1048576] x) => (longer)
           { longer = Concat<axis=1>(past, x) }"""
    )
    state = lanner.State(support.session(model), {"longer": "past"})
    assert state.in_place == ["longer"]
    for at in range(5):
        assert state.run(None, {"x": np.full((2, 8, 2**20), at, "u1")}) == []
    (whole,) = state.run(["longer"], {"x": np.zeros((2, 0, 2**20), "u1")})
    assert whole[:, :, ::4099].min(2).tolist() == [np.repeat(np.arange(5), 8).tolist()] * 2


def test_conversations_share_a_session_across_threads(decoder):
    def talk(seed):
        turns = list(conversation(concat_decoder(), lengths=(seed + 1, *[1] * 40), seed=seed))
        state = lanner.State(decoder, CARRIED)
        for feeds, (y, *_) in zip(turns, by_hand(decoder, turns), strict=True):
            support.assert_close(state.run(None, feeds)[0], y, 0)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(talk, range(8)))


def test_a_failure_a_reset_and_a_given_cache(decoder):
    turns = list(conversation(concat_decoder()))
    expected, state = list(by_hand(decoder, turns)), lanner.State(decoder, CARRIED)
    state.run(None, turns[0])
    with pytest.raises(lanner.Fail):
        state.run(None, {"x": sample((2, 2, 1, 8))})
    support.assert_close(state.run(None, turns[1])[0], expected[1][0], 0)

    given = dict(zip(CARRIED.values(), expected[2][1:], strict=True))
    support.assert_close(state.run(None, turns[3] | given)[0], expected[3][0], 0)
    support.assert_close(state.run(None, turns[4])[0], expected[4][0], 0)
    state.reset()
    support.assert_close(state.run(None, turns[0])[0], expected[0][0], 0)


def test_what_does_not_grow_is_kept_and_starts_as_zeros():
    model = support.build("(float[n] x, float[n] h) => (y, sum) { sum = Add(h, x) y = Neg(sum) }")
    state = lanner.State(support.session(model), {"sum": "h"})
    gc.collect()
    assert state.in_place == []
    assert [state.run(None, {"x": [1, 2]})[0].tolist() for _ in range(2)] == [[-1, -2], [-2, -4]]


def test_a_past_that_is_read_twice_is_copied():
    model = support.build(
        """(float[1, n] past, float[1, 1] x) => (y, longer)
           { longer = Concat<axis=1>(past, x) y = ReduceSum(past) }"""
    )
    state = lanner.State(support.session(model), {"longer": "past"})
    assert state.in_place == []
    assert [state.run(None, {"x": [[3]]})[0].item() for _ in range(3)] == [0, 3, 6]


def test_wrong_declarations(decoder):
    for carried, message in [
        ({"nothing": "past_keys"}, "nothing"),
        ({"keys": "nowhere"}, "nowhere"),
        ({"keys": "past_keys", "values": "past_keys"}, "fed by two outputs"),
    ]:
        with pytest.raises(lanner.InvalidArgument, match=message):
            lanner.State(decoder, carried)
    with pytest.raises(TypeError, match="must be a dict"):
        lanner.State(decoder, ["keys"])
    with pytest.raises(lanner.InvalidArgument, match='"x"'):
        lanner.State(decoder, CARRIED).run(None, {})
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(lanner.State(decoder, CARRIED))
