"""Which values count as credentials, in a Secret and outside one. Every value here is made up."""

import base64

import pytest

from krm_sdk import KubeObject
from krmkit.report.masking import holds_secrets, masked
from krmkit.sops.clear_values import clear_values
from krmkit.sops.credentials import Grade

RANDOM = "k3Jq8vLx2Zr"
PEM = f"-----BEGIN {'PRIVATE'} KEY-----\n{'MadeUpForTheTestsOfKrmkit0123456789' * 2}\n-----END PRIVATE KEY-----\n"
HASH = "$2a$10$" + RANDOM * 4
NONE, DOUBTFUL, CREDENTIAL, PEM_KEY = Grade.NONE, Grade.DOUBTFUL, Grade.CREDENTIAL, Grade.PEM_KEY


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def grade_of(item):
    return max((value.grade for value in clear_values(item)), default=NONE)


def secret(values, **metadata):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a", **metadata}, "stringData": values}


def release(values):
    return KubeObject({"kind": "HelmRelease", "metadata": {"name": "a"}, "spec": {"values": values}})


def cases(table):
    return [pytest.param(value, grade, id=str(value)[:50]) for grade, values in table.items() for value in values]


# Base64 whose slashes leave no part that looks random.
SLASHED = "wJqlrXUtnFEMI/K7MDENG/bPxRfiCYqwertyKEY"
IN_SECRET = {
    NONE: [
        {"host": "db", "port": 5432, "username": "shop", "bucket": "backups", "DB_NAME": "shop", "sslmode": "require"},
        {"a": "db.example.com:5432", "b": "10.0.0.0/16", "c": "https://example.com/a", "d": "/var/run", "e": "30s"},
        {
            "AWS_ACCESS_KEY_ID": RANDOM,
            "clientId": RANDOM,
            "tokenUrl": "https://example.com/token",
            "e": "a@example.com",
        },
        {"config": '{"tlsClientConfig": {"insecure": false}}', "noProxy": ".example.org", "shard": "0"},
        {"values.yaml": "auth:\n  existingSecret: db-7h2k9m5t8b\n  passwordKey: password\nimage: {tag: 1a2b3c4d5e}\n"},
        {"values.yaml": "replicaCount: 2\n"},
        {"token": "<path:kv/data/mail#token | base64encode>", "password": "${PASSWORD}", "key": "{{ .key }}"},
    ],
    DOUBTFUL: [{"flavour": "walnut"}, {"password": "changeme"}, {"password": "<password>"}, {"auth": f"me:{HASH}"}],
    CREDENTIAL: [
        *({name: "walnut"} for name in ("password", "PGPASSWORD", "api-token", "key", "SECRET_KEY_BASE", "token.txt")),
        {"password": "a=b"},
        {"password": "walnut.tree"},
        {"flavour": RANDOM},
        {"url": "postgres://shop:walnut@db/shop"},
        {"url": "Server=db;Password=walnut;"},
        {"address": f"https://chat.example.com/services/{RANDOM * 2}"},
        {"config": f'{{"bearerToken": "{RANDOM}"}}'},
        {"values.yaml": "replicas: 2\nauth:\n  password: walnut\n"},
        {"cloud": f"[default]\naws_secret_access_key = {RANDOM}\n"},
        {".dockerconfigjson": f'{{"auths": {{"a": {{"auth": "{encoded("shop:hunter2")}"}}}}}}'},
    ],
    PEM_KEY: [{"host": PEM}, {"kubeconfig": f"user:\n  client-key-data: {encoded(PEM)}\n"}],
}
OUTSIDE = {
    NONE: [
        {"usePassword": True, "password": "", "existingSecret": RANDOM, "existingSecretPasswordKey": "redis-password"},
        {"secret": "tls-7h2k9m5t8b", "secretName": RANDOM, "checksum/secret": "0a1b" * 16, "key": RANDOM},
        {"password": "db-password", "token": "GITHUB_TOKEN", "apiKey": "os.environ/KEY", "cost_per_token": 1.5e-06},
        *({"password": text} for text in ("${A}", "$(A)", "$A", "{{ .a }}", "$__env{A}", "/run/secrets/a", "<a>")),
        {"clientSecret": "$oidc.clientSecret", "url": "postgres://shop:$(PASSWORD)@db", "b": "ssh://git@example.com"},
        {"encryptedData": {"password": RANDOM}, "password": {"secretKeyRef": {"key": RANDOM}}},
        {"script": 'token = response.text\npassword = input("a")\n# password: the one to use\ncurl --token "$A"\n'},
        {"args": ["--password", "--verbose", "--token-file=/a/b"], "url": "https://example.com:8443/a@b"},
        {"apiKey": "not-needed", "config": "a = 1\n#password=qwerty\n"},
        {"extraObjects": [secret({"user": "shop"})]},
    ],
    DOUBTFUL: [{"adminPassword": "admin"}, {"password": "changeme1"}, {"adminPassword": HASH}],
    CREDENTIAL: [
        *({name: RANDOM} for name in ("adminPassword", "bindPW", "api_key", "secretKey", "clientSecret", "DB_PASS")),
        {"password": "Summer2024!"},
        {"password": 12345678},
        {"password": {"value": RANDOM}},
        {"env": [{"name": "SMTP_PASSWORD", "value": RANDOM}]},
        {"args": [f"--db-password={RANDOM}"]},
        {"args": ["--token", RANDOM]},
        {"url": f"redis://:{RANDOM}@cache:6379"},
        {"url": f"https://example.com/a?token={RANDOM}&b=c"},
        {"url": f"https://hooks.example.com/{RANDOM * 2}"},
        {"header": f"Authorization: Bearer {RANDOM}"},
        {"url": f"${{DB_PASSWORD:={RANDOM}}}"},
        {"config.ini": f"[db]\nuser = shop\npassword = {RANDOM}\n"},
        {"patch": f"- op: add\n  path: /spec/values/password\n  value: {RANDOM}\n"},
        {"values": f"env:\n- name: API_TOKEN\n  value: '{RANDOM}'\n"},
        {"extraObjects": [secret({"flavour": RANDOM})]},
    ],
    PEM_KEY: [{"a": PEM}, {"a": encoded(PEM)}],
}


@pytest.mark.parametrize(("values", "grade"), cases(IN_SECRET))
def test_a_value_of_a_secret(values, grade):
    assert grade_of(KubeObject(secret(values))) == grade
    as_data = {key: encoded(str(value)) for key, value in values.items()}
    assert grade_of(KubeObject(secret({}) | {"data": as_data})) == grade


@pytest.mark.parametrize(("values", "grade"), cases(OUTSIDE))
def test_a_value_outside_a_secret(values, grade):
    assert grade_of(release(values)) == grade


@pytest.mark.parametrize("values", [one for one in OUTSIDE[CREDENTIAL] if RANDOM in str(one)], ids=str)
def test_a_diff_masks_each_credential_and_nothing_beside_it(values):
    item = release(values | {"replicas": 7})
    shown = masked(item, None, is_new=True)
    assert (holds_secrets(item), RANDOM in shown, "replicas: 7" in shown) == (True, False, True)


def test_the_vault_plugin_s_short_placeholders_need_its_annotation():
    values = {"password": "<db-password>", "url": "postgres://<user>:<password>@db/shop"}
    assert grade_of(KubeObject(secret(values, annotations={"avp.kubernetes.io/path": "kv/shop"}))) == NONE
    assert grade_of(KubeObject(secret(values))) == DOUBTFUL


@pytest.mark.parametrize("line", [f"token: {RANDOM}", f"c: ${{TOKEN:-{RANDOM}}}"])
def test_a_credential_in_a_file_has_its_line(line):
    (value,) = clear_values(release({"config": f"a: 1\nb: 2\n{line}\n"}))
    assert (value.path, value.line) == (("spec", "values", "config"), 3)


@pytest.mark.parametrize(
    ("values", "grade"),
    cases(
        {
            NONE: [{"AUTH_MECHANISM": "SCRAM-SHA-512"}, {"partition-key": "tenant"}, {"DB_USER": "shop1"}],
            DOUBTFUL: [
                {"SECRET_NAS_IP": "192.0.2.4"},
                {"TOKEN_EXPIRY": "24h"},
                {"auth": "basic"},
                {"GOOGLE_APPLICATION_CREDENTIALS": "/var/run/key.json"},
                {"password": "$DB_PASSWORD"},
                {"url": "postgres://shop:secret@db/shop"},
            ],
            CREDENTIAL: [
                *({name: RANDOM} for name in ("secret_id", "PUSHOVER_USER_KEY", "TOKEN_KEY", "TOKEN_PROD")),
                *({name: "walnut"} for name in ("PASSWORD_DB", "SITE_PASSWORD", "password_admin")),
                {"config": f"[default]\naws_secret_access_key = {SLASHED}\n"},
                {".netrc": f"machine example.com login me password {RANDOM}"},
                {"values.yaml": "auth:\n  password: supersecret\n"},
                {"values.yaml": f"keys:\n- {RANDOM}\n"},
            ],
        }
    ),
)
def test_a_secret_s_name_counts_by_all_of_its_words(values, grade):
    assert grade_of(KubeObject(secret(values))) == grade


@pytest.mark.parametrize(
    ("values", "grade"),
    cases(
        {
            NONE: [
                {"proxy_pass": "backend1", "accessToken": "1h30m", "initialToken": "-9223372036854775808"},
                {"password": "arn:aws:secretsmanager:eu-west-1:123456789012:secret:db-AbCdEf"},
                {"auth": {"clientId": RANDOM, "accessKey": RANDOM}, "secretAnnotations": {"a": RANDOM}},
                {"imagePullSecrets": ["registry-7h2k9m5t8b"], "secretKey": "s3", "password": "!secret db1"},
                {"a": "curl -u me:$PASSWORD example.com", "b": "The password policy2024 applies"},
            ],
            CREDENTIAL: [
                *({name: RANDOM} for name in ("erlangCookie", "GITHUB_PAT", "routing_key")),
                *({name: {"key": RANDOM}} for name in ("credentials", "license", "tokens", "stringData")),
                {"apiKeys": [RANDOM]},
                {"accessKey": "minio", "secretKey": "walnut12"},
                {"encryptedStorage": {"password": RANDOM}},
                {"password": "!Walnut2024"},
                {"dsn": "shop:walnut12@tcp(db:3306)/shop"},
                {"a": "CREATE USER a WITH PASSWORD 'walnut12';"},
                {"a": "CREATE USER a IDENTIFIED BY 'walnut12';"},
                {"a": "<db><password>walnut12</password></db>"},
                {"a": f"define('DB_PASSWORD', '{RANDOM}');"},
                {"a": "curl -s -u me:walnut12 example.com"},
            ],
        }
    ),
)
def test_a_value_is_named_by_its_holder_or_by_the_text_before_it(values, grade):
    item = release(values)
    assert grade_of(item) == grade
    assert all(value.text not in masked(item, None, is_new=True) for value in clear_values(item))
