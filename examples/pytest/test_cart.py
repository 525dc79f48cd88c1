import pytest
from cart import total


@pytest.mark.parametrize(("prices", "cents"), [([], 0), ([250, 200], 450)], ids=["empty", "two"])
def test_total(prices, cents):
    assert total(prices) == cents
