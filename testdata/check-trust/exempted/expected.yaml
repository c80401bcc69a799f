# [warning] CheckTrust/trust spec.clientBundles[0]: nothing in the list lets workloads read the client bundle; bind those workloads to kube-system's extension-apiserver-authentication-reader [rule unpublished, name ConfigMap/client-ca] (config.yaml:7)
# [info] ConfigMap/scheduler data["tls.crt"]: exempt from client-verifies: ConfigMap/scheduler: cross-signed during the move (input.yaml:43)
# [info] CheckTrust/trust spec.clientBundles[0]: exempt from shared-ca: ConfigMap/client-ca: cross-signed during the move (config.yaml:7)
# [warning] CheckTrust/trust spec.exemptions[1]: no client-verifies finding is about kcm; remove it from the exemption (config.yaml:11)
# [info] CheckTrust/trust spec: separation is not proved: 2 of the findings would be errors without their exemptions (config.yaml:6)
---
# Throw-away certificates, whose keys were never kept.
apiVersion: v1
kind: ConfigMap
metadata:
  name: root-ca
data:
  ca.crt: |
    -----BEGIN CERTIFICATE-----
    MIIBgzCCASmgAwIBAgIUTwQOv1ToVyR/el2im5v4TN8XGPcwCgYIKoZIzj0EAwIw
    DzENMAsGA1UEAwwEcm9vdDAeFw0yNjEyMjMxMTIzMjlaFw0yNzEyMjUxMTIzMjla
    MA8xDTALBgNVBAMMBHJvb3QwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAARHqUys
    8CffBAGuPFMvZXV4+znGiHWMQY0pu29X4Wf1PNr1NwA/qGDa+I2ylocVe+Q9575y
    Jsv93SAzU2mG5q4Lo2MwYTAPBgNVHRMBAf8EBTADAQH/MA4GA1UdDwEB/wQEAwIB
    hjAdBgNVHQ4EFgQURiiJHqqlt6qgu6dbZNJ13JAUv6swHwYDVR0jBBgwFoAURiiJ
    Hqqlt6qgu6dbZNJ13JAUv6swCgYIKoZIzj0EAwIDSAAwRQIhAIz6LANY8b4Npm0b
    9Lk8iPLQo/2WppojtI3wRj+6zr7FAiAVeqI4PHsFGB4Ae+DabX1i+8yGQ78tl1Vh
    uD8CpQ/6Uw==
    -----END CERTIFICATE-----
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: client-ca
data:
  ca.crt: |
    -----BEGIN CERTIFICATE-----
    MIIBhzCCAS2gAwIBAgIUFiDQ+Z4RpSN1Evqz5EjiEpLLz54wCgYIKoZIzj0EAwIw
    ETEPMA0GA1UEAwwGc2lnbmVyMB4XDTI2MTIyMzExMjMyOVoXDTI3MTIyNTExMjMy
    OVowETEPMA0GA1UEAwwGc2lnbmVyMFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAE
    Na9i9KhpEkP3gxZlVm/Ddu5+NYIDvzZ1rEwg3gEn5NtC7+Ak2Dwt73ArSWq3DQTI
    VAPIY9K62Oax9+LTEAvhn6NjMGEwDwYDVR0TAQH/BAUwAwEB/zAOBgNVHQ8BAf8E
    BAMCAYYwHQYDVR0OBBYEFKDZ2B5caxukxjA6hsksW/TJGPBXMB8GA1UdIwQYMBaA
    FKDZ2B5caxukxjA6hsksW/TJGPBXMAoGCCqGSM49BAMCA0gAMEUCIQCQhpLIxsdB
    xViBpk523VoJ9aa6ZGmvFQIn1Yjy/XkhXQIgdyyjNBwQP7IBfCdLywcf8RKNoy+r
    zWxF/POw3HtcQ7M=
    -----END CERTIFICATE-----
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: scheduler
data:
  tls.crt: |
    -----BEGIN CERTIFICATE-----
    MIIBmzCCAUKgAwIBAgIUc93Xan6RQYcDSvyAAqXwlg+SDMkwCgYIKoZIzj0EAwIw
    ETEPMA0GA1UEAwwGc2lnbmVyMB4XDTI2MTIyMzExMjMyOVoXDTI3MTIyNTExMjMy
    OVowFDESMBAGA1UEAwwJc2NoZWR1bGVyMFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcD
    QgAEIaZjvZxAGr33QkL2L1yTyWGmDtVIIbbmwO5wwCQvu818X9NZhz/pmuNYa56Y
    vTQ/TVVCoOq24kw8KfOUe7t5vqN1MHMwDAYDVR0TAQH/BAIwADAOBgNVHQ8BAf8E
    BAMCB4AwEwYDVR0lBAwwCgYIKwYBBQUHAwIwHQYDVR0OBBYEFJdk3Q09Uhp0WoVx
    mG7pcd/AA++GMB8GA1UdIwQYMBaAFKDZ2B5caxukxjA6hsksW/TJGPBXMAoGCCqG
    SM49BAMCA0cAMEQCICP9hBx8jhfZ8nmrEPCiTU46ydcU2wn0qckA5xiSyxFoAiBx
    27Q9MXrXmNIqu3lfvIsKBojQul0xgkqebg8h8nkskw==
    -----END CERTIFICATE-----
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: forgotten
data:
  cross.crt: |
    -----BEGIN CERTIFICATE-----
    MIIBhjCCASugAwIBAgIUOVHeyXWMHg6ytewj9+tThdEh3aUwCgYIKoZIzj0EAwIw
    DzENMAsGA1UEAwwEcm9vdDAeFw0yNjEyMjMxMTIzMjlaFw0yNzEyMjUxMTIzMjla
    MBExDzANBgNVBAMMBnNpZ25lcjBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABDWv
    YvSoaRJD94MWZVZvw3bufjWCA782daxMIN4BJ+TbQu/gJNg8Le9wK0lqtw0EyFQD
    yGPSutjmsffi0xAL4Z+jYzBhMA8GA1UdEwEB/wQFMAMBAf8wDgYDVR0PAQH/BAQD
    AgGGMB0GA1UdDgQWBBSg2dgeXGsbpMYwOobJLFv0yRjwVzAfBgNVHSMEGDAWgBRG
    KIkeqqW3qqC7p1tk0nXckBS/qzAKBggqhkjOPQQDAgNJADBGAiEAprV7GdyRTs5H
    argLdnaeIOe5VkLmfa/80Re16MsWxewCIQDSxXqWzkSpa3sCp9wNeuhQhCEta3AM
    S+a2ri2CkQzHSg==
    -----END CERTIFICATE-----
