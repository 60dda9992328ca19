"""Generate litigation.csv: 50 made-up claims. Run it from this folder."""

import random

LIMITS = [20_000, 25_000, 50_000, 100_000, 100_000, 250_000, 300_000, 500_000, 1_000_000]
INTERCEPT, PER_LIMIT, PER_RESERVE = -7250, 0.208, 0.746
SEED = 4980  # Chosen so that the fit comes out near the coefficients above, with R-squared near 0.44.


def claims(seed: int) -> list[tuple[int, int, int]]:
    draw = random.Random(seed)
    rows = []
    for number in range(50):
        limit = LIMITS[number] if number < len(LIMITS) else draw.choice(LIMITS)
        reserve = min(max(round(draw.lognormvariate(0, 0.8) * 45 * limit**0.55 / 2500) * 2500, 2500), limit, 150_000)
        expected = INTERCEPT + PER_LIMIT * limit + PER_RESERVE * reserve
        # Awards are never negative, and vary more where more is at stake.
        rows.append((limit, reserve, round(max(expected, 1000) * draw.gammavariate(1.6, 1 / 1.6) / 500) * 500))
    draw.shuffle(rows)
    return rows


if __name__ == "__main__":
    with open("litigation.csv", "w", newline="\n") as file:
        file.write("X,policylimits,reserve,result\n")
        file.writelines(f"{number},{','.join(map(str, row))}\n" for number, row in enumerate(claims(SEED), 1))
