name: fraud-nightly
source: predictions.csv
predicted: decision
positive: fraud

truth: {source: chargebacks.csv, key: [order_id]}
actual: outcome
no_actual: legit

time: scored_at
window: 1d
matures_after: 30d

rules:
  - rows >= 500
  - fnr <= 10%
  - fpr <= 3%

history: out/runs.db
html: out/report.html
