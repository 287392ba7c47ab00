import numpy as np
import pytest

from pii_installer.onnx.quantiser import Conditioning, choose_conditioning, relative_error, round_weights


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def rounded_error(conditioning, samples, weights):
    activations, steps = round_weights(conditioning.on_activations(samples), saturating=False)
    levels, scales = round_weights(conditioning.on_weights(weights), saturating=True)
    return relative_error(samples @ weights.T, (activations * steps[:, None]) @ (levels * scales[:, None]).T)


@pytest.mark.parametrize("depth", [1, 2, 63, 256])
def test_no_pair_of_products_overflows_16_bits(depth):
    rows = np.concatenate([normal(0, 500, depth) ** 3, np.ones((1, depth), np.float32)])
    levels, scales = round_weights(rows, saturating=True)
    pairs = np.add.reduceat(levels.astype(int), range(0, depth, 2), axis=1)
    assert np.abs(pairs).max() * 255 < 2**15
    assert (np.abs(levels * scales[:, None] - rows) <= scales[:, None] * 0.501).all()


def test_other_processors_get_the_full_range_and_zeros_stay_zeros():
    levels, scales = round_weights(np.array([[3, 3], [0, 0]], np.float32), saturating=False)
    assert levels.tolist() == [[127, 127], [0, 0]]
    assert (scales > 0).all()


def test_a_remedy_leaves_the_product_as_it_was():
    samples, weights = normal(0, 9, 128), normal(1, 5, 128)
    conditioning = Conditioning(np.exp(normal(2, 128)), block=64)
    product = conditioning.on_activations(samples) @ conditioning.on_weights(weights).T
    np.testing.assert_allclose(product, samples @ weights.T, atol=1e-3)


def test_even_activations_need_no_remedy():
    conditioning, error = choose_conditioning(normal(0, 200, 256), normal(1, 64, 256), saturating=True)
    assert (conditioning.smoothing, conditioning.block) == (None, 0)
    assert error < 0.015


@pytest.mark.parametrize("place", ["one channel", "anywhere"])
def test_outliers_get_a_remedy_that_works_on_other_tokens(place):
    samples, weights = normal(0, 400, 256), normal(1, 64, 256)
    if place == "one channel":
        samples[:, 7] *= 100
        weights[:, 7] /= 100
    else:
        samples[np.arange(400), np.random.default_rng(2).integers(0, 256, 400)] = 40
    conditioning, _ = choose_conditioning(samples[:200], weights, saturating=True)
    gain = rounded_error(Conditioning(), samples[200:], weights) / rounded_error(
        conditioning, samples[200:], weights
    )
    assert gain > (5 if place == "one channel" else 2)
