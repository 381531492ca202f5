import json
import random

import pytest
import torch
from datasets import Dataset
from torch.distributions import Bernoulli, Categorical, kl_divergence

from zonek import ZonekPipeline, ZonekTrainer, ZonekTrainingArguments, create_model, load_model
from zonek.cli import main, train
from zonek.errors import InputError
from zonek.model.windows import Windowing
from zonek.training import distillation
from zonek.training.distillation import STATES_WEIGHT, TEMPERATURE, Teacher
from zonek.training.unlabelled import fresh_windows


class Seen(Exception):
    pass


@pytest.fixture
def pair(trained, examples):
    return load_model(trained), create_model(examples, trained, num_hidden_layers=1)[0].eval()


@pytest.fixture
def distil(train_flags, trained_models, tmp_path):
    def distil(architecture="global_pointer", **flags):
        usual = {"teacher": trained_models[architecture], "model_name_or_path": None, "num_hidden_layers": 1}
        return ["train", *train_flags(architecture, tmp_path / "student", **usual | flags)]

    return distil


def reference_loss(teacher, student, text):
    inputs = student.processor([text], return_tensors="pt")
    theirs, ours = teacher(**inputs), student(**inputs)
    if ours.logits.dim() == 4:
        first, last = torch.triu_indices(len(text), len(text)) + 1
        spans = (Bernoulli(logits=side.logits[0][:, first, last].double() / TEMPERATURE) for side in (theirs, ours))
        divergence = kl_divergence(*spans).sum(1).mean().float()
    else:
        tags = (Categorical(logits=side.logits[0, 1:-1] / TEMPERATURE) for side in (theirs, ours))
        divergence = kl_divergence(*tags).sum() if text else 0
    distance = ((theirs.last_hidden_state - ours.last_hidden_state) ** 2).sum() / student.config.hidden_size
    return TEMPERATURE * divergence + STATES_WEIGHT * distance


@pytest.mark.parametrize("room", [0, 3000, 10**9])
def test_the_loss_is_that_of_each_sentence_alone_whatever_is_remembered(pair, examples, monkeypatch, room):
    monkeypatch.setattr(distillation, "REMEMBERED_BYTES", room)
    teacher, student = Teacher(*pair), pair[1]
    rng, pool = random.Random(0), [example["text"] for example in examples[:8]] + ["沪"]
    for _ in range(4):
        texts = rng.choices(pool, k=6)
        batch = student.processor(texts, return_tensors="pt")
        expected = sum(reference_loss(*pair, text) for text in texts) / len(texts)
        assert expected > 0.1
        torch.testing.assert_close(teacher.measure_loss(batch, student(**batch)), expected, atol=0, rtol=5e-3)
    kept = sum(part.nbytes for lesson in teacher.remembered.values() for part in lesson)
    assert kept <= room and bool(kept) == bool(room)


def test_the_teacher_reads_a_window_once_and_is_not_trained(pair, examples, tmp_path):
    teacher, student = pair
    before, rows_read = {name: value.clone() for name, value in teacher.state_dict().items()}, []
    teacher.register_forward_hook(lambda module, inputs, outputs: rows_read.append(len(outputs.logits)))
    given = [*examples[:30], {"text": "", "entities": []}]
    rows = Dataset.from_list(given).map(student.processor.encode_examples, batched=True)
    args = ZonekTrainingArguments(tmp_path, num_train_epochs=2, fgm_epsilon=0.5, bf16=True, validation_fraction=0)
    ZonekTrainer(student, args, train_dataset=rows, teacher=teacher, unlabelled_texts=["去大学", "林禾去医院"]).train()
    assert sum(rows_read) == len({example["text"] for example in given}) + 2
    torch.testing.assert_close(teacher.state_dict(), before, atol=0, rtol=0)


def test_unlabelled_texts_teach_what_the_labelled_ones_lack(pair, examples, tmp_path):
    teacher, student = pair
    torch.manual_seed(0)
    student.apply(lambda module: getattr(module, "reset_parameters", lambda: None)())
    rows = Dataset.from_list([{"text": "今天下雨。", "entities": []}]).map(
        student.processor.encode_examples, batched=True
    )
    options = {"num_train_epochs": 40, "learning_rate": 3e-3, "head_learning_rate": 1e-2}
    options |= {"per_device_train_batch_size": 8, "train_sampling_strategy": "group_by_length"}
    args = ZonekTrainingArguments(tmp_path, bf16=False, validation_fraction=0, save_strategy="no", **options)
    texts = [example["text"] for example in examples]
    trainer = ZonekTrainer(student, args, train_dataset=rows, teacher=teacher, unlabelled_texts=texts)
    assert trainer.evaluate(Dataset.from_list(examples))["eval_f1"] < 0.3
    trainer.train()
    assert trainer.evaluate(Dataset.from_list(examples))["eval_f1"] > 0.8


def test_a_student_is_an_ordinary_checkpoint_whose_card_names_its_teacher(distil, architecture, trained, tmp_path):
    main(distil(architecture, num_train_epochs=4, save_steps=100, intermediate_size=32))
    folder = tmp_path / "student"
    student = load_model(folder)
    assert (student.config.num_hidden_layers, student.config.intermediate_size) == (1, 32)
    assert json.loads((folder / "all_results.json").read_text())["eval_f1"] > 0.9
    assert [entity["word"] for entity in ZonekPipeline(student)("许舟到了青岛。")] == ["许舟", "青岛"]
    published = (folder / "README.md").read_text("utf-8") + (folder / "config.json").read_text("utf-8")
    assert f"Distilled from {trained.name}." in published and str(trained.parent) not in published


def test_no_dev_or_test_text_is_learnt(distil, examples, write_examples, tmp_path, monkeypatch):
    dev, test = "许舟在青岛大学医院工作，明天去海南", "陆青禾去医院"
    files = {
        "validation_file": write_examples(tmp_path / "dev", [examples[0], {"text": dev, "entities": []}]),
        "test_file": write_examples(tmp_path / "test", [examples[0], {"text": test, "entities": []}]),
        "unlabelled_file": tmp_path / "raw.txt",
    }
    files["unlabelled_file"].write_text(f"我们去大学\n今天{dev}\n\n我们去大学\n下雨！{test}。\n", "gbk")
    learnt = []

    def note(trainer, *unused):
        learnt.extend(row["text"] for row in trainer.train_dataset)
        raise Seen

    monkeypatch.setattr(ZonekTrainer, "train", note)
    with pytest.raises(Seen):  # the split that is cut, and the one not scored, count too
        main(distil(**files, max_eval_samples=1, do_train=True, text_column_name="text"))
    assert learnt == [*(example["text"] for example in examples), "我们去大学"]


def test_only_the_passages_of_a_document_that_quote_are_left_out():
    sentences = ["云杉公司迁往南京以后，林禾也去了。", "星澜社在ABC大厦的十二层办公。", "今天下雨，我们都没有去海口。"]
    windowing = Windowing(size=20, usual_size=20)
    held_out = ["据说星澜社在ａｂｃ 大厦的十二层", "下雨", "……"]
    assert fresh_windows(["".join(sentences), "！"], windowing, held_out, sentences[:1]) == [sentences[2], "！"]


@pytest.mark.parametrize(
    ("held_out", "text", "kept"),
    [
        ("林禾在云杉公司工作，明天去海口", "雨" * 20 + "下" * 12 + "林禾在云杉公司工作，明天去海口", ["雨" * 20]),
        ("太好了！陆青禾去医院。", "下雨了。太好了！陆青禾去医院。我们也去。", []),
        ("许舟到了海南", "他说：“许舟到了海南。”", []),
        ("海南", "好。海南！", []),
        ("好！海南", "好！海南", []),
        ("海南", "我们去海南", ["我们去海南"]),
    ],
)
def test_a_quotation_is_found_across_windows_and_inside_sentences(held_out, text, kept):
    assert fresh_windows([text], Windowing(size=20, usual_size=20), [held_out], []) == kept


def test_a_long_labelled_text_is_not_labelled_again():
    text = "云杉公司迁往南京以后，林禾也去了。" * 3 + "今天下雨"
    assert fresh_windows([text, "沪"], Windowing(size=20, usual_size=20), [], [text]) == ["沪"]


def test_a_run_that_has_learnt_the_test_texts_is_not_resumed(distil, refusal, train_file, tmp_path, monkeypatch):
    def stop(trainer):
        raise Seen

    (tmp_path / "raw.csv").write_text("id,评论\n1,我们去大学\n", "utf-8")
    flags = {"unlabelled_file": tmp_path / "raw.csv", "unlabelled_column_name": "评论", "max_steps": 1}
    monkeypatch.setattr(ZonekTrainer, "_load_best_model", stop)
    with pytest.raises(Seen):
        main(distil(**flags))
    assert "other held_out_texts" in refusal(*distil(**flags, test_file=train_file))


def test_a_students_rate_is_higher_unless_one_is_given():
    rates = [
        train.parse(flags, {}).training.learning_rate
        for flags in ([], ["--teacher", "a"], ["--teacher", "a", "--learning_rate", "3e-5"])
    ]
    assert rates == [3e-5, 1e-4, 3e-5]
    assert train.parse(["--teacher", "a", "--freeze_encoder"], {}).training.head_learning_rate == 1e-3


def test_what_cannot_be_taught_gets_one_message(distil, refusal, encoder, examples, write_examples, tmp_path):
    (tmp_path / "brands.txt").write_text("云杉\n", "utf-8")
    (tmp_path / "blank.txt").write_text("\n \n")
    (tmp_path / "tags.txt").write_text("林 B-PER\n禾 I-PER\n去 O\n", "utf-8")
    (tmp_path / "raw.csv").write_text("id,评论\n1,我们去大学\n", "utf-8")
    dated = write_examples(tmp_path / "dated", [*examples, {"text": "明天", "entities": [[0, 2, "DATE"]]}])
    for flags, message in [
        ({"teacher": encoder}, "not a trained zonek model"),
        ({"teacher": None, "unlabelled_file": dated}, "needs a --teacher"),
        ({"model_name_or_path": encoder}, "Leave out --model_name_or_path"),
        ({"unlabelled_file": tmp_path / "blank.txt"}, "no text"),
        ({"unlabelled_file": tmp_path / "tags.txt"}, "tokens with tags"),
        ({"unlabelled_file": tmp_path / "raw.csv"}, "--unlabelled_column_name"),
        ({"teacher": tmp_path / "student", "overwrite_output_dir": True}, "would replace its teacher"),
        ({"train_file": dated, "validation_fraction": 0}, "does not know the labels DATE"),
        ({"lexicon": tmp_path / "brands.txt"}, "word tag 'brands'"),
        ({"use_pinyin": False}, "reads_pinyin differs"),
    ]:
        assert message in refusal(*distil(**flags))


def test_a_model_cannot_teach_itself(pair):
    with pytest.raises(InputError, match="itself"):
        Teacher(pair[0], pair[0])
