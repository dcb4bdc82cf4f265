# A judge's verdict on the agent's recent actions is added to the reward that it learns from.
model: null  # a folder from `dred fit_reward`; null: fit one to synthetic clips of a grid world
kind: frequency  # of that one: frequency or sequence
encoder: sentence-transformers/all-MiniLM-L6-v2  # of that one

instruction: null  # for levels with no `instruction` column, [SEP] between several; null: synthetic
wording: seen  # of synthetic instructions: seen, or unseen by the synthetic judge
shuffled: false  # a control: synthetic instructions tell the route's actions in a random order

# original pays coefficient * the chance of a fit whenever a fit is likeliest, up to a reward of 1.
# potential pays coefficient * (gamma * phi' - phi), which cannot be farmed. phi is the chance of a
# fit less that of none, or under in_turn the instructions done, and 0 at the end.
form: original
coefficient: 0.05
# The defaults of these three are the original's, and on a grid world those in brackets.
order: null  # together (in_turn): judge all instructions, or move on from each once it fits
interval: null  # 10 (1): steps from one verdict to the next
window: null  # 60 (4): the latest actions that are judged, without no-ops
