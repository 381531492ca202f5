# Li et al.'s settings. Not run. They give neither FGM's epsilon nor the number of epochs.
dataset_name: weibo
architecture: global_pointer
model_name_or_path: ShannonAI/ChineseBERT-base
use_soft_lexicon: false
fgm_epsilon: 0.25
learning_rate: 5e-5
head_learning_rate: 5e-5
weight_decay: 0
per_device_train_batch_size: 64
num_train_epochs: 20
max_seq_length: 256
