"""Write panel.csv: generated sales of 60 firms over eight years. Half get a grant from 2020, which adds 10%."""

import csv
import math
import random
from pathlib import Path

FIRMS, YEARS, FIRST_GRANT = 60, range(2016, 2024), 2020
GRANT_EFFECT, PRICE_ELASTICITY = 0.10, -1.5

draw = random.Random(6)
trend = {year: 0.03 * (year - YEARS[0]) + draw.gauss(0, 0.04) for year in YEARS}
with Path(__file__).with_name("panel.csv").open("w", newline="") as file:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["firm", "year", "chosen", "grant", "cost", "price", "sales"])
    for firm in range(1, FIRMS + 1):
        chosen, demand = firm % 2, draw.gauss(0, 0.06)
        size = draw.gauss(9.5, 0.5) - 0.4 * chosen
        for year in YEARS:
            grant = int(chosen and year >= FIRST_GRANT)
            # Firms charge more when demand is high, so price alone understates its own effect.
            demand, cost = 0.5 * demand + draw.gauss(0, 0.05), draw.gauss(1.5, 0.04)
            price = 0.8 + 0.8 * cost + 0.5 * demand + draw.gauss(0, 0.01)
            sales = size + trend[year] + GRANT_EFFECT * grant + PRICE_ELASTICITY * price + demand
            amounts = f"{math.exp(cost):.2f}", f"{math.exp(price):.2f}", round(math.exp(sales))
            writer.writerow([f"F{firm:02}", year, chosen, grant, *amounts])
