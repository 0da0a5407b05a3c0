"""Group norms that are spelled as instance norms, and positions picked from a Transpose."""

import pytest

from tests.passes.rewriting import left


def group_norm(grouping="$[0,3,-1]", groups=3, ungrouping="s"):
    return f"""
        a = Conv(x, $(6,4,1,1))  s = Shape(a)  g = Reshape(a, {grouping})
        i = InstanceNormalization<epsilon=0.3>(g, $({groups}), $({groups}))
        u = Reshape(i, {ungrouping})  m = Mul(u, $(6,1,1))  b = Add(m, $(6,1,1))  r = Relu(b)
        y = Conv(r, $(2,6,1,1))
    """


@pytest.mark.parametrize("groups", [1, 3, 6])
def test_a_group_norm_keeps_the_layout_and_takes_what_follows(groups):
    operators = left("float[n,4,h,w] x", group_norm(f"$[0,{groups},-1]", groups))
    assert operators == "Transpose lanner.Conv lanner.GroupNormalization lanner.Conv Transpose"


@pytest.mark.parametrize(
    "body",
    [
        group_norm("$[0,4,-1]", 4),  # A group ends inside a channel.
        group_norm("$[1,3,-1]"),  # A group spans images.
        group_norm(ungrouping="$[2,6,2,4]"),
    ],
)
def test_other_instance_norms_stay(body):
    assert "InstanceNormalization" in left("float[2,4,4,2] x", body)


PICKS = {
    "gather": "i = Constant<value_int=-2>() p = Gather(t, i)",
    "slice": "c = Slice(t, $[1], $[2], $[0]) p = Squeeze(c, $[0])",
    "backwards": "c = Slice(t, $[-1], $[-2], $[-5], $[-1]) p = Squeeze(c, $[0])",
    "split": "a, b, c = Split<num_outputs=3>(t) p = Squeeze(c, $[0])",
}


@pytest.mark.parametrize("pick", PICKS.values(), ids=PICKS)
def test_a_pick_goes_before_the_transpose(pick):
    body = f"t = Transpose<perm=[2,0,3,1,4]>(x) {pick} y = Transpose<perm=[0,2,1,3]>(p)"
    assert left("float[n,m,3,2,5] x", body) == "Gather"


@pytest.mark.parametrize(
    "pick",
    [
        "y = Gather(t, $[1])",
        "c = Slice(t, $[-9], $[1], $[0]) y = Squeeze(c, $[0])",
        "c = Slice(t, $[1], $[2], $[2]) y = Squeeze(c, $[1])",
        "a, c = Split(t, $[2,1]) y = Squeeze(c, $[0])",
    ],
)
def test_other_cuts_stay_behind_the_transpose(pick):
    body = f"t = Transpose<perm=[2,0,3,1,4]>(x) {pick}"
    assert left("float[1,4,3,2,5] x", body).startswith("Transpose")
