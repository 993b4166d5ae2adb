extends: ../base.yaml
owner: growth-team
vars: {model: churn}
rules:
  - fnr <= 20%
html: ../out/churn.html
