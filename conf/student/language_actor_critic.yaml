# The natural-language actor-critic. With its two rules it is Monte Carlo policy iteration.
own_preset: true
_target_: dred.language.students.actor_critic.LanguageActorCritic
model: HuggingFaceTB/SmolLM2-135M-Instruct  # a hub name or a folder
view: words  # grid, coordinates or words
answer: auto  # choice or reasoning; auto: choice below a billion parameters
critic: null  # null: another copy of the model
aggregator: monte_carlo  # that rule, a hub name, a folder or endpoint:NAME
improver: best_judged  # that rule, or a model as above
num_rollouts: 512
n_mc_trajs: 5  # episodes that one judgement is written from
history: 3  # iterations whose judgements the critic learns
num_policy_sample: 0  # draws of the policy that make the action mask; 0: all moves
max_use_action: 10  # the commonest of those moves to keep
mask_temperature: 0.7
exploration: 0.2  # the chance of a random move while collecting
gamma: 0.9  # of monte_carlo
example: true  # show the aggregator a worked answer
epochs: 2
batch_size: 32
sampling:
  temperature: 1.0
  answer_tokens: 256
  context_tokens: 25600
  top_k: 50  # 0: all; this and top_p are for written answers
  top_p: 0.95
judging:  # the sampling of critic, aggregator and improver
  temperature: 0.1
  answer_tokens: 1024
  context_tokens: 25600
  top_k: 50
  top_p: 0.95
tuning:
  kind: auto  # full, lora or last_token; auto: last_token for choice if it can, else lora
  lr: 1.0e-3
  rank: 8
  alpha: 16
  max_grad_norm: 1.0
  micro_batch: null  # prompts in one pass; null: 64 for last_token, else 8
  dtype: float32  # or bfloat16, for the passes: tuned weights stay float32
connection:  # to an endpoint, at OPENAI_BASE_URL
  timeout: 120
  retries: 2
  parallel: 8
