creation_rules:
- path_regex: \.enc\.yaml$
  encrypted_regex: ^(data|stringData)$
  age: age1738rtgdhukr47s07u82fqnr4lgmgyzw9yyqzcmqq56hrk0c23aaqa94zqf
