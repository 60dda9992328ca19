"""Generated feeds, and ways to break them, for `false_alarms.py`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter

SIGMA, LATER_DAYS = 4.0, 200
FORMULA = "y ~ site + weekend + temp"


def slow(random, shape, memory):
    """Along the first axis, with variance 1."""
    noise = random.normal(size=(shape[0] + 50, *shape[1:]))
    return lfilter([(1 - memory**2) ** 0.5], [1, -memory], noise, axis=0)[50:]


@dataclass(frozen=True)
class World:
    model: tuple[str, ...] = (FORMULA,)
    sites: int = 30
    history: int = 365
    batch: int = 1
    """These two are in days."""
    per_day: int = 1
    shared: float = 0.0
    """The share of the errors' variance that all sites have in common on a day."""
    memory: float = 0.0
    errors: str = "normal"
    outcome: str = "number"
    weekend_sites: float = 1.0
    weekend_spread: float = 1.0
    present: float = 1.0
    """The chance that a row arrives."""
    missing: float = 0.0
    order: str = "date"
    has_dates: bool = True

    def in_order(self, rows):
        if self.order == "random":
            return rows.sample(frac=1, random_state=0)
        return rows.sort_values("site", kind="stable") if self.order == "site" else rows

    def rows(self, random):
        days = self.history + LATER_DAYS
        steps, sites = days * self.per_day, self.sites
        day = np.arange(steps)[:, None] // self.per_day + np.zeros(sites, int)
        site = np.arange(sites) + 0 * day
        weekend = day % 7 >= 5
        temp = 12 + 8 * np.sin(day / 58.1) + 3 * slow(random, (days,), 0.75)[day] + random.normal(size=day.shape)
        own = {
            "normal": lambda: slow(random, day.shape, self.memory),
            "t3": lambda: random.standard_t(3, day.shape) / 3**0.5,
            "lognormal": lambda: (random.lognormal(size=day.shape) - 1.649) / 2.161,
            "stormy": lambda: random.normal(size=day.shape) * np.exp(slow(random, (days,), 0.8) * 0.4 - 0.16)[day],
        }[self.errors]()
        noise = self.shared**0.5 * slow(random, (days,), 0.6)[day] + (1 - self.shared) ** 0.5 * own
        noise *= np.where(weekend, self.weekend_spread, 1)
        mean = random.uniform(140, 260, sites)[site] - 2.5 * temp - 12 * weekend
        y = {
            "number": lambda: (mean + SIGMA * noise).round(2),
            "growth": lambda: (mean * np.exp(noise / 10)).round(2),
            "count": lambda: random.poisson(mean / 15 * np.exp(self.shared * noise / 2)),
            "clumped count": lambda: random.negative_binomial(
                1.5, 1.5 / (1.5 + mean / 15 * np.exp(self.shared * noise / 2))
            ),
            "cost": lambda: random.gamma(random.poisson(np.sqrt(mean / 170)), np.sqrt(mean / 170) * 100).round(2),
            "rare count": lambda: random.poisson(mean / 600),
            "yes or no": lambda: (mean - 190 + 30 * random.logistic(size=day.shape) > 0) * 1,
        }[self.outcome]()
        hours = np.arange(steps)[:, None] * 24 // self.per_day + 0 * site
        table = pd.DataFrame(
            {
                "day": day.ravel(),
                "date": np.datetime64("2024-01-01") + hours.ravel().astype("timedelta64[h]"),
                "site": np.char.mod("s%02d", site.ravel()),
                "weekend": np.where(weekend.ravel(), "yes", "no"),
                "temp": np.where(random.random(day.size) < self.missing, np.nan, temp.ravel().round(1)),
                "y": y.ravel(),
            }
        )
        is_open = ~weekend | (site < self.weekend_sites * sites)
        return table[is_open.ravel() & (random.random(day.size) < self.present)]


BY_SITE = ("y ~ temp + weekend", "--by", "site")
WORLDS = {
    "independent rows": World(),
    "shocks that all sites share": World(shared=0.35),
    "the same, a model for each site": World(BY_SITE, shared=0.35),
    "the same, from 90 days": World(shared=0.35, history=90),
    "the same, sorted by site": World(shared=0.35, order="site"),
    "the same, shuffled": World(shared=0.35, order="random"),
    "the same, with no dates": World(shared=0.35, has_dates=False),
    "the same, a month at a time": World(shared=0.35, batch=30),
    "slow errors, a week at a time": World(BY_SITE, memory=0.85, batch=7),
    "hourly": World(BY_SITE, sites=4, history=90, per_day=24, memory=0.85),
    "one series": World(("y ~ temp + weekend",), sites=1, memory=0.6),
    "one series, a week at a time": World(("y ~ temp + weekend",), sites=1, memory=0.6, batch=7),
    "t errors on 3 df": World(errors="t3"),
    "the same, for each site": World(BY_SITE, errors="t3", batch=7),
    "lognormal errors": World(errors="lognormal"),
    "calm and stormy days": World(errors="stormy"),
    "noisy weekends": World(weekend_spread=2.5),
    "most sites shut at weekends": World(("y ~ temp", "--by", "site"), weekend_sites=0.3),
    "rows and values go missing": World(BY_SITE, present=0.9, missing=0.04),
    "a logged response": World((f"log(y) ~{FORMULA[3:]}",), outcome="growth", shared=0.2),
    "counts": World((FORMULA, "--family", "poisson"), outcome="count"),
    "overdispersed counts": World((FORMULA, "--family", "poisson"), outcome="count", shared=0.5),
    "negative binomial counts": World((FORMULA, "--family", "negative-binomial"), outcome="clumped count", shared=0.3),
    "costs with zeros": World((FORMULA, "--family", "tweedie:1.5"), outcome="cost"),
    "the median, with lognormal errors": World((FORMULA, "--quantile", "0.5"), errors="lognormal"),
    "the 0.9 quantile, with shared shocks": World((FORMULA, "--quantile", "0.9"), shared=0.35),
    "rare counts": World((FORMULA, "--family", "poisson"), outcome="rare count", batch=7),
    "0 and 1": World((FORMULA, "--family", "binomial"), outcome="yes or no"),
    "0 and 1, a fortnight at a time": World((FORMULA, "--family", "binomial"), outcome="yes or no", batch=14),
}


def _of_sites(count, rows, values):
    return rows.assign(y=rows.y.where(rows.site >= f"s{count:02}", values))


# For the worlds of many sites whose outcome is a number.
BREAKAGES = {
    "other units": lambda rows: rows.assign(y=rows.y / 1000),
    "one row a hundred times too large": lambda rows: rows.assign(y=rows.y * np.where(np.arange(len(rows)), 1, 100)),
    "four sites zero": lambda rows: _of_sites(4, rows, 0),
    "three sigma higher": lambda rows: rows.assign(y=rows.y + 3 * SIGMA),
    "noise of four sigma added": lambda rows: rows.assign(
        y=rows.y + np.random.default_rng(rows.index[0]).normal(0, 4 * SIGMA, len(rows))
    ),
    "outcomes matched to the wrong rows": lambda rows: rows.assign(y=rows.y.to_numpy()[::-1]),
    "temp in Fahrenheit": lambda rows: rows.assign(temp=rows.temp * 1.8 + 32),
    "half the outcomes empty": lambda rows: rows.assign(y=rows.y.where(np.arange(len(rows)) % 2 == 0)),
    "a third sent twice": lambda rows: pd.concat([rows, rows[::3]]),
    "a fifth arrived": lambda rows: rows[::5],
}
