"""Write daily.csv: generated electricity use of three sites, a row for each site and day."""

import csv
import math
import random
from datetime import date, timedelta
from pathlib import Path

LEVELS = {"depot": 310, "office": 220, "shop": 160}
FIRST, DAYS = date(2026, 9, 1), 122

draw, weather, errors = random.Random(4), 0.0, dict.fromkeys(LEVELS, 0.0)
with Path(__file__).with_name("daily.csv").open("w", newline="") as file:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["date", "site", "temp", "kwh"])
    for day in (FIRST + timedelta(number) for number in range(DAYS)):
        weather, shock = 0.7 * weather + draw.gauss(0, 2), draw.gauss(0, 3)
        for site, level in LEVELS.items():
            temp = 11 - 9 * math.cos((day.timetuple().tm_yday - 15) / 58.1) + weather + draw.gauss(0, 0.7)
            errors[site] = 0.5 * errors[site] + draw.gauss(0, 5)
            kwh = level - 4 * temp - 30 * (day.weekday() > 4) + shock + errors[site]
            writer.writerow([day, site, round(temp, 1), round(kwh, 1)])
