# promote.py gives the model's version.
name: churn
source: holdout.csv
where: version = :version
actual: churned
predicted: predicted
count: customers
positive: 1
rules:
  - recall >= 80%
  - precision >= 70%
