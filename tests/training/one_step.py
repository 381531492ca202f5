"""Trains each given model for one SGD step with FGM, and saves the weights' change and the dev scores."""

import sys

import torch
from datasets import Dataset

from zonek import ZonekTrainer, ZonekTrainingArguments, load_model, read_examples
from zonek.model import soft_lexicon


def one_step(folder, train_file, output_dir, **options):
    rates = ("hidden_dropout_prob", "attention_probs_dropout_prob", "word_dropout", "character_dropout")
    rates += ("lstm_dropout", "sscnn_dropout", "gat_dropout") if "lexicon_gat" in str(folder) else ()
    model = load_model(folder, **dict.fromkeys(rates, 0.0))
    before = {name: value.detach().clone() for name, value in model.named_parameters()}
    examples = read_examples(train_file)
    # Wrong labels on some, so that the gradients are large and the score is not perfect.
    examples = [example | {"entities": example["entities"][index % 2 :]} for index, example in enumerate(examples)]
    rows = Dataset.from_list(examples[:8]).map(model.processor.encode_examples, batched=True)
    rates = dict.fromkeys(("learning_rate", "head_learning_rate", "crf_learning_rate"), 1.0)
    options = {"optim": "sgd", "fgm_epsilon": 0.5, "max_steps": 1, "warmup_steps": 0, "max_grad_norm": 0} | options
    args = ZonekTrainingArguments(output_dir, bf16=False, save_strategy="no", weight_decay=0, **rates, **options)
    trainer = ZonekTrainer(model, args, train_dataset=rows, eval_dataset=Dataset.from_list(examples[8:31]))
    scores = {name: value for name, value in trainer.evaluate().items() if name.endswith(("f1", "precision", "recall"))}
    predictions = trainer.predict(trainer.eval_dataset).predictions
    trainer.train()
    return {
        "processes": args.world_size,
        "scores": scores,
        "spans": [[(span["start"], span["end"], span["label"]) for span in spans] for spans in predictions],
        "gradients": {name: before[name] - value.detach() for name, value in model.named_parameters()},
    }


if __name__ == "__main__":
    soft_lexicon.HIDDEN_FEATURE_RATE = -1
    train_file, output_dir, *folders = sys.argv[1:]
    options = {"per_device_train_batch_size": 2, "gradient_accumulation_steps": 2, "max_pass_tokens": 24}
    results = [one_step(folder, train_file, output_dir, **options) for folder in folders]
    torch.save(results, f"{output_dir}/{torch.distributed.get_rank()}.pt")
    torch.distributed.destroy_process_group()
