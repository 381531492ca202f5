"""A record as Markdown: the targets, then the figures behind them."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from benchmarks.pages import table
from zonek.model.modeling_zonek import ARCHITECTURES

CORPORA = ("youku", "msra")
PEERS = {"stock": "the stock defaults", "tuned": "the tuned peer", "bert onnx int8": "plain BERT's int8"}
Record = Mapping[str, Any]
Row = tuple[str, str, str, bool | None]  # what, target, measured, and whether it is met


def render(record: Record) -> str:
    results = {name: section["results"] for name, section in record.items()}
    tables = list(dict.fromkeys(map(machine, record.values())))
    if not any(section["hardware"]["gpu"] for section in record.values()):  # the targets are a CPU's
        tables.append(_targets(results))
    tables += [_rates(name, results[name]) for name in ("training", "prediction") if name in results]
    if "product" in results:
        tables.append(_limits(results["product"]))
    return "\n\n".join(tables)


def machine(section: Record) -> str:
    hardware = section["hardware"]
    instructions = ", ".join(hardware["instructions"]) or "no bf16 or VNNI instructions"
    versions = ", ".join(f"{name} {version}" for name, version in section["versions"].items())
    parts = [f"{hardware['cpu']} ({instructions})", f"{hardware['threads']} threads", hardware["gpu"] or "no GPU"]
    return f"{', '.join(parts)}; {versions}."


def _targets(results: Record) -> str:
    verdicts = {True: "met", False: "**missed**", None: "not run"}
    targets = [(*row[:3], verdicts[row[3]]) for name, rows in TARGETS.items() for row in _rows(results, name, rows)]
    return table(["What", "Target", "Measured", ""], targets)


def _rows(results: Record, name: str, rows: Callable[[Any], Iterator[Row]]) -> list[Row]:
    return list(rows(results[name])) if name in results else [(name, "", "", None)]


def _ratio(what: str, results: Record, jobs: tuple[str, ...], ours: str, peer: str, least: float) -> Row:
    ratios = {job: results[job][ours]["median"] / results[job][peer]["median"] for job in jobs}
    measured = ", ".join(f"{ratio:.2f}x" + f" ({job})" * (len(jobs) > 1) for job, ratio in ratios.items())
    return what, f"{least}x {PEERS[peer]}", measured, min(ratios.values()) >= least


def _training(results: Record) -> Iterator[Row]:
    for model in ARCHITECTURES:
        yield _ratio(f"training, {model}", results, ("weibo",), model, "stock", 6)
        yield _ratio(f"training, {model}", results, ("weibo",), model, "tuned", 1)


def _prediction(results: Record) -> Iterator[Row]:
    for model in ARCHITECTURES:
        yield _ratio(f"pipeline on a corpus, {model}", results, CORPORA, model, "stock", 4.5)
        yield _ratio(f"pipeline on a corpus, {model}", results, CORPORA, model, "tuned", 1)
        yield _ratio(f"pipeline on one sentence, {model}", results, ("sentence",), model, "stock", 2)
        yield _ratio(f"int8 export, {model}", results, CORPORA, f"{model} onnx int8", "bert onnx int8", 0.9)


def _precision(results: Record) -> Iterator[Row]:
    for model in ARCHITECTURES:
        if model not in results:
            yield f"F1 in int8, fp32 and bf16, {model}", "", "needs --models", None
            continue
        scores = results[model]
        yield _f1(f"int8 export, {model}", scores, "onnx int8", 0.3)
        changed, entities = scores["onnx fp32"]["changed"], scores["float32"]["entities"]
        yield f"fp32 export, {model}", "the same entities", f"{changed} of {entities} differ", changed == 0
        yield _f1(f"bf16{' (emulated)' * scores['bfloat16']['emulated']}, {model}", scores, "bfloat16", 0.2)


def _f1(what: str, scores: Record, name: str, most: float) -> Row:
    f1, original = scores[name]["f1"], scores["float32"]["f1"]
    return what, f"F1 within {most} of fp32", f"{f1:.2f} against {original:.2f}", round(abs(f1 - original), 2) <= most


def _processor(result: Record) -> Iterator[Row]:
    yield "processor on one core", "200,000 characters/s", f"{result['median']:,.0f}", result["median"] >= 200_000


def _lexicon(result: Record) -> Iterator[Row]:
    what = f"jieba's lexicon ({result['words']:,} words once folded)"
    yield what, "loads in 0.5 s", f"{result['seconds']:.2f} s", result["seconds"] <= 0.5
    yield what, "adds at most 150 MB", f"{result['added_mb']} MB", result["added_mb"] <= 150


def _memory(result: Record) -> Iterator[Row]:
    what = f"GlobalPointer, {result['labels']} labels, {result['characters']} characters, batch {result['batch']}"
    peak = result["peak_mb"] / 1000
    yield what, "trains within 8 GB", f"{peak:.1f} GB", peak <= 8


def _startup(result: Record) -> Iterator[Row]:
    for command, seconds in result.items():
        yield f"`zonek {command}`", "under 1 s", f"{seconds:.2f} s", seconds < 1


TARGETS = {
    "training": _training,
    "prediction": _prediction,
    "precision": _precision,
    "processor": _processor,
    "lexicon": _lexicon,
    "memory": _memory,
    "startup": _startup,
}


def _rates(section: str, results: Record) -> str:
    rows = []
    for name, last in list(results.values())[-1].items():
        rates = [(job[name]["median"], job["stock"]["median"]) for job in results.values()]
        memory = f"{last['peak_mb']:,}" + (f" and {last['peak_gpu_mb']:,} on the GPU" if "peak_gpu_mb" in last else "")
        rows.append((name, *(f"{rate:,.0f} ({rate / stock:.1f}x)" for rate, stock in rates), memory))
    return table([f"{section.capitalize()}, characters/s", *results, "Peak MB"], rows)


def _limits(result: Record) -> str:
    rows = []
    for kind, rate in result["gflops"].items():
        limit = rate["median"] / result["gflop_per_character"]
        rows.append((kind, f"{rate['median']:,.0f}", f"{limit:,.0f}", "" if kind == "int8" else f"{limit / 3:,.0f}"))
    product = " x ".join(map(str, result["shape"]))
    return table([f"A {product} product in torch", "GFLOP/s", "Limit in prediction", "Limit in training"], rows)
