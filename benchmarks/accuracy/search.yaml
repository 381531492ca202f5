# The search for the defaults, and the ablations. It has the form of plan.yaml, and never scores test.
global_pointer:
  corpora: {weibo: [42, 43, 44], ecommerce: [42, 43, 44]}
  flags: {}
lexicon_gat:
  corpora: {weibo: [42, 43, 44], ecommerce: [42, 43, 44]}
  flags: {architecture: lexicon_gat}
smoothing 0.1:
  corpora: {weibo: [42, 43, 44], ecommerce: [42, 43, 44]}
  flags: {boundary_smoothing: 0.1}
averaging:
  corpora: {weibo: [42, 43, 44], ecommerce: [42, 43, 44]}
  flags: {weight_averaging: 0.25}
efficient pointer:
  corpora: {weibo: [42, 43, 44], ecommerce: [42, 43, 44]}
  flags: {efficient_pointer: true}
BiLSTM:
  corpora: {weibo: [42, 43, 44], ecommerce: [42, 43, 44]}
  flags: {use_bilstm: true}
FGM 1:
  corpora: {weibo: [42, 43, 44], ecommerce: [42, 43, 44]}
  flags: {fgm_epsilon: 1}
dropout 0.3:
  corpora: {weibo: [42, 43, 44], ecommerce: [42, 43, 44]}
  flags: {character_dropout: 0.3}
rate 6e-5:
  corpora: {weibo: [42, 43, 44], ecommerce: [42, 43, 44]}
  flags: {learning_rate: 6.0e-5}
rate 1.5e-5:
  corpora: {weibo: [42, 43, 44], ecommerce: [42, 43, 44]}
  flags: {learning_rate: 1.5e-5}
fp16:
  corpora: {weibo: [42]}
  flags: {fp16: true}
