"""Results that tinygrad's own expansions get wrong, or leave to the C compiler."""

import itertools

import numpy as np
import pytest
from tinygrad import Tensor, dtypes

BASES = [0.0, -0.0, 1, -1, 0.5, -0.5, 1.5, -1.5, -2, np.inf, -np.inf, np.nan]
EXPONENTS = [0, 1, -1, 2, -3, 0.5, -2.5, 3e9, -3e9, 2**31 + 1, np.inf, -np.inf, np.nan]

pytestmark = pytest.mark.parametrize("device", ["FOLDRY", "FOLDRYVK"])


def assert_same(got, expected):
    np.testing.assert_allclose(got, expected, rtol=8 * np.finfo(got.dtype).eps)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(got[numbers]), np.signbit(expected[numbers]))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@np.errstate(all="ignore")
def test_pow_is_cs(server, device, dtype):
    bases, exponents = np.array(list(itertools.product(BASES, EXPONENTS))).astype(dtype).T.copy()
    got = Tensor(bases, device=device) ** Tensor(exponents, device=device)
    assert_same(got.numpy(), bases**exponents)


@pytest.mark.parametrize("base", [-1.0, -1.5, 0.0])
@np.errstate(all="ignore")
def test_pow_of_a_constant(server, device, base):
    exponents = np.array(EXPONENTS, "float32")
    assert_same((base ** Tensor(exponents, device=device)).numpy(), base**exponents)


def test_the_sine_of_a_large_angle(server, device):
    angles = np.array([1e6, -1e6, 3e7, 1e20, -3e38], "float32")
    np.testing.assert_allclose(
        Tensor(angles, device=device).sin().numpy(), np.sin(angles), atol=1e-6
    )


def test_a_cast_to_bfloat16_and_back_rounds(server, device):
    values = Tensor([1 + 2**-8, 1 + 3 * 2**-8, 1 + 2**-8 + 2**-20, -3.4e38, 3.14159], device=device)
    rounded = values.cast(dtypes.bfloat16).float().tolist()
    assert rounded == [1, 1 + 2**-6, 1 + 2**-7, -np.inf, 3.140625]
