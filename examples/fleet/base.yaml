# What every gate shares. Its paths start from this folder.
source: predictions.csv
where: model = :model
actual: label
predicted: guess
count: n
time: day
window: 1d
meta: {commit: "${GIT_SHA:-local}"}
rules:
  - rows >= 500
history: out/runs.db
