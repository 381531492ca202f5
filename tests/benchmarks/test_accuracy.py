import json
import re
import sys
from contextlib import nullcontext
from dataclasses import replace

import pytest
import torch
import yaml
from safetensors.torch import load_file

from benchmarks import students
from benchmarks.accuracy import command
from benchmarks.accuracy.baseline import PlainBert
from benchmarks.accuracy.runs import Run, Workshop, read_plan, read_record, read_scores
from benchmarks.accuracy.tables import BASELINE, GOALS, PUBLISHED, render
from benchmarks.circumstances import ROOT, circumstances
from benchmarks.pages import END, START
from zonek import load_model
from zonek.cli import main, train
from zonek.errors import InputError
from zonek.training.trainer import ZonekTrainer

FP32, BF16 = ({"hardware": {"instructions": names}} for names in ([], ["avx512_bf16"]))


def write_columns(path, examples):
    lines = []
    for example in examples:
        tags = ["O"] * len(example["text"])
        for span in example["entities"]:
            for place in range(span["start"], span["end"]):
                tags[place] = f"{'B' if place == span['start'] else 'I'}-{span['label']}"
        lines += [*map(" ".join, zip(example["text"], tags, strict=True)), ""]
    path.write_text("\n".join(lines), "utf-8")


@pytest.fixture(scope="module")
def folder(encoder, examples, tmp_path_factory):
    """A plan, run three times. Its student is to be scored on test from the second on."""
    folder = tmp_path_factory.mktemp("accuracy")
    for name, part in {"train": examples[40:], "dev": examples[:20], "test": examples[20:40]}.items():
        write_columns(folder / f"{name}.txt", part)
    quick = {"learning_rate": 5e-3, "bf16": False, "disable_tqdm": True}
    plan = {
        "small": {"corpora": {"youku": [1]}, "flags": quick | {"num_train_epochs": 1}, "teacher": "ours"},
        "ours": {"corpora": {"youku": [1]}, "flags": quick | {"num_train_epochs": 2, "use_jieba": False}, "test": True},
        BASELINE: {"corpora": {"youku": [1]}, "flags": quick | {"num_train_epochs": 12}, "baseline": True},
    }
    plan["ours"]["gazetteers"] = "*.dic"
    for name, word in {"cities": "青岛", "firms": "星澜社"}.items():
        (folder / f"{name}.dic").write_text(word, "utf-8")
    (folder / "page").write_text(f"Before\n{START}old{END}\nAfter\n")
    flags = [f"--{name}={folder / name}" for name in ("plan", "record", "page", "keep")]
    for is_chosen in (False, True, True):
        plan["small"]["test"] = is_chosen
        (folder / "plan").write_text(yaml.safe_dump(plan, sort_keys=False))
        command.main([*flags, "--encoder", encoder, "--data_dir", str(folder)])
    return folder


def test_runs_are_recorded_once_and_score_test_only_when_asked(folder):
    text = (folder / "record").read_text()
    ours, small, plain, chosen = record = [json.loads(line) for line in text.splitlines()]
    assert str(folder.parent) not in text
    assert "test" in ours and ours["settings"]["seed"] == 1 and len(ours["dev_f1_by_epoch"]) == 2
    assert "test" not in plain and 80 < plain["dev"]["f1"] == max(plain["dev_f1_by_epoch"])
    assert small["teacher"] == "ours" and "test" not in small and chosen == small | {"test": chosen["test"]}
    assert (folder / "page").read_text() == f"Before\n{START}\n{render(record)}\n{END}\nAfter\n"


def test_gazetteers_reach_the_model_and_the_record(folder):
    assert read_record(folder / "record")[0]["gazetteers"] == "*.dic"
    assert {"cities", "firms"} <= set(load_model(folder / "keep/ours/youku/1").processor.lexicon.tags)


def test_a_run_is_not_made_without_its_gazetteers(folder, encoder, tmp_path):
    for data_dir in (None, folder):
        with pytest.raises(InputError, match=r"--data_dir that holds dics/\*"):
            Workshop(encoder, data_dir, tmp_path).make(Run("a", "youku", 1, gazetteers="dics/*"))


def test_without_a_data_dir_the_run_with_gazetteers_is_left_out(folder, tmp_path, capsys):
    (tmp_path / "page").write_text(f"{START}{END}")
    command.main([f"--plan={folder / 'plan'}", "--only=ours", *(f"--{n}={tmp_path / n}" for n in ("record", "page"))])
    assert "ours/youku/1 is left out" in capsys.readouterr().err and not read_record(tmp_path / "record")


def test_another_record_does_not_reach_the_docs(tmp_path, monkeypatch, capsys):
    (page := tmp_path / "docs/accuracy.md").parent.mkdir()
    page.write_text(f"{START}ours{END}")
    monkeypatch.setattr(command, "ROOT", tmp_path)
    with pytest.raises(SystemExit):
        command.main(["--only=NOTHING", f"--record={tmp_path / 'record'}"])
    assert "needs a --page" in capsys.readouterr().err and "ours" in page.read_text()


def test_a_missing_page_is_found_before_any_run(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(Workshop, "make", lambda *_: pytest.fail("a run was started"))
    paths = (f"--{name}={tmp_path / name}" for name in ("record", "page", "keep"))
    with pytest.raises(FileNotFoundError):
        command.main([f"--plan={folder / 'plan'}", *paths])


@pytest.mark.parametrize("next_rate", [5e-3, 4e-3])
def test_only_a_run_that_goes_on_from_a_checkpoint_has_no_wall_time(folder, encoder, tmp_path, monkeypatch, next_rate):
    def stop(trainer):
        raise RuntimeError("stopped")

    def run_here(workshop, run, flags):
        files = {"train_file": folder / "train.txt", "validation_file": folder / "dev.txt"}
        flags = flags | run.flags | files | {"output_dir": tmp_path / run.title}
        main(["train", *(f"--{name}={value}" for name, value in flags.items())])

    def make(rate):
        flags = {"learning_rate": rate, "num_train_epochs": 1, "use_jieba": False}
        return Workshop(encoder, None, tmp_path).make(Run("global_pointer", "youku", 1, flags))

    monkeypatch.setattr(Workshop, "_run_ner", run_here)
    with monkeypatch.context() as patch, pytest.raises(RuntimeError, match="stopped"):
        patch.setattr(ZonekTrainer, "_load_best_model", stop)
        make(5e-3)
    entry, is_same_run = make(next_rate), next_rate == 5e-3
    assert (entry["seconds"] is None) == is_same_run
    assert render([entry, entry | {"name": BASELINE, "seconds": 60}]).count("resumed") == 2 * is_same_run


def test_recall_on_nested_entities_reaches_the_table(tmp_path):
    results = {f"predict_{name}": 0.5 for name in ("precision", "recall", "f1")} | {"predict_nested_recall": 0.25}
    (tmp_path / "all_results.json").write_text(json.dumps(results))
    entry = {"name": "a", "corpus": "cmedqaner", "seed": 1, "flags": {}, "seconds": 60} | FP32 | read_scores(tmp_path)
    assert render([entry]).endswith("| Test recall on nested entities | cmedqaner |\n| --- | --- |\n| a | 25.00 |")


def test_names_and_nominals_are_averaged_over_the_seeds_that_have_them(tmp_path):
    record = []
    for seed, groups in enumerate([{}, {"NAM_f1": 0.6, "NOM_f1": 0.8}, {"NAM_f1": 0.7, "NOM_f1": 0.9}]):
        results = {f"predict_{name}": score for name, score in (groups | {"f1": 0.5}).items()}
        (tmp_path / "all_results.json").write_text(json.dumps(results))
        record.append({"name": "a", "corpus": "weibo", "seed": seed, "seconds": 60} | FP32 | read_scores(tmp_path))
    assert render(record).endswith("(NOM) | weibo |\n| --- | --- |\n| a | 65.00, 85.00 (2 of 3 seeds) |")


def test_the_default_models_and_the_baseline_stand_beside_the_papers():
    record = [
        {"name": name, "corpus": "weibo", "seed": 1, "test": {"f1": f1}, "seconds": 60} | FP32
        for name, f1 in {"student": 60, BASELINE: 68, "lexicon_gat": 70}.items()
    ]
    main, others = ([row.split(" | ")[1] for row in table.splitlines()[2:]] for table in render(record).split("\n\n"))
    assert main == ["70.00 (1 min)", "68.00 (1 min)", "71.19", "71.81", "72.7"] and others == ["60.00 (1 min) |"]


@pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")
def test_models_are_timed_and_plotted_whether_kept_or_not(folder, encoder, tmp_path, monkeypatch):
    ours, _, plain, small = read_record(folder / "record")
    lost = small | {"name": "lost", "settings": small["settings"] | {"num_hidden_layers": 1}}
    runs = [ours, plain | {"test": plain["dev"]}, small, lost]
    del ours["test"]
    (tmp_path / "runs").write_text("".join(json.dumps(run) + "\n" for run in runs))
    (tmp_path / "page").write_text(f"{START}{END}")
    other = {"results": {students.PEER: {"median": 1000, "dev": 50}}} | circumstances()
    (tmp_path / "record").write_text(json.dumps({"weibo": other}))
    paths = {"data_dir": folder, "keep": folder / "keep", "encoder": encoder}
    paths |= {name: tmp_path / name for name in ("runs", "record", "page")}
    monkeypatch.setattr(students, "TemporaryDirectory", lambda: nullcontext(tmp_path))
    students.main([*(f"--{name}={path}" for name, path in paths.items()), "--corpus=youku", "--rounds=1"])
    record, page = json.loads((tmp_path / "record").read_text()), (tmp_path / "page").read_text()
    assert record["weibo"] == other and "| weibo | " in page
    results = record["youku"]["results"]
    assert list(results)[2:] == [students.PEER, "small", "lost"] and "int8" not in results["lost"]
    assert load_model(tmp_path / "lost").config.num_hidden_layers == 1
    assert results["small"]["int8"] == pytest.approx(results["small"]["dev"], abs=10)
    for name, mark in (("small", ""), ("lost", "*")):
        speed, peer = results[name]["median"], results[students.PEER]["median"]
        assert f"| {name} | {speed:,.0f} ({speed / peer:.2f}x){mark} |" in page
        assert f"{name}, int8" in (tmp_path / "page.svg").read_text()


def test_an_f1_in_int8_outlives_its_model_but_not_its_run():
    earlier = {name: {"dev": 80, "int8": 79, "median": 1} for name in ("deleted", "trained again")}
    now = {"deleted": {"dev": 80, "median": 2}, "trained again": {"dev": 81, "median": 2}}
    assert students.with_earlier_f1(now, earlier) == now | {"deleted": {"dev": 80, "int8": 79, "median": 2}}


def test_the_plan_is_valid_and_the_pages_show_the_records():
    folder = ROOT / "benchmarks"
    plan = {run.title: run for run in read_plan(folder / "accuracy/plan.yaml")}
    for run in plan.values():
        assert not run.teacher or replace(run, name=run.teacher).title in plan
    for flags in {tuple(f"--{name}={value}" for name, value in run.flags.items()) for run in plan.values()}:
        train.parse(flags, {})
    assert render(read_record(folder / "accuracy/runs.jsonl")) in (ROOT / "docs/accuracy.md").read_text("utf-8")
    figures = students.render(json.loads((folder / "students.json").read_text()))
    assert figures in (ROOT / "docs/distillation.md").read_text("utf-8")


@pytest.mark.parametrize("readme", ["README.md", "README.zh.md"])
def test_the_readme_repeats_the_measured_test_scores(readme):
    def scores(page, heading):
        """For each row of the tables with this heading, its F1 on the four corpora."""
        tables = [part for part in (ROOT / page).read_text("utf-8").split("\n\n") if re.match(heading, part)]
        rows = [line.split("|")[1:] for table in tables for line in table.splitlines()[2:]]
        return {
            name.strip(): [re.match(r" *([\d.]*)", cell)[1] for cell in cells[: len(GOALS)]] for name, *cells in rows
        }

    measured = scores("docs/accuracy.md", r"\| Test F1( of other models)? \|")
    repeated = list(scores(readme, r"\| \[.*accuracy.md").values())
    *papers, _goal = PUBLISHED
    names = ("global_pointer", "student of 5 narrow layers", "lexicon_gat", BASELINE, *papers)
    assert repeated == [measured[name] for name in names]


def test_the_baseline_saves_every_weight_under_the_name_that_the_trainer_reloads(encoder, tmp_path):
    model = PlainBert.from_pretrained(encoder)
    model.save_pretrained(tmp_path)
    assert load_file(tmp_path / "model.safetensors").keys() == model.state_dict().keys()


def test_the_baseline_decodes_only_valid_tags(encoder, build):
    model = PlainBert.from_pretrained(encoder, num_labels=5)
    model.processor = build("global_pointer")[1]
    outside, begin, inside, end = range(4)
    logits = torch.zeros(1, 5, 5)  # three characters
    logits[0, 1, inside], logits[0, 1, begin], logits[0, 2, end], logits[0, 3, outside] = 9, 5, 9, 9
    ((span,),) = model.decode(logits, torch.ones(1, 5, dtype=torch.long))
    assert (span["start"], span["end"]) == (0, 2)


@pytest.mark.parametrize(
    ("seeds", "cell"), [((1, 2), "71.00 ± 1.41, 2 seeds (2 min)"), ((1, 1), "72.00 (2 min)")], ids=["seeds", "repeat"]
)
def test_a_cell_is_the_mean_over_seeds_of_the_latest_runs(seeds, cell):
    record = [
        {"name": "a", "corpus": "weibo", "seed": seed, "flags": {}, "dev": {"f1": f1}, "seconds": 120} | FP32
        for seed, f1 in zip(seeds, (70, 72), strict=True)
    ]
    assert render(record) == f"| Dev F1 | weibo |\n| --- | --- |\n| a | {cell} |"


def test_time_to_accuracy_counts_the_epochs_up_to_the_baselines_best():
    runs = {BASELINE: ([70, 80, 79, 78], 2400), "global_pointer": ([79, 80.5, 81], 540), "lexicon_gat": ([70], 60)}
    record = [
        {"name": name, "corpus": "weibo", "seed": 1, "flags": {}, "dev": {"f1": max(scores)}}
        | {"dev_f1_by_epoch": scores, "seconds": seconds}
        | FP32
        for name, (scores, seconds) in runs.items()
    ]
    record.append(record[1] | {"name": "student", "teacher": "global_pointer"})

    def rows(record):
        return render(record).split("\n\n")[-1].splitlines()[2:]

    assert rows(record) == ["| global_pointer | 6 (0.30) to 80.00 |", "| lexicon_gat | never |"]
    record[1] |= BF16
    assert rows(record) == ["| lexicon_gat | never |"]
    record.append(record[0] | {"seed": 2, "seconds": 1200} | BF16)
    assert rows(record)[0] == "| global_pointer | 6† (0.60) to 80.00 |"
    record.append(record[1] | {"seed": 2, "dev_f1_by_epoch": [79]})
    assert rows(record)[0] == "| global_pointer | 6† (0.60) to 80.00; never |"
