"""Credentials are overwritten in any dialect, and ordinary SQL is left as it is."""

import re
from pathlib import Path

import pytest

from dbt_lineagex.sql.secrets import mask
from tests.dbt.artefacts import manifest, model, save
from tests.engines.commands import run
from tests.support.page import unpacked_blocks

# «...» marks what must be overwritten.
SECRETS = [
    "CREATE TABLE t (password STRING) WITH ('username' = 'app', 'password' = '«hunter2»')",
    "CREATE TABLE t (a INT) WITH (\n  -- the user's login\n  'PASSWORD'='«it''s»',\n  'table-name' = 't')",
    r"CREATE TABLE t (a INT) WITH ('password' = '«ends in \»', 'topic' = 'x')",
    "CREATE TABLE t (a INT) WITH ('properties.sasl.jaas.config' = '«Plain required»\n« password=\"x\";»')",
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
]


@pytest.mark.parametrize("marked", SECRETS)
def test_a_secret_is_overwritten_in_place(marked):
    masked = re.sub("«(.*?)»", lambda secret: "*" * len(secret[1]), marked)
    assert mask(re.sub("[«»]", "", marked)) == masked
    assert mask(masked) == masked


@pytest.mark.parametrize("sql", ORDINARY)
def test_ordinary_sql_is_left_alone(sql):
    assert mask(sql) == sql


def everything_in(folder):
    """The bytes of every file, with the page's packed data unpacked."""
    files = [file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()]
    blocks = [block for data in files for block in unpacked_blocks(data)]
    assert blocks
    return b"".join([*files, *blocks]).decode("latin-1")


def test_no_output_of_a_flink_job_holds_a_secret():
    Path("job.sql").write_text("""
        CREATE FUNCTION f AS 'a.F' USING JAR 'https://me:hunter1@repo.example/f.jar';
        CREATE TABLE t (a INT) WITH ('password' = 'hunter2');
        CREATE TABLE broken (a INT) WITH ('password' 'hunter3', 'url' 'jdbc:x://db?password=hunter4');
        CREATE TABLE copy WITH ('properties.sasl.jaas.config' = 'Plain password="hunter5";')
        AS SELECT f(t.a) AS a FROM t JOIN t /*+ OPTIONS('api-key' = 'hunter6') */ AS u ON t.a = u.a;
    """)
    commands = [
        ("sql", "job.sql", "--dialect", "flink"),
        *(("check",), ("functions",), ("trace", "copy.a", "--rows"), ("export", "csv")),
        ("columns", "SELECT a FROM t", "--ddl", "job.sql", "--dialect", "flink"),
    ]
    said = "".join(run(*command).output for command in commands) + everything_in("target")
    assert "'api-key' = '*******'" in said and "job.sql:4" in said
    assert not re.search(r"hunter\d", said)


def test_no_output_or_cache_of_a_dbt_project_holds_a_secret():
    sql = "select a from dblink('host=db password=hunter2', 'select 1') as t (a int) where a::text <> 'kept'"
    saved = save(Path("dbt/manifest.json"), manifest(model("t", sql, raw_code=sql)))
    run("build", "--manifest", str(saved), "--out", "target/lineage")
    said = everything_in("target")
    assert "password=*******" in said and "'kept'" in said
    assert "hunter2" not in said
