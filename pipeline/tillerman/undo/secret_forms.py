"""Telling from a file's content whether it is one of the kinds that keep keys and passwords.

A scan asks this of every file, so each form is first ruled out by a cheap test.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Callable

SNIFFED_BYTES = 4096
_UTF_16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_BINARY_KEY = re.compile(
    rb"""\x03\xd9\xa2\x9a                                        # KeePass
      | \xfe\xed\xfe\xed\0\0\0 | \xce\xce\xce\xce\0\0\0          # Java's key stores
      | \x30(\x82..|\x81.|[\x2e-\x7f])\x02\x01(\0[\x02\x30]|\x01\x04|\x03\x30)  # DER, PKCS 12
      | (\x94.|\x95..|\xc5..?)\x04....[\x01\x11\x13\x16]         # OpenPGP's secret key packet
    """,
    re.VERBOSE | re.DOTALL,
)
_KEY_BODY = r"([ \t]*(\\r|\\n|\r|\n)(\\r|\\n|\s)*[\w+/]{4}|\s+[\w+/]{40})"
"""What follows a key's first line, also in a JSON string. It tells a key from talk about one."""
_KEYS = {
    "PRIVATE KEY": re.compile(rf"PRIVATE KEY( BLOCK)? ?-{{4,5}}{_KEY_BODY}"),
    "OpenVPN Static": re.compile(rf"BEGIN OpenVPN Static key V1-{{5}}{_KEY_BODY}"),
    "PuTTY-User": re.compile(r"PuTTY-User-Key-File-\d: \S+\s+Encryption:"),
    "AGE-SECRET": re.compile(r"AGE-SECRET-KEY-1[A-Z\d]{50}"),
    "aws_secret": re.compile(r"^aws_secret_access_key\s*=|_access_key\s*=\s*[\w/+]{30}", re.M),
}
"""Each pattern is tried only on a text that contains its key in this table."""
_TOKENS = {
    "ghp_": re.compile(r"\bghp_[A-Za-z\d]{36}"),
    "gho_": re.compile(r"\bgho_[A-Za-z\d]{36}"),
    "github_pat_": re.compile(r"\bgithub_pat_\w{60}"),
    "glpat-": re.compile(r"\bglpat-[\w-]{20}"),
    "xox": re.compile(r"\bxox[bp]-\d{9,}-[\w-]{20}"),
    "sk-": re.compile(r"\bsk-(ant|proj|or)-[\w-]{40}"),
    "k_live_": re.compile(r"\b[sr]k_live_[A-Za-z\d]{24}"),
}
_PLACEHOLDER = re.compile(
    r"\W*\Z|[$<{%]|(true|false|yes|no|none|null|\d{1,3})\Z|.*(change.?me|your.|example|x{4})",
    re.IGNORECASE,
)
_LINE = re.compile(r".+")
_VARIABLE = re.compile(r"(?:export )?([A-Z][A-Z\d_]*) ?=(.*)")
_SECRET_VARIABLE = re.compile(
    r"(PASSW(OR)?D|SECRET|TOKEN|(^|_)PASS|_PWD|(API|ACCESS|SECRET|PRIVATE|APP|ROLE)_?KEY)\Z"
)
_SIGN_IN = re.compile(r"(?<=://)(?:[^\s/@:]*:[^\s/@]+|[^\s/@:]{20,})@")
"""In an address: a name with a password, or a name so long that it is a token."""
_ONLY_SIGN_IN = re.compile(r"https?://[^\s/@:]*:[^\s/@]+@\S+\s*\Z")
_JSON_FIELD = re.compile(
    r'"(?:client_?secret|refresh_?token|access_?token|encryptedPassword)"\s*:\s*"([^"]+)"',
    re.IGNORECASE,
)
_JSON_LOGIN = re.compile(r'"(?:auths|login)"\s*:\s*\{.{0,600}?"(?:auth|password)"\s*:\s*"\w', re.S)
_KUBE_CLUSTER = re.compile(r"^clusters:\s+- (name: .*\s+)?cluster:", re.MULTILINE)
_KUBE_USER = re.compile(r"^ +(client-key-data|certificate-authority-data|token): \S", re.MULTILINE)
_NETRC = re.compile(r"machine \S+\s+login \S+\s+password \S")
_PASSWORD_COLUMNS = {"password", "login_password", "passwort", "kennwort"}
_ACCOUNT_COLUMNS = {"url", "login_uri", "web site", "website", "username", "login", "benutzername"}
_GIT_SECRET_LINE = re.compile(
    rb"^[ \t]*(extraheader|[\w-]*(token|password|smtppass|secret))[ \t]*=.*\n?"
    rb"|^[ \t]*helper[ \t]*=.*password=.*\n?",
    re.IGNORECASE | re.MULTILINE,
)
_PUBLIC_BLOCK = re.compile(rb"-----BEGIN [A-Z\d ]*(CERTIFICATE|PUBLIC KEY|PARAMETERS|CRL)")


def is_secret_form(data: bytes) -> bool:
    """True if a file that starts with `data` keeps a key, a token or passwords."""
    data = data[:SNIFFED_BYTES]
    if _BINARY_KEY.match(data):
        return True
    if data.startswith(_UTF_16_MARKS):
        text = data.decode("utf-16", "replace")
    elif b"\0" in data:
        # An archive that is not compressed shows the keys in it.
        return b"PRIVATE KEY" in data and has_key(data.decode("latin-1"))
    else:
        text = data.removeprefix(BOM_UTF8).decode(errors="replace")
    return any(has_form(text) for has_form in _TEXT_FORMS)


def has_key(text: str) -> bool:
    """True if there is a private key or an access key anywhere in the text."""
    return any(mark in text and key.search(text) for mark, key in _KEYS.items())


def is_public_pem(data: bytes) -> bool:
    """True if the whole of a file is certificates or public keys."""
    return bool(_PUBLIC_BLOCK.search(data)) and b"PRIVATE" not in data and not is_secret_form(data)


def without_git_credentials(settings: bytes) -> bytes:
    """Git's settings without the passwords and tokens in them."""
    text = _GIT_SECRET_LINE.sub(b"", settings).decode(errors="surrogateescape")
    text = _SIGN_IN.sub("", text)
    for token in _TOKENS.values():
        text = re.sub(rf"{token.pattern}[\w-]*", "", text)
    return text.encode(errors="surrogateescape")


def _has_token(text: str) -> bool:
    found = (token.search(text) for mark, token in _TOKENS.items() if mark in text)
    return any(each and not _PLACEHOLDER.match(each[0]) for each in found)


def _is_environment(text: str) -> bool:
    """True for lines of NAME=value, as in `.env`, of which one sets a password or a key."""
    has_secret = False
    for found in _LINE.finditer(text):
        line = found[0].strip()
        if not line or line.startswith("#"):
            continue
        variable = _VARIABLE.fullmatch(line)
        if variable is None:
            break
        value = variable[2].strip(" \"'")
        if _SECRET_VARIABLE.search(variable[1]) or _SIGN_IN.search(value):
            has_secret = has_secret or not _PLACEHOLDER.match(value)
    return has_secret


def _is_json_credential(text: str) -> bool:
    if not text.lstrip().startswith("{"):
        return False
    values = _JSON_FIELD.findall(text)
    return any(not _PLACEHOLDER.match(each) for each in values) or bool(_JSON_LOGIN.search(text))


def _is_password_table(text: str) -> bool:
    """True for what browsers and password managers export."""
    header, _, rows = text.partition("\n")
    header = header[:400].lower()
    if not any(name in header for name in _PASSWORD_COLUMNS):
        return False
    columns = {each.strip(' "\r') for each in re.split("[,;\t]", header)}
    return bool(columns & _PASSWORD_COLUMNS and columns & _ACCOUNT_COLUMNS and rows.strip())


def _is_kube_config(text: str) -> bool:
    return "clusters:" in text and bool(_KUBE_CLUSTER.search(text) and _KUBE_USER.search(text))


def _is_sign_in_list(text: str) -> bool:
    """True for the contents of `.netrc` and `.git-credentials`."""
    return bool(_NETRC.match(text) or _ONLY_SIGN_IN.match(text.partition("\n")[0]))


def _is_git_config_with_token(text: str) -> bool:
    if not text.startswith(("[core]", "[remote ", "[user]", "[credential", "[url ", "[http")):
        return False
    return without_git_credentials(text.encode()) != text.encode()


_TEXT_FORMS: tuple[Callable[[str], bool], ...] = (
    has_key,
    _has_token,
    _is_environment,
    _is_json_credential,
    _is_password_table,
    _is_kube_config,
    _is_sign_in_list,
    _is_git_config_with_token,
)
