"""Writes the made-up rows of the examples `release` and `nightly`. They are the same on every run."""

import csv
import random
from pathlib import Path

HERE = Path(__file__).parent

# For each language and label: its rows, and how many of them the live, candidate and retrained filters get wrong.
MAIL = {
    ("English", "spam"): (300, 36, 9, 9),
    ("English", "ham"): (1200, 24, 18, 18),
    ("Spanish", "spam"): (100, 12, 23, 7),
    ("Spanish", "ham"): (400, 8, 6, 6),
}


def write(path: str, header: str, rows: list) -> None:
    with (HERE / path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(","), *rows])


def release() -> None:
    """A candidate that is better than the live filter in total, and worse in Spanish."""
    other = {"spam": "ham", "ham": "spam"}
    rows = [
        [language, label, *(other[label] if row < wrong else label for wrong in mistakes)]
        for (language, label), (size, *mistakes) in MAIL.items()
        for row in range(size)
    ]
    random.Random(1).shuffle(rows)
    write("release/holdout.csv", "language,label,live,candidate,retrained", rows)


def nightly() -> None:
    """Five days of orders. From 4 March the model misses most fraud in large orders from Android."""
    draw = random.Random(7)
    predictions, chargebacks = [], []
    for order in range(5000):
        day = 1 + order // 1000
        device, country = draw.choice(["android", "ios", "web"]), draw.choice(["DE", "FR", "US"])
        amount, is_fraud = draw.randrange(1, 200), draw.random() < 0.2
        is_weak = day >= 4 and device == "android" and amount >= 100
        chance_of_flag = (0.2 if is_weak else 0.96) if is_fraud else 0.01
        decision = "fraud" if draw.random() < chance_of_flag else "legit"
        predictions.append([order + 1, f"2026-03-0{day}", device, country, amount, decision])
        if is_fraud:
            chargebacks.append([order + 1, "fraud"])
    write("nightly/predictions.csv", "order_id,scored_at,device,country,amount,decision", predictions)
    write("nightly/chargebacks.csv", "order_id,outcome", chargebacks)


if __name__ == "__main__":
    release()
    nightly()
