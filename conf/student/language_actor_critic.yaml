# The natural-language actor-critic. With its two rules it is Monte Carlo policy iteration.
own_preset: true
_target_: dred.language.students.actor_critic.LanguageActorCritic
model: HuggingFaceTB/SmolLM2-135M-Instruct
view: words
answer: auto
critic: null  # the critic's hub name or folder; null: another copy of the model
aggregator: monte_carlo  # what writes judgements: the rule monte_carlo, a hub name, a folder or endpoint:NAME
improver: best_judged  # what chooses the move to learn: the rule best_judged, or a model as for aggregator
num_rollouts: 512  # episodes collected in an iteration
n_mc_trajs: 5  # episodes that one judgement is written from
history: 3  # iterations whose judgements the critic learns
num_policy_sample: 0  # draws of the policy that make the action mask; 0: all moves
max_use_action: 10  # how many of those moves are kept, the commonest first
mask_temperature: 0.7  # the temperature of those draws
exploration: 0.2  # the chance of a random move while collecting
gamma: 0.9  # the discount per step, under monte_carlo
example: true  # show the aggregator a worked answer
epochs: 2  # passes over an iteration's examples
batch_size: 32  # examples in one step of the optimiser
sampling:
  temperature: 1.0
  answer_tokens: 256
  context_tokens: 25600
  top_k: 50
  top_p: 0.95
judging:  # how critic, aggregator and improver write, with the settings of student.sampling
  temperature: 0.1
  answer_tokens: 1024
  context_tokens: 25600
  top_k: 50
  top_p: 0.95
tuning:
  kind: auto
  lr: 1.0e-3
  rank: 8
  alpha: 16
  max_grad_norm: 1.0
  micro_batch: null
  dtype: float32
connection:
  timeout: 120  # seconds to wait for the endpoint at OPENAI_BASE_URL
  retries: 2  # how many times a failed request is sent again
  parallel: 8  # requests in flight at once

tuned:
  smoke:
    held_out_levels: 4
    student: {num_rollouts: 8, epochs: 1}
