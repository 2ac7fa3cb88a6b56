import pytest

from catalog.model.secrets import redact, redact_value


@pytest.mark.parametrize(
    "template",
    [
        "postgresql://app:{}@db/app",
        "postgresql://app:a/{}@db/app",
        "postgresql://app:a@{}@db/app",
        "https://{}@example.com/data",
        "https://example.com/data?api_key={}&page=2",
        "host=db password='x {}' user=app",
        "jdbc:oracle:thin:scott/{}@db:1521",
        "send Authorization: Bearer {} with it",
        "https://hooks.slack.com/services/T0/B0/{}",
        "aes_encrypt(concat(a, ')'), '{}', 'GCM')",
        "PGP_SYM_DECRYPT(a, 'it''s {}')",
        r"sha2('it\'s {}' || a, 256)",
        'md5(a || "{}")',
        "hmac(a, $${}$$)",
        "LINE 1: SELECT try_aes_decrypt(a, '{}...",
        "fetch(url, password => '{}')",
        "WHERE api_key <> '{}'",
        "postgres_scan('host=db password=''x {}''', 'public', 't')",
        "http_get(url, map('Authorization', 'Bearer {}'))",
        """parse_json('{{"client_secret": "{}"}}')""",
    ],
)
def test_a_credential_is_hidden(template):
    assert redact(template.format("hunter2")) == redact(template.format("other"))


@pytest.mark.parametrize(
    "text",
    [
        "abfss://landing@account.dfs.core.windows.net/orders",
        "s3://bucket:9000/from/ada@example.com",
        "https://example.com/orders?page_token=7&owner=ada@example.com",
        "The bearer of bad news: passes = 3",
        "md5(a || '|' || b) = 'x' AND share(c, 'y') AND digest(d, 'sha256') > ''",
    ],
)
def test_what_is_no_credential_stays(text):
    assert redact(text) == text


def test_the_values_of_secret_keys_are_hidden_at_any_depth():
    value = {"logins": [{"user": "app", "pass": "hunter2"}]}
    assert redact_value(value) == {"logins": [{"user": "app", "pass": "***"}]}
