# A model as it is, as a baseline.
own_preset: true
_target_: dred.language.students.base.PromptingStudent
model: HuggingFaceTB/SmolLM2-135M-Instruct  # a hub name or a folder, or endpoint:NAME
view: words
answer: auto
workflow: null
episodes: 16  # episodes played in an update
dtype: float32  # of the model's passes: float32 or bfloat16
sampling:
  temperature: 1.0
  answer_tokens: 256
  context_tokens: 25600
  top_k: 0
  top_p: 1.0
connection:
  timeout: 120
  retries: 2
  parallel: 8

tuned:
  smoke:
    held_out_levels: 4
    student: {episodes: 4}
