# A model as it is, as a baseline.
own_preset: true
_target_: dred.language.students.base.PromptingStudent
model: HuggingFaceTB/SmolLM2-135M-Instruct  # a hub name or a folder, or endpoint:NAME
view: words  # grid, coordinates or words
answer: auto  # choice or reasoning; auto: choice below a billion parameters
workflow: null
episodes: 16
dtype: float32
sampling:
  temperature: 1.0
  answer_tokens: 256
  context_tokens: 25600
  top_k: 0  # 0: all; this and top_p are for written answers
  top_p: 1.0
connection:  # to an endpoint, at OPENAI_BASE_URL
  timeout: 120
  retries: 2
  parallel: 8
