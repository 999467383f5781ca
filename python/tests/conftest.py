import numpy as np
import pandas as pd
import pytest
from extremes import build  # noqa: F401 - a fixture


@pytest.fixture
def homes():
    """Sixty rows with a column of each plain kind."""
    random = np.random.default_rng(3)
    frame = pd.DataFrame(
        {
            "area": random.uniform(40, 200, 60),
            "rooms": random.integers(1, 7, 60),
            "garden": random.random(60) < 0.5,
            "town": random.choice(["Ely", "Rye", "Ayr"], 60),
        }
    )
    price = 2 * frame.area + 5 * frame.rooms + 20 * frame.garden + 30 * (frame.town == "Rye")
    return frame.assign(price=price + random.normal(0, 5, 60))
