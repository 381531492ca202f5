# Zhang and Lu's settings (Table 2). Not run. They give no number of epochs; add their vectors with
# --word_vectors ctb.50d.vec.
dataset_name: weibo
architecture: lexicon_gat
freeze_encoder: true # not stated; these rates are those of SoftLexicon, which freezes BERT
adamax: true
head_learning_rate: 0.005
crf_learning_rate: 0.005
epoch_lr_decay: 0.95
weight_decay: 0
per_device_train_batch_size: 8
num_train_epochs: 30
lstm_size: 200
character_dropout: 0.5
word_dropout: 0.5
weigh_by_count: true
