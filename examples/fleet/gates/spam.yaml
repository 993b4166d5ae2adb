extends: ../base.yaml
owner: trust-team
vars: {model: spam}
rules:
  - fnr <= 5%
html: ../out/spam.html
