extends: ../base.yaml
owner: risk-team
vars: {model: fraud}
rules:
  - fnr <= 10%
html: ../out/fraud.html
