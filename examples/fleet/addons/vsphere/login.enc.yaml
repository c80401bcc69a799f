apiVersion: v1
kind: Secret
metadata:
    name: vsphere
    namespace: kube-system
stringData:
    VSPHERE_USER: ENC[AES256_GCM,data:8Y1N3kLJaA==,iv:nDv7VvvUplQIbdN0vnR6/3eUjw2+mxD4OdAEt4v6eh0=,tag:UDQYzwaB1BkCZg2JUTLWuQ==,type:str]
    VSPHERE_PASSWORD: ENC[AES256_GCM,data:hEYXwRhb4j+3VkzM1H1ifzAb2A==,iv:wLwvD3Hj0dlKG9LgJEBAi3Vxci/A3DqxyUYBva2LVkk=,tag:Eyg5vFHOjrzGgJv14zvA+g==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBOSXQ5MHU2RG9yOE9PSm13
            MDRaS3ZNWGJzY1lOTXhhUFZBQ0sxQzhlTlFBCjZLdDh6ZkhzQzk1R1hucGF6ODhV
            bndvRUcwMjhqQW9lRlZpdjlDeFlEd3MKLS0tIFVLUVluTUFkcUdseG5XNU9FZElG
            Mnd4TEQyV1c4WDJqNXFXVmNxamlQUGcKcadOr00zi4aD/azQ6IlagTNRkCb01u2i
            Kn5sxapN+8opPnBuTk4jPGrwhMJvzG5DBAB99gGPvJzljFuyobRN4w==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1xa7484jygsxplak3mau8xmckvr9upzay7kx6yc4nv05t0gpjj3ps6laa4r
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-25T17:45:10Z"
    mac: ENC[AES256_GCM,data:Bj42KAhUsFs1WbX6XbK2YcZh1bSbcw8kdmoYFTuct9q7hgt3RVAz15gRXBX+XIaNYw+o9cxBWonj+NPF+D8FAeUTleVD6dVzbYj/UK8ta6lhsX7V80zZtXFni/RzhAnI3gkGoGyfwMPRtlZAJ6uid+P1r9rzDJHEnpe6R2qpmJc=,iv:honmHl2/DXdWG4+qCu2nYAZPtjD4wGC396g/b1h51uc=,tag:CS2Buqpxju0mZYLXfVpcYg==,type:str]
    version: 3.13.1
