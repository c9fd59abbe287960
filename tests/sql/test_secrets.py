"""Credentials are overwritten in any dialect, and ordinary SQL is left as it is."""

import random
import re

import pytest

from dbt_lineagex.sql.dialects import traits_of
from dbt_lineagex.sql.lexer import Lexer
from dbt_lineagex.sql.secrets import holds_secret, mask

# «...» marks what must be overwritten.
SECRETS = [
    "CREATE TABLE t (password STRING) WITH ('username' = 'app', 'password' = '«hunter2»')",
    "CREATE TABLE t (a INT) WITH (\n  -- the user's login\n  'PASSWORD'='«it''s»',\n  'table-name' = 't')",
    r"CREATE TABLE t (a INT) WITH ('password' = '«ends in \»', 'topic' = 'x')",
    "CREATE TABLE t (a INT) WITH ('properties.sasl.jaas.config' = '«Plain required\n password=\"x\";»')",
    "CREATE TABLE t (a INT) WITH ('s3.access-key' = '«AKIA»', 's3.secret-key' = '«x/y»', 'format' = 'json')",
    "CREATE TABLE t (a INT) WITH ('accessKeySecret' = '«x»', 'license.key' = '«y»', 'bucket-key' = 'a')",
    "CREATE TABLE t (a INT) WITH ('avro-confluent.basic-auth.user-info' = '«me:pw»', 'key.fields' = 'a')",
    "CREATE TABLE t (a INT) WITH ('aws.credentials.provider' = 'BASIC', 'token' = '«é東»')",
    "CREATE TABLE t (a INT) WITH ('url' = 'jdbc:mysql://db:3306/s?user=me&password=«p(w»&ssl=true')",
    "CREATE TABLE t (a INT) WITH ('url' = 'jdbc:sqlserver://db;user=me;password={«a;b»};x=1')",
    "CREATE TABLE t (a INT) WITH ('uri' = 'mongodb://me:«p@ss/w»@db:27017/s', 'x' = 'http://h:80/a@b')",
    "CREATE TABLE t (a INT) WITH ('url' = 'jdbc:oracle:thin:me/«tiger»@db:1521:s')",
    "CREATE TABLE t (a INT) WITH ('headers' = 'Authorization: Bearer «abc»', 'c' = '{\"apiKey\": \"«k»\"}')",
    "SELECT a FROM t /*+ OPTIONS('password' = '«abc»') */ WHERE password = 'kept'",
    "SET 'fs.azure.account.key.me.blob.core.windows.net' = '«abc==»'; SET fs.s3a.secret.key = «abc»;",
    "ALTER TABLE t SET ('password' = '«new»')",
    "-- 'password' = '«old»',\n/* was mysql://me:«older»@db */ SELECT 1",
    "SELECT 1 FROM t WHERE a = 1\nCREATE TABLE u (a INT) WITH ('password' = '«no semicolon above»')",
    "SELECT 'unclosed FROM t; CREATE TABLE u (a INT) WITH ('password' = '«abc»', 'url' = 'a://b:«c»@d')",
    "CREATE TABLE u (a INT) WITH ('connector' = 'jdbc' 'password' = '«never closed»",
    "CREATE CONNECTION c TO 'ftp://db' USER 'me' IDENTIFIED BY '«abc»' SESSION TOKEN '«def»'",
    'ALTER USER me IDENTIFIED BY "«new»" REPLACE "«old»"; CREATE USER u IDENTIFIED BY «bare»;',
    "SELECT * FROM (IMPORT FROM JDBC AT 'jdbc:x' USER 'me' IDENTIFIED BY '«abc»' TABLE t)",
    "EXECUTE IMMEDIATE 'create user u identified by ''«abc»'''",
    "CREATE VIRTUAL SCHEMA v USING s.a WITH USERNAME = 'me' PASSWORD = '«abc»'",
    "COPY t FROM 's3://b' CREDENTIALS '«aws_access_key_id=a;aws_secret_access_key=b»'",
    "COPY t FROM 's3://b' ACCESS_KEY_ID '«a»' SECRET_ACCESS_KEY '«b»'",
    r"COPY INTO @s FROM (SELECT a FROM t WHERE token = 'kept') CREDENTIALS = (AWS_SECRET_KEY = '«a\'b»')",
    "CREATE STAGE s URL = 'azure://a/b?sv=1&sig=«abc»' ENCRYPTION = (MASTER_KEY = '«k»')",
    "CREATE USER MAPPING FOR me SERVER s OPTIONS (user 'me', password '«abc»')",
    'CREATE TABLE t USING jdbc OPTIONS (user "me", password "«abc»", "fs.secret" = "«d»")',
    "CREATE SECRET s (TYPE s3, SECRET '«abc»'); ALTER ROLE me PASSWORD '«def»'",
    "SELECT * FROM dblink('host=db user=me password=«abc»', 'select 1') AS t(a int)",
    "SELECT * FROM read_csv('https://me:«abc»@db/a.csv'), f(api_key => '«def»')",
    "SELECT f(a, token='«abc»'), g(password := '«def»'), h(url='https://a?sig=«ghi»') FROM t",
    "SELECT get(u, {'Authorization': '«Bearer abc»'}), map(['x-auth'], ['Bearer «eyJhb.Gci0»']) FROM t",
    "SELECT * FROM read_json('https://a/b?key=«abc»&page=2'), read_csv('https://a?x=1&app_key=«def»')",
    "SELECT * FROM dblink($$host=db password=«a'b&c»$$, $q$select 1$q$) AS t(a int)",
    "SELECT * FROM dblink($c$host=db password='«a b»' user=me$c$, 'x') AS t(a int)",
    "SELECT * FROM dblink('host = db password = «abc»', 'x'), dblink('user=me password=''«a b»''', 'x')",
    "SELECT * FROM OPENROWSET('SQLNCLI', 'Server=db;Uid=me;Pwd=«a b&c»;Database=s', 'select 1')",
    "SELECT * FROM f(conn => 'host=db password=«abc»'), g(conn := 'host=db password=«def»')",
    "SELECT 1 /* was ?token=«abc»*/ FROM t -- password=«def»\nWHERE token = 'kept'",
    "SELECT f(headers => map('x-api-key', '«abc»', 'a', 'b')), object_construct('password', '«d»')",
    "SELECT f(MAP(['Authorization'], ['Basic «dXNlcjpw1»'])), {'Cookie': '«session=abc»'}",
    "SELECT struct('«abc»' as api_key), aes_decrypt(x, key => '«def»') FROM 'https://«ghp_abcdefgh»@a/b.csv'",
    "SELECT 1 -- password: «hunter2»\n/* api_key = «sk-1» */",
    "SET openai_key = '«sk-abc»'",
]

ORDINARY = [
    "SELECT * FROM users WHERE password = 'x' AND (\"token\" = 'y' OR u.api_key = 'z')",
    "SELECT CASE WHEN secret = 'a' THEN 1 END, token = 'b', IF(pwd = 'c', 1, 0) FROM t",
    "SELECT 1 FROM t WHERE props->>'token' = 'abc' AND m['password'] = 'x' AND 'key' = 'key'",
    "SELECT 1 FROM t WHERE kind IN ('password', 'email', 'https://a/?token=b')",
    "SELECT 1 FROM t WHERE url LIKE 'https://a/?token=abc%' OR url = 'ftp://guest:guest@a'",
    "SELECT regexp_extract(url, 'https://a/\\?token=([a-z]+)'), split_part(url, 'password=', 2) FROM t",
    "SELECT 'https://a/?token=' || token, regexp_replace(u, '://\\w+:[^@]+@', '') FROM t",
    "SELECT JSON_OBJECT(KEY 'password' VALUE a), 'Password: too short' FROM t",
    "UPDATE t SET token = 'expired' FROM u JOIN v ON v.secret = 'x'",
    "-- An order is identified by its number. The token: a random text.\nSELECT order_key FROM t",
    "CREATE TABLE t (token STRING COMMENT 'the token', j AS JSON_OBJECT(KEY 'a' VALUE token))",
    "CREATE TABLE t (a TEXT CHECK (token = 'x')); COMMENT ON COLUMN t.password IS 'hashed'",
    "CREATE VIEW v AS SELECT 'İ' AS a FROM t WITH (NOLOCK) JOIN u ON u.token = 'x'",
    """FROM "t" JOIN "u" ON "t"."customer_key" = "u"."customer_key" SELECT n""",
    """FROM t SELECT "token" = "secret", f(a.token, b), x::token, sum(token = 'a')""",
    """SELECT '{"key": "color"}'::jsonb, substring(url from 'api_key=([a-z]+)'), 'ETH' AS token""",
    "SELECT replace(kind, 'password', 'login'), json_object('a', token, 'b', 'c') -- password: hashed",
    "SET date_key = '2024-01-01'",
    "CREATE TABLE t (a TEXT COMMENT 'Refresh token: issued at login', b TEXT COMMENT 'Bearer securities')",
]

TEXTS = [
    "postgres_scan('host=db password=«abc»', 'public', 'orders')",
    "Read from https://api.example/v1?key=«abc» every hour, with the header Authorization: Basic «abc»",
    'Database Error: could not connect to "postgresql://me:«abc»@db/shop"',
    '{"password": "«abc»", "user": "me"}',
    "Refresh token: issued at login. The password = a salted hash; it is identified by its key.",
    """One row per order, identified by "order_id". Primary key: 'order_id'. The token 'ETH' is native.""",
    "The surrogate key: order_key=1 means unknown. Don't use the token's text.",
]


def plain_and_masked(marked):
    masked = re.sub("«([^»]*)»", lambda secret: "***" + "\n" * secret[1].count("\n"), marked)
    return re.sub("[«»]", "", marked), masked


@pytest.mark.parametrize("marked", SECRETS)
def test_a_secret_in_sql_is_masked(marked):
    sql, masked = plain_and_masked(marked)
    traits = traits_of("snowflake" if "INTO @s" in sql else "duckdb")
    assert mask(sql, traits) == masked
    assert mask(masked, traits) == masked and holds_secret(masked, traits)


@pytest.mark.parametrize("sql", ORDINARY)
def test_ordinary_sql_is_left_alone(sql):
    assert mask(sql, traits_of("duckdb")) == sql


@pytest.mark.parametrize("marked", TEXTS)
def test_a_secret_in_other_text_is_masked_and_prose_is_not(marked):
    text, masked = plain_and_masked(marked)
    assert mask(text) == masked


@pytest.mark.parametrize("dialect", ["postgres", "snowflake", "bigquery", "mysql"])
def test_masked_sql_has_the_same_tokens_so_a_partial_run_can_resolve_it(dialect):
    pieces = [
        "password",
        "token",
        "key",
        "=",
        ":",
        " ",
        "''",
        "\\",
        '"',
        "a1",
        "&",
        "?",
        ";",
        "{",
        "://",
        "@",
    ]
    pieces += ["bearer ", "--", "$", "(", ")", ",", "host=", "\n"]
    frames = ["select f('{}', a), g(token => '{}') from t", "select '{}' as api_key, map('token', '{}')"]
    traits, chance, masked = traits_of(dialect), random.Random(0), 0

    def kinds(sql):
        return [token.kind for token in Lexer(sql, traits.syntax).scan(0)]

    for _ in range(2000):
        texts = ["".join(chance.choices(pieces, k=chance.randint(1, 7))) for _ in range(2)]
        frame = chance.choice(frames)
        if kinds(sql := frame.format(*texts)) == kinds(frame):
            assert kinds(mask(sql, traits)) == kinds(sql), sql
            masked += "***" in mask(sql, traits)
    assert masked > 1000
