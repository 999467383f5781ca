"""Writes `houses.csv` beside this script: 500 invented houses, whose measures of size are strongly correlated.

The price, in hundreds of thousands, depends on `area`, `age`, `garden` and `town` alone.
"""

import csv
import random
from pathlib import Path

TOWN_PREMIUM = {"Ashby": 0, "Brill": 40, "Corfe": -25, "Deal": 0}


def house(number: int, dice: random.Random) -> dict[str, object]:
    """One row. A few have no age."""
    area, age = dice.lognormvariate(4.7, 0.3), dice.randint(0, 120)
    garden, town = dice.random() < 0.6, dice.choice(list(TOWN_PREMIUM))
    price = 60 + 2.2 * area - 0.5 * age + 18 * garden + TOWN_PREMIUM[town] + dice.gauss(0, 30)
    return {
        "id": number,
        "price": round(price / 100, 3),
        "area": round(area, 1),
        "rooms": max(1, round(area / 25 + dice.gauss(0, 0.6))),
        "windows": max(1, round(area / 9 + dice.gauss(0, 1.5))),
        "roof": round(0.6 * area + dice.gauss(0, 5), 1),
        "age": age if dice.random() > 0.01 else "",
        "garden": garden,
        "town": town,
        "street_number": dice.randint(1, 200),
    }


if __name__ == "__main__":
    seeded = random.Random(1)
    houses = [house(number, seeded) for number in range(1, 501)]
    with Path(__file__).with_suffix(".csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, houses[0])
        writer.writeheader()
        writer.writerows(houses)
