"""Declare each kind of database: how its SQL differs, how a source names it, and which class runs it."""

from dataclasses import replace
from unicodedata import normalize

from pipeline_eval.engines import nested_syntax
from pipeline_eval.engines.spec import EngineSpec, SessionSql
from pipeline_eval.errors import GateError, nearest
from pipeline_eval.query import dialects
from pipeline_eval.query.dialects import STANDARD_TIMES, Dialect, StandardDialect

_POSTGRES_ZONE = ("SHOW timezone", "SET timezone TO {}")
_STANDARD_ZONE = ("SELECT current_timezone()", "SET TIME ZONE {}")

DUCKDB = EngineSpec(
    dialects.DUCKDB,
    "pipeline_eval.engines.databases.duck:DuckDB",
    session=SessionSql(zone=("SELECT current_setting('TimeZone')", "SET TimeZone = {}")),
)

SQLITE = EngineSpec(
    Dialect(
        "sqlite",
        nested=nested_syntax.SQLITE,
        time_literal={"naive": "'{}'"},
        day="FLOOR(JULIANDAY(SUBSTR({}, 1, 10)) - 2440587.5)",
        hour="CAST(SUBSTR({}, 12, 2) AS INTEGER)",
        exact_text="{} COLLATE BINARY",
        lower_text="PE_LOWER({})",
        composed_text="PE_COMPOSED({})",
        without="PE_WITHOUT({}, {})",
        extract="PE_EXTRACT({}, {})",
        contains="INSTR({}, {}) > 0",
        greatest="MAX",
        md5_number="PE_MD5_NUMBER({})",
        modulo="({} % {})",
        grouping_sets=False,
        kinds={".*": "unknown"},  # Each value has a type of its own.
    ),
    "pipeline_eval.engines.databases.sqlite:SQLite",
    packages=("sqlite3",),
)

POSTGRES = EngineSpec(
    StandardDialect(
        "postgres",
        nested=nested_syntax.POSTGRES,
        time_literal=STANDARD_TIMES,
        day="(CAST({} AS DATE) - DATE '1970-01-01')",
        epoch="DATE_PART('epoch', {})",
        is_nan="({} = CAST('NaN' AS DOUBLE PRECISION))",
        exact_text='CAST({} AS TEXT) COLLATE "C"',
        contains='STRPOS({} COLLATE "C", {}) > 0',
        extract='SUBSTRING(CAST({} AS TEXT) COLLATE "C" FROM {})',
        lower_text='(LOWER(CAST({} AS TEXT) COLLATE "und-x-icu") COLLATE "C")',
        composed_text="NORMALIZE({}, NFKC)",
        joins_by_index=True,
        md5_number="CAST(CAST('x' || SUBSTR(MD5({}), 1, 7) AS BIT(28)) AS INTEGER)",
        indexed_text='CAST({} AS TEXT) COLLATE "default"',
        # By object id. NUMERIC can be NaN, and the ids from 10000 on are of added types, such as enums and citext.
        kinds={
            "16": "bool", "20|21|23": "number", "701|1700": "float", "700": "float32", "1082": "date", "1114": "naive",
            "1184": "instant", r"18|19|25|1042|1043|\d{5,}": "text", r"114|3802|4000|10[0-2]\d|1231": "nested",
        },
    ),
    aliases=("postgresql",),
    packages=("psycopg", "psycopg2"),
    default_drivers={"postgres": "postgresql+psycopg", "postgresql": "postgresql+psycopg"},
    session=SessionSql(
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        zone=_POSTGRES_ZONE,
        tag=("SHOW application_name", "SET application_name TO {}"),
    ),
)  # fmt: skip

MYSQL = EngineSpec(
    Dialect(
        "mysql",
        nested=nested_syntax.MYSQL,
        time_literal=STANDARD_TIMES | {"instant": "TIMESTAMP '{}'"},  # The session is in UTC.
        day="DATEDIFF({}, DATE '1970-01-01')",
        epoch="UNIX_TIMESTAMP({})",
        exact_text="IF(CHARSET({0}) = 'binary', CAST({0} AS BINARY), CAST(CONVERT({0} USING utf8mb4) AS BINARY))",
        lower_text="LOWER(CONVERT({} USING utf8mb4) COLLATE utf8mb4_bin)",
        # MySQL reads the first comment and MariaDB the second. Both collations tell accents apart.
        composed_text=(
            "WEIGHT_STRING(CONVERT({} USING utf8mb4) /*!80000 COLLATE utf8mb4_0900_as_ci */"
            " /*M! COLLATE utf8mb4_thai_520_w2 */)"
        ),
        extract=(
            "REGEXP_REPLACE(CONVERT({} USING utf8mb4) COLLATE utf8mb4_bin, CONCAT('(?s)^.*?(?-s:', {}, ').*$|^.*$'),"
            " /*!80000 '$1' */ /*M! CONCAT(CHAR(92 USING utf8mb4), '1') */)"
        ),
        contains="POSITION(CAST({1} AS BINARY) IN CAST(CONVERT({0} USING utf8mb4) AS BINARY)) > 0",
        concat="CONCAT({}, {}, {})",
        md5_number="CAST(CONV(SUBSTR(MD5({}), 1, 7), 16, 10) AS SIGNED)",
        joins_by_index=True,
        reads_sql_in_utc=True,
        grouping_sets=False,
        # By the protocol's type code.
        kinds={
            "0|1|2|3|8|9|13|246": "number", "4": "float32", "5": "float", "7": "instant", "12": "naive",
            "10|14": "date", "16": "bits", "245": "nested", "15|24[7-9]|25[0-4]": "text",
        },
    ),
    "pipeline_eval.engines.databases.mysql:MySQL",
    aliases=("mariadb",),
    packages=("pymysql", "MySQLdb"),
    default_drivers={"mysql": "mysql+pymysql", "mariadb": "mariadb+pymysql"},
    session=SessionSql(
        "START TRANSACTION READ ONLY",
        zone=("SELECT @@session.time_zone", "SET time_zone = {}"),
        kill=("SELECT CONNECTION_ID()", "KILL QUERY {}"),
    ),
)  # fmt: skip

TRINO = EngineSpec(
    Dialect(
        "trino",
        nested=nested_syntax.TRINO,
        time_literal=STANDARD_TIMES | {"instant": "TIMESTAMP '{} UTC'"},
        day="DATE_DIFF('day', DATE '1970-01-01', CAST({} AS DATE))",
        epoch="TO_UNIXTIME({})",
        md5_number="FROM_BASE(SUBSTR(TO_HEX(MD5(TO_UTF8({}))), 1, 7), 16)",
        is_nan="IS_NAN({})",
        composed_text="NORMALIZE({}, NFKC)",
    ),
    "pipeline_eval.engines.databases.quirks:Trino",
    session=SessionSql(zone=_STANDARD_ZONE),
)

CLICKHOUSE = EngineSpec(
    Dialect(
        "clickhouse",
        nested=nested_syntax.CLICKHOUSE,
        time_literal={
            "date": "toDate32('{}')",
            "naive": "toDateTime64('{}', 6)",
            "instant": "toDateTime64('{}', 6, 'UTC')",
        },
        day="toInt32(toDate32({}))",
        epoch="toFloat64({})",
        is_nan="isNaN({})",
        any_type="toString({})",
        prefers_fields=True,
        md5_number="toInt64(bitShiftRight(halfMD5({}), 36))",
        lower_text="lowerUTF8(toString({}))",
        composed_text="normalizeUTF8NFKC({})",
        without="replaceRegexpOne({}, {}, '')",
        extract="extract({}, {})",
        # By default, a row that joins nothing gets 0 or '', and * leaves computed columns out.
        suffix=(
            "SETTINGS join_use_nulls = 1, asterisk_include_alias_columns = 1, asterisk_include_materialized_columns = 1"
        ),
        kinds={"datetime.*": "instant"},
    ),
    "pipeline_eval.engines.databases.clickhouse:ClickHouse",
    schemes=("clickhousedb", "clickhouses", "chdb"),
    packages=("clickhouse_connect", "chdb"),
)

SPARK = EngineSpec(
    Dialect(
        "spark",
        nested=nested_syntax.SPARK,
        time_literal=STANDARD_TIMES | {"naive": "TIMESTAMP_NTZ '{}'", "instant": "TIMESTAMP '{}Z'"},
        day="UNIX_DATE(CAST({} AS DATE))",
        epoch="UNIX_SECONDS({})",
        is_nan="ISNAN({})",
        exact_text="CAST({} AS BINARY)",
        lower_text="LOWER(CAST(CAST({} AS BINARY) AS STRING))",
        composed_text="COLLATE({}, 'UNICODE')",
        md5_number="CAST(CONV(SUBSTR(MD5({}), 1, 7), 16, 10) AS BIGINT)",
        kinds={"timestamp": "instant", "vector": "nested"},
    ),
    "pipeline_eval.engines.databases.spark:Spark",
    schemes=("sc",),
    packages=("pyspark",),
)

SNOWFLAKE = EngineSpec(
    Dialect(
        "snowflake",
        nested=nested_syntax.SNOWFLAKE,
        time_literal={
            "date": "DATE '{}'", "naive": "CAST('{}' AS TIMESTAMP_NTZ)", "instant": "CAST('{} +00:00' AS TIMESTAMP_TZ)",
        },
        day="DATEDIFF(DAY, DATE '1970-01-01', {})",
        epoch="DATE_PART(EPOCH_SECOND, {})",
        is_nan="({} = 'NaN')",
        exact_text="COLLATE({}, 'utf8')",
        lower_text="LOWER(COLLATE({}, ''))",
        composed_text="COLLATE({}, 'en')",
        extract="REGEXP_SUBSTR({}, {}, 1, 1, 'e', 1)",
        upper_case_names=True,
        md5_number="TO_NUMBER(SUBSTR(MD5({}), 1, 7), 'XXXXXXX')",
        bills_by_scan=True,
        # By the connector's type code.
        kinds={
            "0": "number", "1": "float", "2": "text", "3": "date", "4|8": "naive", "6|7": "instant", "13": "bool",
            "5|9|10|16|17": "nested",
        },
    ),
    session=SessionSql(
        zone=("SHOW PARAMETERS LIKE 'TIMEZONE'", "ALTER SESSION SET TIMEZONE = {}"),
        kill=("SELECT CURRENT_SESSION()", "SELECT SYSTEM$CANCEL_ALL_QUERIES({})"),
        tag=("SHOW PARAMETERS LIKE 'QUERY_TAG'", "ALTER SESSION SET QUERY_TAG = {}"),
        row_cap=("SHOW PARAMETERS LIKE 'ROWS_PER_RESULTSET'", "ALTER SESSION SET ROWS_PER_RESULTSET = {}"),
    ),
)  # fmt: skip

BIGQUERY = EngineSpec(
    Dialect(
        "bigquery",
        nested=nested_syntax.BIGQUERY,
        time_literal=STANDARD_TIMES | {"naive": "DATETIME '{}'", "instant": "TIMESTAMP '{}+00'"},
        day="UNIX_DATE(CAST({} AS DATE))",
        epoch="UNIX_SECONDS({})",
        is_nan="IS_NAN({})",
        exact_text="COLLATE({}, '')",
        own_key="COALESCE({})",
        lower_text="LOWER(COLLATE({}, ''))",
        composed_text="NORMALIZE({}, NFKC)",
        extract="REGEXP_EXTRACT({}, {})",
        contains="STRPOS({}, {}) > 0",
        md5_number="CAST(CONCAT('0x', SUBSTR(TO_HEX(MD5({})), 1, 7)) AS INT64)",
        bills_by_scan=True,
        reads_sql_in_utc=True,
        kinds={"float": "float", "timestamp": "instant", "array|record|json": "nested"},
    ),
    "pipeline_eval.engines.databases.bigquery:BigQuery",
    packages=("google",),
    connect_args={"prefer_bqstorage_client": False},  # Counts are few, and the driver would warn that it lacks one.
)

DATABRICKS = EngineSpec(
    # It fills in a ${name} even within a string, and a warehouse cannot be told not to.
    replace(SPARK.dialect, name="databricks", bills_by_scan=True, respelled={"${": r"$\u007B"}),
    "pipeline_eval.engines.databases.quirks:Databricks",
    session=SessionSql(zone=_STANDARD_ZONE),
)


def _with_accents_apart(text: str) -> str:
    """For an engine that cannot normalize Unicode: Latin-1's small letters, each as a letter and its accent."""
    for letter in "àáâãäåçèéêëìíîïñòóôõöùúûüýÿ":
        text = f"REPLACE({text}, '{letter}', '{normalize('NFD', letter)}')"
    return text


REDSHIFT = EngineSpec(
    Dialect(
        "redshift",
        time_literal=STANDARD_TIMES,
        day=POSTGRES.dialect.day,
        epoch="EXTRACT(EPOCH FROM {})",
        is_nan=POSTGRES.dialect.is_nan,
        exact_text="COLLATE({}, 'case_sensitive')",
        lower_text="LOWER(COLLATE({}, 'case_sensitive'))",
        composed_text=_with_accents_apart("{}"),
        extract="REGEXP_SUBSTR({}, {}, 1, 1, 'pe')",
        md5_number="STRTOL(SUBSTRING(MD5({}), 1, 7), 16)",
        bills_by_scan=True,
        kinds=POSTGRES.dialect.kinds,
    ),
    packages=("redshift_connector",),
    default_drivers={"redshift": "redshift+redshift_connector"},
    session=SessionSql(
        zone=_POSTGRES_ZONE,
        kill=("SELECT pg_backend_pid()", "SELECT pg_cancel_backend({})"),
        tag=("SHOW query_group", "SET query_group TO {}"),
    ),
)

ENGINES = [DUCKDB, SQLITE, POSTGRES, MYSQL, TRINO, CLICKHOUSE, SPARK, SNOWFLAKE, BIGQUERY, DATABRICKS, REDSHIFT]


def engines_by_dialect() -> dict[str, EngineSpec]:
    aliases = {alias: spec for spec in ENGINES for alias in spec.aliases}
    return {spec.dialect.name: spec for spec in ENGINES} | aliases


def engines_by_any_name() -> dict[str, EngineSpec]:
    """Each engine under its dialect's names, its URL schemes and its drivers' packages."""
    return engines_by_dialect() | {name: spec for spec in ENGINES for name in (*spec.schemes, *spec.packages)}


def default_drivers() -> dict[str, str]:
    return {scheme: driver for spec in ENGINES for scheme, driver in spec.default_drivers.items()}


def find_dialect(name: str) -> EngineSpec:
    """The declaration of the engine whose dialect has this name."""
    if spec := engines_by_dialect().get(name.lower()):
        return spec
    raise GateError(f"There is no dialect {name!r}. {nearest(name, engines_by_dialect())}")
