# The throw-away key of ../quickstart, made for krmkit's examples.
creation_rules:
- path_regex: \.sops\.yaml$
  encrypted_regex: ^(data|stringData)$
  age: age1ygwscrjjg5980f75x3fn3vzwrj32kqylhv94vusngdcf8gvqm5kqyev9k5
