# Each entry is run on each of its corpora, once for each seed. `flags` are those of `zonek train`, or for the
# baseline those of TrainingArguments. `teacher` names another entry. The test split is scored only where `test` is
# true: set that once the flags have been chosen on dev.
global_pointer:
  corpora: {weibo: [42], ecommerce: [42], resume: [42], youku: [42]}
  flags: {architecture: global_pointer}
  test: true
lexicon_gat:
  corpora: {weibo: [42], ecommerce: [42], resume: [42], youku: [42]}
  flags: {architecture: lexicon_gat}
  test: true
plain BERT:
  corpora: {weibo: [42], ecommerce: [42], resume: [42], youku: [42]}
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
  teacher: global_pointer
  flags: {num_hidden_layers: 6}
  test: true
student of 5 narrow layers:
  corpora: {ecommerce: [42], weibo: [42], resume: [42], youku: [42]}
  teacher: global_pointer
  flags: {num_hidden_layers: 5, intermediate_size: 1280}
  test: true
