# Multi-step GRPO.
own_preset: true
_target_: dred.language.students.grpo.GRPOStudent
model: HuggingFaceTB/SmolLM2-135M-Instruct  # a hub name or a folder; a PEFT adapter is merged first
view: words  # grid, coordinates or words
answer: auto  # choice or reasoning; auto: choice below a billion parameters
workflow: null  # {_target_: a class with ask and parse}, in place of the reasoning prompts
groups: 16
group_size: 16
steps: 2  # of the optimiser, in an update
samples_per_step: null  # null: all of the update's turns; a number: from a queue
clip: 0.2
kl_weight: 0.0
entropy_weight: 0.08  # 0 drops the groups whose returns do not vary
anneal_entropy: true  # the weight falls in a line to 0 over the run
per_turn: false  # divide an episode's advantage among its turns
sampling:
  temperature: 1.0
  answer_tokens: 256
  context_tokens: 25600
  top_k: 0  # 0: all; this and top_p are for written answers
  top_p: 1.0
tuning:
  kind: auto  # full, lora or last_token; auto: last_token for choice if it can, else lora
  lr: 3.0e-4
  rank: 8
  alpha: 16
  max_grad_norm: 1.0
  micro_batch: null  # prompts in one pass; null: 64 for last_token, else 8
  dtype: float32  # or bfloat16, for the passes: tuned weights stay float32
