"""Fits the weights of the ranking signals, and writes crates/search/data/weights.toml.

    python benches/fit.py TOOLSIFT KNOWN OTHER...

Each set is a folder with `servers/` and `queries.jsonl`. KNOWN has servers that the
phrasebook covers, so it is also searched with none and with half of the phrasebook, and in
small groups of servers, for which the first OTHER lends unanswerable queries. The model must
have been downloaded.

The confidence depends on the ranking, so run it again after building with the new weights.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Json = dict[str, Any]

WEIGHTS = Path(__file__).parent.parent / "crates/search/data/weights.toml"
CANDIDATES = 60
FOLDS = 3
# Too rare in the sets to be fitted from nothing.
PRIORS = {"opposite": -2.0, "deprecated": -1.5, "one, asked for all": -1.5}
# An unanswerable query counts this many times, which sets where "No good match" begins.
# Small groups have a larger share of them already.
UNANSWERABLE = {"small": 2.2, "small-unphrased": 2.2}
UNANSWERABLE_ELSEWHERE = 3.5


@dataclass
class Regime:
    name: str
    servers: list[Path]
    queries: list[Json]
    weight: float
    unphrased: list[Path]


@dataclass
class Sample:
    regime: str
    fold: int
    weight: float
    length: float
    signals: list[dict[str, float]]
    is_relevant: list[bool]
    is_answerable: bool
    clues: dict[str, float] | None


def read_set(folder: Path) -> tuple[list[Path], list[Json]]:
    lines = (folder / "queries.jsonl").read_text().splitlines()
    queries = [json.loads(line) | {"fold": n % FOLDS} for n, line in enumerate(lines)]
    return sorted((folder / "servers").glob("*.json")), queries


def is_on(tool: str, servers: list[Path]) -> bool:
    return any(tool.startswith(f"{server.stem}__") for server in servers)


def regimes(known: Path, others: list[Path]) -> Iterator[Regime]:
    servers, queries = read_set(known)
    yield Regime("known", servers, queries, 3, [])
    yield Regime("unphrased", servers, queries, 1.5, servers)
    yield Regime("half", servers, queries, 0.7, servers[::2])
    yield Regime("half", servers, queries, 0.7, servers[1::2])
    # Without these, every long request would seem to have an answer.
    strangers: list[Json] = [q | {"relevant": [], "groups": []} for q in read_set(others[0])[1]]
    for start in range(16):
        group = servers[start::16][: 1 + start % 3]
        kept = [q | {"relevant": [t for t in q["relevant"] if is_on(t, group)]} for q in queries]
        kept = [q for n, q in enumerate(kept) if q["relevant"] or (n + start) % 130 == 0]
        kept += strangers[start::400]
        yield Regime("small", group, kept, 0.6, [])
        yield Regime("small-unphrased", group, kept, 0.6, group)
    for folder in others:
        yield Regime(folder.name, *read_set(folder), 0.6, [])


def samples(toolsift: str, regime: Regime, mode: str) -> Iterator[Sample]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for server in regime.servers:
            (folder / server.name).symlink_to(server.resolve())
        config = [f'[search]\nembeddings = "{"auto" if mode == "hybrid" else "off"}"']
        config += [
            f'[servers.{s.stem}]\ncommand = "-"\nphrasebook = false' for s in regime.unphrased
        ]
        (folder / "config.toml").write_text("\n".join(config))
        (folder / "queries").write_text("\n".join(map(json.dumps, regime.queries)))
        command = [toolsift, "eval", "queries", "--json", "--explain", "--catalog=."]
        report = json.loads(subprocess.check_output([*command, "--config=config.toml"], cwd=folder))
    if report["search"] != mode:
        sys.exit("the model is not downloaded: run `toolsift index`")

    def values(explained: Json) -> dict[str, float]:
        return {reason["signal"]: reason["value"] for reason in explained["reasons"]}

    for query, outcome in zip(regime.queries, report["queries"], strict=True):
        explanation = outcome.get("explanation") or {"candidates": []}
        if candidates := explanation["candidates"]:
            # A server without phrases must not lose to its neighbours for that alone.
            is_outnumbered = regime.name == "half" and any(
                is_on(tool, regime.unphrased) for tool in query["relevant"]
            )
            yield Sample(
                regime.name,
                query["fold"],
                regime.weight * (3 if is_outnumbered else 1),
                explanation["length"],
                [values(candidate) for candidate in candidates],
                [candidate["name"] in query["relevant"] for candidate in candidates],
                bool(query["relevant"]),
                None if candidates[0]["is_exact"] else values(explanation),
            )


def fit_ranking(x: Floats, absent: Floats, y: Floats, weight: Floats, prior: Floats) -> Floats:
    """Softmax regression by damped Newton steps. Any relevant candidate counts."""
    w = prior.copy()
    ridge = np.where(prior != 0, 40, 30 * x.std((0, 1)) ** 2 + 0.01)
    for _ in range(14):
        p = np.exp(x @ w + absent - (x @ w + absent).max(1, keepdims=True))
        p /= p.sum(1, keepdims=True)
        wanted = (p + 1e-20) * y / ((p + 1e-20) * y).sum(1, keepdims=True)
        gradient = np.einsum("nk,nkf->f", (wanted - p) * weight[:, None], x) - ridge * (w - prior)
        mean = np.einsum("nk,nkf->nf", p, x)
        spread = (x * np.sqrt(p * weight[:, None])[..., None]).reshape(-1, len(w))
        hessian = spread.T @ spread - (mean * weight[:, None]).T @ mean + np.diag(ridge)
        step = np.linalg.solve(hessian, gradient)
        w += 0.9 * step / max(1, (x @ step).std(1).mean())
    return w


def fit_confidence(x: Floats, y: Floats, weight: Floats) -> Floats:
    w = np.zeros(x.shape[1])
    for _ in range(25):
        p = 1 / (1 + np.exp(-x @ w))
        hessian = (x * (weight * p * (1 - p))[:, None]).T @ x + np.eye(len(w))
        w += np.linalg.solve(hessian, x.T @ (weight * (y - p)) - w)
    return w


def ranking_tables(mode: str, data: list[Sample]) -> dict[str, dict[str, float]]:
    data = [sample for sample in data if sample.is_answerable]
    labels = sorted({label for sample in data for signals in sample.signals for label in signals})
    x = np.zeros((len(data), CANDIDATES, len(labels)), np.float32)
    absent, y = np.full(x.shape[:2], -1e9), np.zeros(x.shape[:2])
    for n, sample in enumerate(data):
        count = len(sample.signals)
        x[n, :count] = [[signals.get(label, 0) for label in labels] for signals in sample.signals]
        absent[n, :count], y[n, :count] = 0, sample.is_relevant
    length, weight, fold, regime = (
        np.array([getattr(sample, key) for sample in data])
        for key in ("length", "weight", "fold", "regime")
    )
    x = np.concatenate([x, x * length[:, None, None].astype(np.float32)], 2)
    prior = np.array([PRIORS.get(label, 0) for label in labels] + [0] * len(labels))

    def fit(left_out: int) -> Floats:
        rows = (fold != left_out) & y.any(1)
        return fit_ranking(x[rows], absent[rows], y[rows], weight[rows], prior)

    scores = absent.copy()
    for left_out in range(FOLDS):
        scores[fold == left_out] += x[fold == left_out] @ fit(left_out)
    ranked = np.take_along_axis(y, np.argsort(-scores, 1), 1)
    for name in dict.fromkeys(regime):
        at_1, at_5 = (100 * ranked[regime == name, :k].any(1).mean() for k in (1, 5))
        print(f"{mode} {name}: cross-validated hit@1 {at_1:.1f}, hit@5 {at_5:.1f}")
    short, extra = np.split(fit(FOLDS), 2)
    return {
        f"{mode}-short": dict(zip(labels, short, strict=True)),
        f"{mode}-long": dict(zip(labels, short + extra, strict=True)),
    }


def confidence_table(mode: str, data: list[Sample]) -> dict[str, dict[str, float]]:
    rows = [(sample, sample.clues) for sample in data if sample.clues]
    labels = sorted({label for _, clues in rows for label in clues})
    x = np.array([[clues.get(label, 0) for label in labels] for _, clues in rows])
    y = np.array([float(sample.is_answerable) for sample, _ in rows])
    extra = [UNANSWERABLE.get(sample.regime, UNANSWERABLE_ELSEWHERE) for sample, _ in rows]
    weight = np.array([sample.weight for sample, _ in rows]) * np.where(y, 1, extra)
    w = fit_confidence(x, y, weight)
    regime = np.array([sample.regime for sample, _ in rows])
    for name in dict.fromkeys(regime):
        caught, false = (x[(regime == name) & (y == kind)] @ w < 0 for kind in (0, 1))
        print(
            f"{mode} {name}: no good match on {caught.sum()} of {len(caught)} unanswerable, "
            f"{false.sum()} of {len(false)} answerable"
        )
    return {f"{mode}-confidence": dict(zip(labels, w, strict=True))}


def main() -> None:
    toolsift, known, *others = sys.argv[1:]
    tables: dict[str, dict[str, float]] = {}
    for mode in ("hybrid", "keywords"):
        all_regimes = regimes(Path(known), [Path(other) for other in others])
        data = [s for r in all_regimes for s in samples(str(Path(toolsift).resolve()), r, mode)]
        tables |= ranking_tables(mode, data) | confidence_table(mode, data)
    lines = ["# Written by benches/fit.py."]
    for name, table in tables.items():
        lines += ["", f"[{name}]", *(f'"{label}" = {value:.2f}' for label, value in table.items())]
    WEIGHTS.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
