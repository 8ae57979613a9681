"""Prints reference.json: what SciPy and statsmodels make of the samples that reference.rs makes."""

import json
import math

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.diagnostic import normal_ad
from statsmodels.stats.multitest import multipletests

CASES = [
    ("bell", 9),
    ("bell", 20),
    ("bell", 300),
    ("bell", 5000),
    ("tied", 8),
    ("tied", 120),
    ("peaks", 2000),
    ("outlier", 3000),
    ("constant", 60),
]


def samples(shape, size):
    state = size

    def uniform():
        nonlocal state
        state = state * 48271 % 2147483647
        return state / 2147483647

    def value(group, place):
        bell = uniform() + uniform() + uniform() + uniform() + group / math.sqrt(size) / 2
        return {
            "bell": bell,
            "tied": math.floor(2 * bell),
            "peaks": bell + 5 * (place % 2),
            "outlier": 1e6 if place == 0 else bell,
            "constant": 2.25 if group == 1 else bell,
        }[shape]

    return [np.array([value(group, place) for place in range(size)], float) for group in range(4)]


def pseudomedian(values):
    size = len(values)
    means = np.sort((np.add.outer(values, values) / 2)[np.triu_indices(size)])
    if size <= 50:
        ways = np.ones(1)
        for rank in range(1, size + 1):
            ways = np.convolve(ways, [0.5, *[0] * (rank - 1), 0.5])
        rank = np.searchsorted(np.cumsum(ways), 0.025)
    else:
        deviation = math.sqrt(size * (size + 1) * (2 * size + 1) / 24)
        rank = round(stats.norm.ppf(0.025, size * (size + 1) / 4, deviation))
    return [np.median(means), means[rank - 1], means[-rank]]


def reference(shape, size):
    groups = samples(shape, size)
    one, other = groups[:2]
    every = stats.PermutationMethod(n_resamples=np.inf)
    exact = every if shape == "tied" else "exact"
    whitney = stats.mannwhitneyu(one, other, method=exact if size <= 25 else "asymptotic")
    signed = (one - other)[one != other]
    wilcoxon = stats.wilcoxon(signed, method=exact if size <= 50 else "asymptotic")
    error, freedom = np.mean([np.var(group, ddof=1) for group in groups]), 4 * (size - 1)
    means = [group.mean() for group in groups]
    ranked = sorted(means)
    low, high = sorted(ranked.index(mean) for mean in means[:2])
    duncan = [
        stats.studentized_range.cdf(
            (ranked[last] - ranked[first]) / math.sqrt(error / size), last - first + 1, freedom
        )
        ** (1 / (last - first))
        for first in range(low + 1)
        for last in range(high, 4)
    ]
    rows = [(at // 2, at % 2, value) for at, group in enumerate(groups) for value in group]
    table = anova_lm(ols("y ~ C(a) * C(b)", pd.DataFrame(rows, columns=["a", "b", "y"])).fit())
    anderson = stats.anderson(one, method="interpolate").statistic
    return {
        "anderson-darling": [anderson, normal_ad(one)[1]],
        "bartlett": [] if shape == "constant" else list(stats.bartlett(*groups)),
        "anova": list(stats.f_oneway(*groups)),
        "two-way": table[["F", "PR(>F)"]].to_numpy()[:3].ravel(),
        "scheffe": [stats.f.sf((means[0] - means[1]) ** 2 * size / error / 6, 3, freedom)],
        "duncan": [1 - min(duncan)],
        "kruskal-wallis": list(stats.kruskal(*groups)),
        "friedman": list(stats.friedmanchisquare(*groups)),
        "mann-whitney": list(whitney),
        "a12": [whitney.statistic / size**2],
        "wilcoxon": [np.sum(np.sign(signed) * stats.rankdata(abs(signed))), wilcoxon.pvalue],
        "pseudomedian": pseudomedian(other),
        "quartiles": np.quantile(one, [0.25, 0.5, 0.75]),
        "q-q": [stats.norm.ppf((0.625 / (size + 0.25)) if size <= 10 else 0.5 / size), one.min()],
        "jain": [(100 * stats.norm.ppf(0.975) * one.std(ddof=1) / (2 * one.mean())) ** 2],
        "holm": multipletests(np.abs(one[1:6] - 2) / 20, method="holm")[1],
    }


lines = [
    json.dumps([shape, size, name, [float(f"{value:.12g}") for value in values]])
    for shape, size in CASES
    for name, values in reference(shape, size).items()
]
print("[\n" + ",\n".join(lines) + "\n]")
