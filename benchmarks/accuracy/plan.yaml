# Each entry is run on each of its corpora, once for each seed. `flags` are those of `zonek train`, or for the
# baseline those of TrainingArguments. The test split is scored only where `test` is true: set that once the flags
# have been chosen on dev.
global_pointer:
  corpora: {weibo: [42], ecommerce: [42], resume: [42], youku: [42]}
  flags: {architecture: global_pointer}
lexicon_gat:
  corpora: {weibo: [42], ecommerce: [42], resume: [42], youku: [42]}
  flags: {architecture: lexicon_gat}
plain BERT:
  corpora: {weibo: [42], ecommerce: [42], resume: [42], youku: [42]}
  baseline: true
