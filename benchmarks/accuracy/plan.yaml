# Each entry is run on each of its corpora, once for each seed. `flags` are those of `zonek train`, or for the
# baseline those of TrainingArguments. `teacher` names another entry, and `gazetteers` files under --data_dir. The test
# split is scored only where `test` is true: set that once the flags have been chosen on dev.
global_pointer:
  corpora: {weibo: [42, 43, 44], ecommerce: [42], resume: [42], youku: [42], cmedqaner: [42]}
  flags: {architecture: global_pointer}
  test: true
lexicon_gat:
  corpora: {weibo: [42, 43, 44], ecommerce: [42], resume: [42], youku: [42]}
  flags: {architecture: lexicon_gat}
  test: true
plain BERT:
  corpora: {weibo: [42, 43, 44], ecommerce: [42], resume: [42], youku: [42]}
  baseline: true
  test: true
3 layers without a teacher:
  corpora: {ecommerce: [42]}
  flags: {num_hidden_layers: 3, learning_rate: 1.0e-4}
  test: true
student of 3 layers:
  corpora: {ecommerce: [42]}
  teacher: global_pointer
  flags: {num_hidden_layers: 3}
  test: true
student of 4 layers:
  corpora: {ecommerce: [42]}
  teacher: global_pointer
  flags: {num_hidden_layers: 4}
  test: true
student of 2 layers:
  corpora: {ecommerce: [42]}
  teacher: global_pointer
  flags: {num_hidden_layers: 2}
  test: true
student of 6 layers:
  corpora: {ecommerce: [42]}
  teacher: global_pointer with smoothing and averaging
  flags: {num_hidden_layers: 6}
  test: true
student of 5 narrow layers:
  corpora: {ecommerce: [42], weibo: [42], youku: [42]}
  teacher: global_pointer
  flags: {num_hidden_layers: 5, intermediate_size: 1280}
  test: true
student of 7 narrow layers:
  corpora: {weibo: [44]}
  teacher: global_pointer
  flags: {num_hidden_layers: 7, intermediate_size: 1280}
  test: true
student of 5 narrow layers with averaging:
  corpora: {ecommerce: [42]}
  teacher: global_pointer with smoothing and averaging
  flags: {num_hidden_layers: 5, intermediate_size: 1280, weight_averaging: 0.25}
global_pointer for 3 epochs with averaging:
  corpora: {resume: [42]}
  flags: {num_train_epochs: 3, weight_averaging: 0.25}
student of 7 narrow layers with averaging:
  corpora: {resume: [42]}
  teacher: global_pointer for 3 epochs with averaging
  flags: {num_hidden_layers: 7, intermediate_size: 1280, weight_averaging: 0.25}
  test: true
global_pointer for 1 epoch:
  corpora: {msra: [42]}
  flags: {num_train_epochs: 1}
  test: true
global_pointer with gazetteers:
  corpora: {ecommerce: [42]}
  gazetteers: ecommerce/dics/*.dic
  test: true
global_pointer with smoothing and averaging:
  corpora: {ecommerce: [42]}
  flags: {boundary_smoothing: 0.1, weight_averaging: 0.25}
3 layers:
  corpora: {weibo: [42]}
  flags: {num_hidden_layers: 3, learning_rate: 1.0e-4}
3 layers with averaging:
  corpora: {weibo: [42]}
  flags: {num_hidden_layers: 3, learning_rate: 1.0e-4, weight_averaging: 0.25}
3 layers with smoothing:
  corpora: {weibo: [42]}
  flags: {num_hidden_layers: 3, learning_rate: 1.0e-4, boundary_smoothing: 0.2}
3 layers with smoothing at 0.1:
  corpora: {weibo: [42]}
  flags: {num_hidden_layers: 3, learning_rate: 1.0e-4, boundary_smoothing: 0.1}
3 layers with the efficient pointer:
  corpora: {ecommerce: [42], weibo: [42]}
  flags: {num_hidden_layers: 3, learning_rate: 1.0e-4, efficient_pointer: true}
3 layers with dropout 0.3:
  corpora: {ecommerce: [42]}
  flags: {num_hidden_layers: 3, learning_rate: 1.0e-4, character_dropout: 0.3}
3 layers with FGM:
  corpora: {weibo: [42]}
  flags: {num_hidden_layers: 3, learning_rate: 1.0e-4, fgm_epsilon: 1}
3 layers with FGM at 0.25:
  corpora: {weibo: [42], ecommerce: [42]}
  flags: {num_hidden_layers: 3, learning_rate: 1.0e-4, fgm_epsilon: 0.25}
3 layers with a head rate of 3e-4:
  corpora: {ecommerce: [42]}
  flags: {num_hidden_layers: 3, learning_rate: 1.0e-4, head_learning_rate: 3.0e-4}
3 layers with an encoder rate of 3e-5:
  corpora: {weibo: [42]}
  flags: {num_hidden_layers: 3, learning_rate: 3.0e-5}
3 layers without RoPE:
  corpora: {weibo: [42]}
  flags: {num_hidden_layers: 3, learning_rate: 1.0e-4, use_rope: false}
3 layers without SoftLexicon:
  corpora: {weibo: [42]}
  flags: {num_hidden_layers: 3, learning_rate: 1.0e-4, use_soft_lexicon: false}
3 layers without pinyin:
  corpora: {weibo: [42]}
  flags: {num_hidden_layers: 3, learning_rate: 1.0e-4, use_pinyin: false}
3 layers of lexicon_gat:
  corpora: {weibo: [42]}
  flags: {architecture: lexicon_gat, num_hidden_layers: 3, learning_rate: 1.0e-4}
3 layers of lexicon_gat without GAT:
  corpora: {weibo: [42]}
  flags: {architecture: lexicon_gat, num_hidden_layers: 3, learning_rate: 1.0e-4, use_gat: false}
3 layers of lexicon_gat without SSCNN:
  corpora: {weibo: [42]}
  flags: {architecture: lexicon_gat, num_hidden_layers: 3, learning_rate: 1.0e-4, use_sscnn: false}
3 layers of lexicon_gat without GAT or SSCNN:
  corpora: {weibo: [42]}
  flags: {architecture: lexicon_gat, num_hidden_layers: 3, learning_rate: 1.0e-4, use_gat: false, use_sscnn: false}
