apiVersion: v1
kind: Secret
metadata:
    name: hetzner
    namespace: fleet
stringData:
    token: ENC[AES256_GCM,data:n/fhET9PBr6ebVrd98qtMA==,iv:ArGNd0/irZPHO1zr5Wd8xghmKTInXwWxDSWEu52fajs=,tag:ZaZUtqcP7M1hBwKoYnfezQ==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBlUGRiQmljaDBFU3pnNDdS
            OEV3TVc4L2l3M2V1OGtpZDZaRjdKMmRmYlY4Cmk3NlJuRXhEdlJvVEtaemZXaW9I
            Rlo0ZXBIcVVRZ2IzTDdYeGFHMGFoUVkKLS0tIGNQQWt5aTdMaksvN1JzV1EyU1Jq
            TGgwMHhoV1dGME5LaHpZdjhJZVZ1d3cKGV5CQgOaBnmgDuStVWLhy92N+U4cwUPt
            zw1eums6ocKbpEXl4YqrbtH3g3brw6JgiLzdtvfxBy7mRv1ZJclOnQ==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1xa7484jygsxplak3mau8xmckvr9upzay7kx6yc4nv05t0gpjj3ps6laa4r
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-25T17:45:10Z"
    mac: ENC[AES256_GCM,data:cHCoxPuzu73vpKuaiJuswaVDxmI3HBybN9Jo2dJ0o1Gbbj9TbTb6f6J4nlqs5/nbEhWHjyllOuehQDXuJGJVBp7q062G9ZDlOhaUfGSXOdswJWtm8h0qv6RGN+omlDZ7Z9jjWKlFq8OLlnLjIGTDCxPEvZ9c/ZgDFGyGVwiYBFE=,iv:knPqaJThr16uHW2pYfgFy76LUAMjRwijnB3xGiIGljc=,tag:YXLeAMM9OUFnxlb48ZQtDw==,type:str]
    version: 3.13.1
