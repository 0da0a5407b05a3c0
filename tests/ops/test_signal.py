"""DFT and STFT against NumPy, and the windows and mel weights against ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lanner
from tests import support
from tests.ops.layers import TOLERANCES, check, declarations, normal, one_node
from tests.ops.tensors import i64


def as_complex(parts):
    parts = parts.astype(float)
    return parts[..., 0] + (1j * parts[..., 1] if parts.shape[-1] == 2 else 0)


def as_parts(numbers, dtype=np.float64):
    parts = [numbers.real, numbers.imag] if np.iscomplexobj(numbers) else [numbers]
    return np.stack(parts, -1).astype(dtype)


def onnx_runtime(op, inputs, **attributes):
    model, feeds = one_node(op, inputs, **attributes)
    session = onnxruntime.InferenceSession(model.SerializeToString(), None, support.PROVIDERS[:1])
    return session.run(None, feeds)[0]


def test_every_kind_of_length():
    """The last would take hours if a large prime cost the square of its length."""
    model, _ = one_node("DFT", [np.zeros((1, 1, 2))], declared="free")
    session = support.session(model)
    for length in [*range(1, 140), 400, 512, 7 * 11 * 13, 61 * 59, 2 * 67, 67 * 67, 250_007]:
        x = normal(11 if length < 1000 else 1, length, 2, dtype=np.float64)
        (y,) = session.run(None, {"a": x})
        support.assert_close(y, as_parts(np.fft.fft(as_complex(x))), 1e-13)


@given(st.data(), declarations, st.booleans(), st.booleans(), st.sampled_from(list(TOLERANCES)))
def test_dft(data, declared, inverse, onesided, dtype):
    shape = data.draw(st.lists(st.sampled_from([2, 3, 8, 67]), min_size=1, max_size=3))
    parts = 1 + inverse if onesided else data.draw(st.integers(1, 2))
    x = normal(*shape, parts, dtype=dtype)
    axis = data.draw(st.integers(0, len(shape) - 1))
    length = data.draw(st.sampled_from([None, 1, 2, 5, 12, 71]))
    transform = [[np.fft.fft, np.fft.rfft], [np.fft.ifft, np.fft.irfft]][inverse][onesided]
    expected = as_parts(transform(as_complex(x), length, axis), dtype)

    axis -= data.draw(st.sampled_from([0, x.ndim]))
    inputs = [x, length and np.array(length, np.int32)]
    options = {"inverse": int(inverse), "onesided": int(onesided), "declared": declared}
    options |= {"fed": data.draw(st.integers(1, 3)), "tolerance": TOLERANCES[dtype]}
    check("DFT", inputs, expected, opset=17, axis=axis, **options)
    check("DFT", [*inputs, i64(axis)], expected, opset=20, **options)


@pytest.mark.parametrize(("opset", "axis"), [(17, 1), (19, 1), (20, 2)])
def test_the_default_axis_depends_on_the_opset(opset, axis):
    x = normal(2, 3, 4, 1)
    check("DFT", [x], as_parts(np.fft.fft(as_complex(x), axis=axis), np.float32), opset=opset)


def test_an_empty_signal_is_padded():
    check("DFT", [normal(2, 0, 1), i64(3)], np.zeros((2, 3, 2), np.float32))
    check("DFT", [normal(0, 4, 1)], np.zeros((0, 4, 2), np.float32))


@given(st.data(), declarations, st.sampled_from([(), (1,), (2,)]), st.integers(1, 4))
def test_stft(data, declared, parts, fed):
    signal = normal(data.draw(st.integers(0, 2)), 150, *parts)
    length = data.draw(st.sampled_from([20, 1, 7, 64, 67, 150]))
    step = data.draw(st.sampled_from([5, 1, 100, 2**63 - 1]))
    onesided = parts != (2,) and data.draw(st.booleans())
    window = data.draw(st.sampled_from([normal(length), None]))
    states_length = data.draw(st.booleans()) or (window is None and length != 150)

    samples = as_complex(signal) if parts else signal.astype(float)
    frames = np.lib.stride_tricks.sliding_window_view(samples, length, 1)[:, ::step]
    spectra = (np.fft.rfft if onesided else np.fft.fft)(frames * (1 if window is None else window))
    inputs = [signal, i64(step), window, i64(length) if states_length else None]
    options = {"onesided": int(onesided), "declared": declared, "fed": fed}
    check("STFT", inputs, as_parts(spectra, np.float32), **options)


def test_a_frame_is_untouched_by_its_neighbours():
    signal = np.zeros((1, 60, 1), np.float32)
    signal[0, 3], signal[0, 45] = np.nan, 1e30
    model, feeds = one_node("STFT", [signal, i64(20), None, i64(20)])
    (y,) = support.session(model).run(None, feeds)
    assert np.isnan(y[0, 0]).any(-1).all()
    assert y[0, 1].tobytes() == bytes(y[0, 1].nbytes)
    assert np.isfinite(y[0, 2]).all()


@pytest.mark.parametrize("op", ["HannWindow", "HammingWindow", "BlackmanWindow"])
@pytest.mark.parametrize("periodic", [0, 1])
@pytest.mark.parametrize(("size", "datatype"), [(0, 1), (2, 1), (7, 11), (400, 1)])
def test_windows(op, periodic, size, datatype):
    attributes = {"periodic": periodic, "output_datatype": datatype}
    expected = onnx_runtime(op, [i64(size)], **attributes)
    model, feeds = one_node(op, [i64(size)], **attributes)
    (actual,) = support.session(model).run(None, feeds)
    np.testing.assert_allclose(actual, expected, atol=1e-6, strict=True)


@pytest.mark.parametrize(
    ("attributes", "expected"), [({}, np.hamming(9)), ({"alpha": 0.5, "beta": 0.5}, np.hanning(9))]
)
def test_the_newest_hamming_window_has_coefficients(attributes, expected):
    check(
        "HammingWindow", [i64(9)], expected.astype(np.float32), opset=29, periodic=0, **attributes
    )


def mel_inputs(filters, length, rate, low, high):
    return [i64(filters), i64(length), i64(rate), *(np.array(x, np.float32) for x in (low, high))]


@pytest.mark.parametrize(
    "settings",
    [(80, 400, 16000, 0, 8000), (128, 512, 22050, 20, 7600), (40, 16, 8000, 0, 4000)],
)
@pytest.mark.parametrize("fed", [0, 5])
def test_mel_weights(settings, fed):
    inputs = mel_inputs(*settings)
    check("MelWeightMatrix", inputs, onnx_runtime("MelWeightMatrix", inputs), fed=fed)


@pytest.mark.parametrize(
    ("op", "inputs", "message"),
    [
        ("DFT", [normal(4)], "needs at least 2"),
        ("DFT", [normal(4, 3)], "its last size must be 1 if it is real"),
        ("DFT", [normal(0, 1)], "too short to transform"),
        ("DFT", [normal(4, 1), i64(0)], "dft_length is 0"),
        ("DFT", [normal(4, 1), i64([2, 2])], "must be a scalar"),
        ("DFT", [normal(4, 1), i64(2**62)], "shape"),
        ("DFT", [normal(4, 1), None, i64(-1)], "axis 1 is the last"),
        ("DFT", [normal(4, 1), None, i64(2)], "out of range"),
        ("STFT", [normal(8), i64(1)], r"must be \[batch, samples"),
        ("STFT", [normal(1, 8, 1), i64(0)], "frame_step is 0"),
        ("STFT", [normal(1, 8, 1), i64(1), normal(9)], "a frame has 9 samples"),
        ("STFT", [normal(1, 8, 1), i64(1), normal(0)], "a frame has 0 samples"),
        ("STFT", [normal(1, 8, 1), i64(1), normal(4), i64(5)], r"window has the shape \[4\]"),
        ("HannWindow", [i64(-1)], "size is -1"),
        ("MelWeightMatrix", mel_inputs(4, 16, 0, 0, 10), "sample_rate is 0"),
        ("MelWeightMatrix", mel_inputs(4, 16, 8000, np.nan, 10), "lower_edge_hertz is nan"),
        ("MelWeightMatrix", mel_inputs(4, 16, 8000, 0, 5000), "upper_edge_hertz is 5000"),
    ],
)
def test_nonsense_is_refused(op, inputs, message):
    model, feeds = one_node(op, inputs, fed=5, declared="no rank")
    session = support.session(model)
    with pytest.raises(lanner.InvalidArgument, match=message):
        session.run(None, feeds)


@pytest.mark.parametrize("length", [16, 20, 400])
def test_a_negative_first_bin_lies_on_the_same_side_as_in_onnx_runtime(length):
    signal = np.linspace(-2, -1, 2 * length, dtype=np.float32).reshape(1, -1, 1)
    model, feeds = one_node("STFT", [signal, i64(5), None, i64(length)])
    ours = support.session(model).run(None, feeds)[0][0, :, 0]
    theirs = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)[0][0, :, 0]
    np.testing.assert_array_equal(ours[:, 1] > 0, theirs[:, 1] > 0)
    assert (abs(ours[:, 1]) < 1e-12 * abs(ours[:, 0])).all()


@pytest.mark.parametrize("length", [16, 20])
def test_a_negative_middle_bin_has_the_phase_pi_however_that_is_spelled(length):
    signal = np.resize(np.float32([-1, 1]), (1, length, 1))
    model, feeds = one_node("STFT", [signal, i64(5), None, i64(length)])
    real, imaginary = support.session(model).run(None, feeds)[0][0, 0, -1]
    assert real == -length
    assert 0 < imaginary < 1e-12
