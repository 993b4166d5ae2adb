name: spam-release
source: holdout.csv
actual: label
predicted: candidate
champion: live
positive: spam
rules:
  - rows >= 2000
  - fpr <= 2%
  - {rule: fnr <= 12%, confidence: 95%}
  - recall >= champion - 2pp by language
html: out/report.html
