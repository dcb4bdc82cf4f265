# The actor-critic for small models whose critic writes a sentence, which a model then reads.
defaults:
  - language_actor_critic
  - _self_

own_preset: true
_target_: dred.language.students.verbal.VerbalActorCritic
answer: choice
improver: ${student.model}  # a hub name or a folder; it only reads, and is not tuned
num_rollouts: 768
n_mc_trajs: 16
history: 1
batch_size: 24
tuning:
  lr: 2.0e-3
judging:
  temperature: 0.0
  answer_tokens: 12

tuned:
  smoke:
    held_out_levels: 4
    student: {num_rollouts: 8, epochs: 1}
