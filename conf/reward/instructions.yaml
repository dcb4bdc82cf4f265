# A judge's verdict on the agent's recent actions is added to the reward that it learns from.
model: null  # a folder from `dred fit_reward`; null: fit one to synthetic clips of a grid world
kind: frequency  # the model of a judge that is fitted so: frequency or sequence
encoder: sentence-transformers/all-MiniLM-L6-v2  # the sentence encoder of a judge that is fitted so

instruction: null  # for levels with no `instruction` column, [SEP] between several; null: synthetic
wording: seen  # of synthetic instructions: seen, or unseen by the synthetic judge
shuffled: false  # a control: synthetic instructions tell the route's actions in a random order

# How a verdict is paid.
# original pays coefficient * the chance of a fit whenever a fit is likeliest, up to a reward of 1.
# potential pays coefficient * (gamma * phi' - phi), which cannot be farmed. phi is the chance of a
# fit less that of none, or under in_turn the instructions done, and 0 at the end.
form: original
coefficient: 0.05  # the bonus's size, in units of reward
# together judges all instructions, and in_turn moves on from each once it fits.
# null: together, or on a grid world in_turn.
order: null
interval: null  # steps from one verdict to the next; null: 10, or on a grid world 1
window: null  # the latest actions that are judged, without no-ops; null: 60, or on a grid world 4
