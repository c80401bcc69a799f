creation_rules:
- path_regex: \.enc\.yaml$
  encrypted_regex: ^(data|stringData)$
  age: age1xa7484jygsxplak3mau8xmckvr9upzay7kx6yc4nv05t0gpjj3ps6laa4r
