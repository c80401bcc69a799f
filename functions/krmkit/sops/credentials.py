"""Judges whether a value is a credential, by its name and its shape. It knows no vendor's tokens."""

import re
from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from krmkit.encoded import from_base64

from . import is_ciphertext
from .formats import decode, is_encrypted_file
from .values import TOKEN


class Grade(IntEnum):
    """How grave a clear value is."""

    NONE = 0
    # It may be a setting, a stand-in or a password's hash.
    DOUBTFUL = 1
    CREDENTIAL = 2
    PEM_KEY = 3
    # An age or PGP key, which opens other secrets.
    SOPS_KEY = 4


class Judged(NamedTuple):
    grade: Grade
    # The part of the value that has this grade, and its line if the value has several.
    text: str = ""
    line: int | None = None


# What a name says of its value, by its words in lower case. The first that matches counts.
_ROLES = {
    "setting": r"\b(existing|checksum|per)\b|\b(public|pub|site)\b(?!.*(password|secret)$)"
    r"|\b(username|partition|sort|cache|topology) key$|\b(proxy|fastcgi|uwsgi|scgi|grpc) pass$"
    r"|(?<!password )(\b(database|db|account)|user)$|(?<!secret )\bid$"
    r"|(\b(mechanism|strategy|backend|ids|ref|file|path|dir|type|kind|class|tag|sha|sha256|digest|commit|revision"
    r"|version|region|zone|env|port|bucket|schema|org|organization|project|tenant|level|method|provider|scopes?|ttl"
    r"|shard|timeout|length|policy|prefix|header|label|annotation|selector|tz|timezone|realm|issuer|audience|role"
    r"|groups?)|name|namespaces?|host|domain|server|address|endpoint|url|uri|email|proxy|fingerprint|image|mode)$",
    "password": r"(password( (database|db|account|user|admin|root))?|passwd|passphrase|passcode"
    r"|\b(pg|db|require|root|admin)?pass|\b(bind|root)?pwd?)$",
    "token": r"(token|api ?key|(client|consumer|jwt|cookie|shared) ?secret|secret ?access ?key|\bpsk)$",
    # Outside a Secret, these often name one, or one of its keys.
    "secret": r"(secret|secret ?key( base)?|\b(credentials?|creds|auth|authorization|salt|pin|pat)|erlang cookie"
    r"|(private|encryption|auth|license|signing|master|app|shared|session|account|admin) ?key)$",
    # Such a name may as well be that of a setting about a credential.
    "related": r"password|secret|\b(tokens?|credentials?|creds|auth|authorization|salt|pin)\b|api ?keys$"
    r"|\b(user|routing) key$",
    "key": r"(?<!access )(?<!access)key$|\b(keys|p12|pfx|jks|keytab|keystore|identity|seed|mnemonic)$",
}
_CREDENTIAL_ROLES = ("password", "token", "secret", "related")
# A text with none of these holds no credential that its structure would show.
HINT = re.compile(
    r"pass|pw|psk|token|secret|key|cred|auth|salt|hook|bearer|cookie|_pat\b|identified by|stringdata|ls0tls1crudjti"
    r"|://[^\s/@]{1,500}+@|@tcp\(|curl "
)

# What something else fills in: Flux or envsubst, a template, Argo CD's Vault plugin, sops, or a secret store.
_PLACEHOLDER = re.compile(
    r"\$\{[A-Za-z_][^{}\n]*+\}|\{\{[^\n]{1,500}?\}\}|\$\([\w.-]++\)|<path:[^<>\n]++>|<< [^<>\n]++>>"
    rf"|{TOKEN}|(?:op://|ref\+\w++://|\bvault:[\w-]++[/:]|\barn:aws[\w-]*+:)[^\n\"']*+"
)
_DEFAULT = re.compile(r"\$\{(\w++):?[=-]([^{}\n]*+)\}")
# Stands where a placeholder was.
FILLED = "\ufffc"
_PUBLIC = re.compile(
    r"-----BEGIN (?P<label>(?:[A-Z0-9]+ )*?(?:CERTIFICATE(?: REQUEST)?|PUBLIC KEY(?: BLOCK)?|CRL|PARAMETERS))-----"
    r"(?:[^-]++|-(?!----))*+-----END (?P=label)-----"
    # authorized_keys and known_hosts, an age recipient, and the remarks that bundles have between certificates.
    r"|^[ \t]*+(?:[^\s]++ ){0,2}?(?:ssh-|ecdsa-|sk-)[\w@.-]++ AAAA[\w+/=]++[^\n]*+|\bage1[a-z0-9]{58,}+"
    r"|^[ \t]*+(?:subject=|issuer=)[^\n]*+",
    re.MULTILINE,
)
_SOPS_KEYS = {
    "age": re.compile(r"AGE-SECRET-KEY-(?:PQ-)?1([0-9A-Z]{50,})"),
    "PGP": re.compile(r"-----BEGIN PGP PRIVATE KEY BLOCK-----[^-]{0,400}?([A-Za-z0-9+/]{20,})"),
}
_PEM_KEY = re.compile(r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY-----[\s\S]{0,200}?([A-Za-z0-9+/]{40,})")
_PEM_IN_BASE64 = re.compile(r"LS0tLS1CRUdJTi[A-Za-z0-9+/]++=*+")

_VALUE = r"""(?=\\?"(?P<double>[^"\n]{0,500}?)\\?"|'(?P<single>[^'\n]{0,500}+)'|(?P<bare>[^\s,;&"']{1,500}+))"""
# The ways in which a text gives a value a name: a list of variables, a field or an assignment, a flag, a header, SQL.
_PAIRS = [
    re.compile(start + _VALUE)
    for start in (
        r"""\b(?:name|path)"?: ["']?(?P<name>[\w./-]{1,200}+)["']?,?\s++"?value"?: """,
        r"""(?<![\w.-])(?P<name>[\w.-]++)\\?["']?[ \t]*+(?:=>|=(?!=)|:(?!//))[ \t]*+(?:[|>]-?\n\s*+|\n\s*+- )?""",
        r"(?:(?<![\w-])--|(?m:^)(?=requirepass))(?P<name>[\w.-]++) (?!-)",
        r"\b(?P<name>Bearer|Basic) ",
        r"\b(?P<name>PASSWORD|IDENTIFIED BY) (?=')",
    )
] + [re.compile(r"<(?P<name>[\w.-]++)>(?=(?P<double>(?P<single>(?P<bare>[^<>\n]{1,500}+)))</)")]
# A name and a value with only a space or a comma between them, as in .netrc. Prose has that too.
_LOOSE_PAIR = re.compile(r"""(?i)(?:password|token)(?:["'],)?[ \t]++["']?([^\s;"']{8,200}+)""")
_SPECIAL_NAMES = {"Bearer": "secret", "Basic": "secret", "IDENTIFIED BY": "password"}
_FIELD = re.compile(r"""[\w"'] ?(?::\s|=[^=\n])|":""")
_END = re.compile(r"""[ \t]*+(?:[\n,;&}"'#]|--|\Z)""")
_LOGIN = re.compile(r"://(?:[^\s:/@]{0,200}+:(?!\d++/)(?P<password>[^\s@\"']{1,200}+)|(?P<token>\w{20,200}+))@")
# A login with no URL around it: in Go's MySQL driver, and in curl.
_BARE_LOGIN = re.compile(
    r"""(?<=\w):([^\s:@"']{1,200}+)@tcp\(|\bcurl [^\n]{0,200}?(?<= )(?:-u|--user) ["']?[\w.@-]++:([^\s"']{1,200}+)"""
)
_URL_PATH = re.compile(r"://[^\s/]{1,300}+/([^\s\"'?]++)")

_EMPTY = re.compile(r"(?i)[\s{}\[\]~-]*+|true|false|yes|no|on|off|null|nil|none|auto|enabled|disabled|required")
# A number with its unit, an address, a host, a mailbox, a URL or a path; or a list of those.
_SETTING = re.compile(
    r"(?:(?:[\d.]{1,6}[A-Za-z%]{0,3}|(?:\d{1,4}+[hms]){2,3}|-\d++|[\d.:/]{7,21}|\w++://\S++"
    r"|(?:[\w.+-]++@)?[*.]*+(?:[a-z0-9-]++\.)++[a-z]++(?::\d++)?|\.{0,2}(?:/[\w.-]++)++/?)(?:, ?|\Z))++"
)
# A variable, a call or a path, as programs' own config files and scripts have them.
_EXPRESSION = re.compile(
    r"\$(?!\w++[!#%^&*])|!(?![A-Za-z]++\d)|[%<{\[(*@`\\#]|__|\.{0,2}/"
    r"|(?:env|file|secret|os\.environ)[:/.]|[\w.]++[(\[]|\w++://"
)
_HASH = re.compile(r"\$(?:2[abxy]?|apr1|argon2\w*+|pbkdf2[\w-]*+|scrypt|[156y])\$|\{S?SHA\d*+\}|SCRAM-SHA-256\$")
_STAND_IN = re.compile(
    r"(?i)change.?(?:me|it|this)|replace|place.?holder|example|dummy|redacted|^your|^(?:todo|tbd|test|foo|hoge|fuga)$|xxx|\*\*\*|\.\.\."
    r"|not.?(?:used|set|needed|real)|unused|overrid|^fake|^<.*>$|(?-i:^\$[A-Z_]++$)"
)
_WORDS = re.compile(r"[A-Za-z]++(?:[ _./-]++[A-Za-z]++)*+")
_NAME = re.compile(r"[a-z][a-z0-9]*+(?:[./-][a-z0-9]++)++")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def judge_in_secret(name: str, text: str) -> Judged:
    """Judge one value of a Secret. Whatever is not plainly a setting is at least doubtful."""
    if is_ciphertext(text) or (is_encrypted_file(text) and not _private_key(text).grade):
        return Judged(Grade.NONE)
    literal, role = _literal(text), _role(name)
    if (inside := _gravest_inside(text, literal, in_secret=True)).grade > Grade.DOUBTFUL:
        return inside
    value = re.sub(r"(?m)^[ \t]*+#.*", "", literal).strip() if "\n" in text.strip() else literal.strip()
    # A password may look like one line of a config file.
    may_be_document = "\n" in value or value.startswith('{"') or ("\n" in text and role not in ("password", "token"))
    if _EMPTY.fullmatch(value) or (may_be_document and _FIELD.search(value + "\n")):
        return inside
    if role not in ("", "setting") and FILLED not in value:
        is_plain = _STAND_IN.search(value) or _may_be_setting(role, value)
        is_doubtful = _HASH.search(value) or (is_plain and not _is_random(value))
        return Judged(Grade.DOUBTFUL if is_doubtful else Grade.CREDENTIAL, value)
    grade = _grade(role, value, in_secret=True)
    is_setting = role or FILLED in value or _SETTING.fullmatch(value)
    return max(inside, Judged(grade or (Grade.NONE if is_setting else Grade.DOUBTFUL), value), key=_by_grade)


def judge(name: str, text: str, above: str = "") -> Judged:
    """Judge a value outside a Secret. Only its name, that of what is `above` it, or its structure can condemn it."""
    role = _role(name)
    if role in ("", "key") and "access" not in name.lower():
        roles = {_role(above.removesuffix("s")), _role(f"{above} {name}") if role else ""}
        role = "related" if above == "stringData" or roles & {"password", "token", "secret"} else role
    if is_ciphertext(text) or not (role in _CREDENTIAL_ROLES or HINT.search(text.lower())):
        return Judged(Grade.NONE)
    literal = _literal(text)
    value = literal.strip()
    whole = Judged(Grade.NONE if "\n" in value else _grade(role, value, in_secret=False), value)
    return max(_gravest_inside(text, literal, in_secret=False), whole, key=_by_grade)


def private_keys(text: str) -> Iterator[tuple[str, int, str]]:
    """Yield the type, line and text of each age or PGP key. A key of a few repeated letters is only an example."""
    for kind, pattern in _SOPS_KEYS.items():
        line, position = 1, 0
        for found in pattern.finditer(text):
            line, position = line + text.count("\n", position, found.start()), found.start()
            if len(set(found[1])) > 8:
                yield kind, line, found[1]


def decoded(written: str) -> str:
    """Return the text that some base64 stands for. Ciphertext and placeholders stay as they are."""
    with suppress(ValueError):
        return decode(from_base64(written))
    return written


def _may_be_setting(role: str, value: str) -> bool:
    """Return whether a Secret's value is a word or a number under a vague name, or a path where a key may be."""
    if role == "secret" and re.fullmatch(r"(?i)basic|bearer|digest|ldap|login|oauth2?|oidc|plain|token", value):
        return True
    if role == "related":
        return bool(_WORDS.fullmatch(value) or _SETTING.fullmatch(value))
    return role in ("secret", "key") and re.fullmatch(r"(?:/[\w.-]++){2,}+", value) is not None


def _by_grade(judged: Judged) -> Grade:
    return judged.grade


@lru_cache(maxsize=4096)
def _role(name: str) -> str:
    words = " ".join(re.findall(r"[A-Z]?[a-z]++\d*+|[A-Z]+(?![a-z])\d*+", name[-200:])).lower()
    words = re.sub(r"( (txt|pem|b64|base64|data|value|plain))+$|(?<=[a-z]{4})\d+$", "", words)
    return next((role for role, pattern in _ROLES.items() if re.search(pattern, words)), "")


def _literal(text: str) -> str:
    """Return the text, line for line, with variables' defaults and without placeholders or public keys."""
    text = _PLACEHOLDER.sub(FILLED, _DEFAULT.sub(r"\2", text))
    return _PUBLIC.sub(lambda found: "\n" * found[0].count("\n"), _PEM_IN_BASE64.sub(FILLED, text))


def _private_key(text: str) -> Judged:
    for _, line, key in private_keys(text):
        return Judged(Grade.SOPS_KEY, key, line)
    for found in (*_PEM_KEY.finditer(text), *_PEM_IN_BASE64.finditer(text)):
        if (block := _PEM_KEY.search(decoded(found[0]))) and len(set(block[1])) > 8:
            return Judged(Grade.PEM_KEY, found[found.re.groups], text.count("\n", 0, found.start()) + 1)
    return Judged(Grade.NONE)


def _gravest_inside(text: str, literal: str, *, in_secret: bool) -> Judged:
    """Judge the parts of a text, such as a config file, a command line or a URL."""
    best = _private_key(text)
    for found in _DEFAULT.finditer(text):
        if (grade := _grade(_role(found[1]), found[2], in_secret=in_secret)) > best.grade:
            best = Judged(grade, found[2], text.count("\n", 0, found.start()) + 1)
    for grade, value, position in _parts(literal, in_secret=in_secret):
        if grade > best.grade and not (grade == Grade.DOUBTFUL and _is_in_comment(literal, position)):
            best = Judged(grade, value, literal.count("\n", 0, position) + 1)
    return best if "\n" in text.strip() else best._replace(line=None)


def _is_in_comment(text: str, position: int) -> bool:
    return text[max(position - 200, 0) : position].rpartition("\n")[2].lstrip().startswith(("#", "//"))


def _parts(text: str, *, in_secret: bool) -> Iterator[tuple[Grade, str, int]]:
    for found in _LOGIN.finditer(text):
        role = found.lastgroup or ""
        grade = _grade(role, found[role], in_secret=in_secret)
        # In a URL, a word such as `secret` names no key.
        is_word = in_secret and _WORDS.fullmatch(found[role])
        yield max(grade, Grade.DOUBTFUL) if is_word else grade, found[role], found.start()
    for role, pattern in (("password", _BARE_LOGIN), ("related", _LOOSE_PAIR)):
        for found in pattern.finditer(text):
            value = found[found.lastindex or 0]
            yield _grade(role, value, in_secret=in_secret), value, found.start()
    for found in _URL_PATH.finditer(text):
        # A webhook's URL is its credential. A digest or an ID has one case.
        for word in re.findall(r"[\w-]{20,}+", found[1]) if in_secret or "hook" in found[0] else ():
            if _is_random(word) and word not in (word.lower(), word.upper()):
                yield Grade.CREDENTIAL, word, found.start()
    for found in (found for pattern in _PAIRS for found in pattern.finditer(text)):
        role = _SPECIAL_NAMES.get(found["name"]) or _role(found["name"])
        if in_secret or role in _CREDENTIAL_ROLES:
            value = found["double"] or found["single"] or (found["bare"] or "").rstrip("})]")
            grade = _grade(role, value, in_secret=in_secret)
            # Prose and code have words after such a name too.
            is_whole = not found["bare"] or _END.match(text, found.end() + len(value))
            if not _WORDS.fullmatch(value) or _is_random(value) or (is_whole and re.fullmatch("[a-z-]++", value)):
                yield grade, value, found.end()


def _grade(role: str, value: str, *, in_secret: bool) -> Grade:
    """Judge one value with no parts, under a name of this role."""
    if role == "setting" or not (in_secret or role in _CREDENTIAL_ROLES) or _EMPTY.fullmatch(value):
        return Grade.NONE
    if _HASH.search(value):
        return Grade.DOUBTFUL
    if FILLED in value:
        # Only a part that is no word can be the credential.
        parts = (part for part in re.findall(r"[^\W_]{7,}+", value) if not part.isalpha() or _is_random(part))
        value = "" if "://" in value else max(parts, key=len, default="")
    if len(value) < 4 or (_SETTING.fullmatch(value) and (role != "password" or not value.isalnum())):
        return Grade.NONE
    if role not in ("password", "token"):
        if _UUID.fullmatch(value):
            return Grade.DOUBTFUL
        is_opaque = not re.search(r"[\s:=](?!=*+$)", value) and not _NAME.fullmatch(value)
        return Grade.CREDENTIAL if is_opaque and _is_random(value) else Grade.NONE
    if _is_random(value):
        return Grade.CREDENTIAL
    # A value such as `db-password` names the key or the variable that holds one.
    is_reference = re.fullmatch(r"[\w./-]++", value) and _role(value) not in ("", "setting") and value[-1].isalpha()
    is_one_word = re.fullmatch(r"(?:my|super|top|very)[a-z]++", value)
    if (is_reference and not is_one_word) or _EXPRESSION.match(value):
        return Grade.NONE
    # Outside a Secret, only the stand-in that is a well-known default is worth a word.
    if not in_secret and _STAND_IN.search(value) and not value.lower().startswith("change"):
        return Grade.NONE
    is_weak = not in_secret and (_WORDS.fullmatch(value) or (role == "token" and _NAME.fullmatch(value)))
    return Grade.DOUBTFUL if is_weak or _STAND_IN.search(value) else Grade.CREDENTIAL


def _is_random(value: str) -> bool:
    """Return whether a part of the value changes between digits, small letters and capitals as no name does."""
    # Slashes may cut base64 into parts that are too short to tell.
    if re.fullmatch(r"[A-Za-z0-9+/]{32,}+=*+", value) and len(re.findall("[A-Z]", value)) > len(value) / 4:
        return re.search("[a-z]", value) is not None or _is_random(value.replace("/", "").lower())
    for part in re.findall(r"[A-Za-z0-9+!#%^&*]{8,}+", value):
        changes = len(re.findall(r"[a-z](?=[A-Z])|\D(?=\d)|\d(?=\D)", part))
        if changes >= max(4, len(part) / 4) and not re.fullmatch(r"[A-Z]?[a-z]++(?:[A-Z][a-z]{2,}+)++", part):
            return True
    return False
