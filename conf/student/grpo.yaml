# Multi-step GRPO.
own_preset: true
_target_: dred.language.students.grpo.GRPOStudent
model: HuggingFaceTB/SmolLM2-135M-Instruct  # a hub name or a folder; a PEFT adapter is merged first
view: words  # how a level is put into text: grid, coordinates or words
answer: auto  # choice among tokens, or reasoning in text; auto: choice below a billion parameters
workflow: null  # {_target_: a class with ask and parse}, in place of the reasoning prompts
groups: 16  # levels played in an update
group_size: 16  # episodes on each of them
steps: 2  # steps of the optimiser in an update
samples_per_step: null  # turns that a step learns from, out of a queue; null: all of the update's
clip: 0.2  # how far a token's probability ratio may move from 1
kl_weight: 0.0  # the loss's weight on the divergence from the untuned model
entropy_weight: 0.08  # the loss's weight on entropy; 0 drops the groups whose returns do not vary
anneal_entropy: true  # entropy_weight falls in a line to 0 over the run
per_turn: false  # divide an episode's advantage among its turns
sampling:
  temperature: 1.0  # of the answers' tokens; 0 takes the likeliest
  answer_tokens: 256  # the most tokens in a written answer
  context_tokens: 25600  # the most tokens in a conversation, its answer included
  top_k: 0  # a written answer samples among so many likeliest tokens; 0: all
  top_p: 1.0  # a written answer samples among the likeliest tokens with this much probability
tuning:
  kind: auto  # which weights learn: full, lora or last_token; auto: last_token for choice if it can, else lora
  lr: 3.0e-4  # the learning rate
  rank: 8  # the rank of LoRA's matrices
  alpha: 16  # LoRA's changes are scaled by alpha / rank
  max_grad_norm: 1.0  # the norm at which gradients are clipped
  micro_batch: null  # prompts in one pass; null: 64 for last_token, else 8
  dtype: float32  # of the passes: float32 or bfloat16; tuned weights stay float32

tuned:
  smoke:
    held_out_levels: 4
    student: {groups: 2, group_size: 4}
