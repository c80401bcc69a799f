apiVersion: v1
kind: Secret
metadata:
    name: login
    namespace: database
stringData:
    password: ENC[AES256_GCM,data:6Y0dXWzAt5ZxCA7FU+CgJkDMBQ==,iv:j0jarK4VaFHcHw9fn+3EpgtBLvwWzdEt04+D8If6LjM=,tag:czswBUfaMEUmHeivxRQNwA==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBheU5qaWYwSWhESWpaUy9v
            SHA1ZlM4Z0lmS0RRU0ZrNEhBSDdFckZ6UXg4CkJpY1E1ekpmUlFpa0NtNEVQcDAr
            cHJ1cVEvSnU2UGZiT0c4Y3B2UGEwQ2cKLS0tIFBxcnhBUmRoUHlNNVVpMWpodWd6
            aXBwMWx0MitycG40RUk2YzRsT3RkUU0K5LQfyQc7ud8dNiPCTcUcv3BwmDVfWS/O
            atutbryfFJsmQz7qMEqvdJcZtgxuTg5lGvfi2c7XY3i3b2JlQagopg==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1ygwscrjjg5980f75x3fn3vzwrj32kqylhv94vusngdcf8gvqm5kqyev9k5
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-25T17:30:29Z"
    mac: ENC[AES256_GCM,data:SrWJNxOEtvpZNIfhX4Ez377TWHpNroOF6NnGqklvaM0LIiW8xVtsICYuejw7ypYN3qjOHuGE86wgC22sDuOnt1lQC3L3OAfU+pDhgJ+zL4wkF+3TiBnaU+AzmEfoWHrUZYhYQ7nRgnzKwYksSeV8ndQ6oGQJ1UsM+E5rEaTpBRU=,iv:lGWYTxUCcNbDZYEEwQUucUz5YnX+fbU68vBE94kqqFc=,tag:E3tfQJwz3Lhg4aEMyz7Oww==,type:str]
    version: 3.13.1
