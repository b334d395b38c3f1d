"""The queries of test_sql.py that are written out, and how it knows each construct in a query."""


def lines(text):
    """One case a line. A line that is indented further goes on with the one before."""
    return [" ".join(case.split()) for case in text.strip().replace("\n        ", " ").splitlines()]


def pairs(text):
    return [tuple(case.split(" => ")) for case in lines(text)]


# The grammar gives every column a name of its own, so what names mean is tried here. One that ends in ORDER BY has
# its order compared too.
WRITTEN = lines("""
    SELECT * FROM runs
    SELECT ALL Pool, "LABEL", RUNS.size FROM Runs /* a /* nested */ comment */ ORDER BY ALL DESC;
    SELECT * EXCLUDE label, 1_000, FROM runs
    SELECT a.* EXCLUDE (label, size), b.pool FROM runs a JOIN runs b USING (task_id)
    SELECT count(*), count(b.task_id) FROM runs a LEFT JOIN runs b ON a.pool = b.pool AND b.wait_s > 90 AND a.run_id = 1
    SELECT a.task_id FROM runs a LEFT JOIN runs b ON a.priority = b.retries WHERE b.task_id IS NULL
    SELECT a.task_id, b.task_id FROM runs a, runs b, runs c WHERE a.wait_s = b.duration_s AND c.task_id = b.task_id
    SELECT a.task_id, count(b.task_id) FROM runs a LEFT JOIN runs b ON a.started BETWEEN b.started AND b.resolved
        GROUP BY 1
    SELECT a.task_id, b.task_id FROM runs a JOIN runs b ON a.run_id / a.retries <= b.run_id / b.retries
        AND a.priority * -0e0 >= b.priority * 0e0 AND a.label < b.label
    SELECT count(*) FROM runs a CROSS JOIN (runs b LEFT JOIN runs c ON b.priority = c.run_id) WHERE a.size = c.size
    SELECT * FROM (SELECT label, priority FROM runs) a FULL OUTER JOIN (SELECT retries AS priority, size FROM runs) b
        USING (priority)
    SELECT priority, a.priority, b.priority, c.* FROM runs a RIGHT JOIN (VALUES (1), (99), (NULL)) b(priority)
        USING (priority) LEFT JOIN (VALUES (99, 'x'), (1, 'y')) c(priority, word) USING (priority)
    SELECT a.*, b.* FROM (SELECT label, priority FROM runs) a FULL JOIN (VALUES (1), (99)) b(priority) USING (priority)
    SELECT * FROM (SELECT pool, size, wait_s FROM runs) NATURAL JOIN (SELECT DISTINCT size, pool, run_id FROM runs)
    SELECT pool, 100 * sum(duration_s) / sum(sum(duration_s)) OVER () AS share FROM runs GROUP BY pool ORDER BY pool
    SELECT scheduled::DATE AS day, count(*) AS n, sum(count(*)) OVER (ORDER BY day), avg(n) OVER (ORDER BY day)
        FROM runs GROUP BY day ORDER BY day
    SELECT pool, avg(wait_s) AS wait_s FROM runs GROUP BY pool HAVING wait_s > 1 AND max(wait_s) > 50 ORDER BY wait_s, 1
    SELECT sum(wait_s) AS priority FROM runs GROUP BY priority HAVING priority > 1
    SELECT -priority AS priority, task_id FROM runs WHERE priority > 0 ORDER BY priority, task_id
    SELECT -priority AS priority, task_id FROM runs ORDER BY priority + 0, runs.task_id
    SELECT priority // 2 AS priority, count(*) FROM runs GROUP BY priority
    SELECT wait_s / 60 AS minutes, minutes * 2 AS twice FROM runs WHERE minutes > 1
    SELECT label, row_number() OVER (PARTITION BY pool ORDER BY task_id) AS run_id FROM runs QUALIFY run_id = 1
    SELECT pool, rank() OVER (ORDER BY count(*) DESC) AS place FROM runs GROUP BY 1 QUALIFY place <= 2
    SELECT upper(pool), 'all' AS kind, 1 AS one, size, sum(1), count(*) + 1 FROM runs GROUP BY ALL
    SELECT 'all' AS kind, 5 AS five, count(*) FROM runs GROUP BY kind, 2
    SELECT 'all' AS kind, count(*) FROM runs WHERE false GROUP BY 1
    SELECT 1, 'x', NULL FROM runs WHERE wait_s > 50
    SELECT 7 / 2, -7 // 2, -7 % 2, 3 * 0.1 = 0.3, 2.5::INT, 2.5e0::INT, round(1.005, 2), 9007199254740993 + 0
    SELECT label FROM runs ORDER BY wait_s DESC, task_id LIMIT 7
    SELECT pool FROM runs GROUP BY pool ORDER BY count(*) DESC, pool LIMIT $least
    SELECT DISTINCT ON (pool) pool, task_id FROM runs ORDER BY pool, wait_s DESC, task_id
    SELECT DISTINCT size FROM runs ORDER BY size IS NULL, size DESC
    SELECT task_id FROM runs LIMIT 0
    SELECT task_id, CASE WHEN retries <> 0 THEN priority % retries END FROM runs
    SELECT task_id FROM runs WHERE retries <> 0 AND priority % retries = 0
    SELECT count(*) FROM runs WHERE run_id NOT IN (SELECT priority FROM runs)
    SELECT count(*) FROM runs WHERE priority NOT IN (SELECT run_id FROM runs WHERE false)
    SELECT task_id FROM runs r WHERE wait_s > (SELECT avg(wait_s) FROM runs WHERE pool = r.pool)
    SELECT pool, (SELECT count(*) FROM runs b WHERE b.pool = a.pool AND wait_s > 99) FROM runs a GROUP BY pool
    SELECT pool FROM runs GROUP BY pool HAVING count(*) > (SELECT count(*) / 5 FROM runs)
    SELECT task_id FROM runs a WHERE EXISTS (SELECT * FROM runs b WHERE b.priority = a.retries
        AND NOT EXISTS (SELECT 1 FROM runs c WHERE c.wait_s > b.duration_s AND c.pool = b.pool))
    SELECT task_id FROM runs a WHERE 2 IN (SELECT DISTINCT rank() OVER (ORDER BY wait_s) FROM runs WHERE size = a.size)
    WITH runs AS (SELECT pool, count(*) AS n FROM runs GROUP BY pool), top(name) AS (SELECT pool FROM runs WHERE n > 1)
        SELECT * FROM runs a JOIN runs b ON a.n < b.n JOIN top ON name = b.pool
    SELECT pool AS name, 1 AS n FROM runs UNION SELECT label, 0.5 FROM runs UNION ALL SELECT 'total', NULL
        ORDER BY name, n
    SELECT pool, string_agg(label, '+' ORDER BY task_id), arg_max(label, task_id) FROM runs GROUP BY pool
    SELECT task_id, arg_max(label, task_id) OVER (PARTITION BY pool) FROM runs
    SELECT quantile_disc(a.n * 10 + b.n, 0.07) FROM (SELECT row_number() OVER () AS n FROM runs LIMIT 10) a,
        (SELECT row_number() OVER () AS n FROM runs LIMIT 10) b
    SELECT max(run_id / retries) > 1e300, min(0 * run_id / 0) > 1e300, count(DISTINCT run_id / retries) FROM runs
""")

REFUSED = pairs("""
    SELECT pool, count(*) FROM runs GROUP BY ROLLUP (pool) => ROLLUP
    SELECT pool, count(*) FROM runs GROUP BY GROUPING SETS ((pool), ()) => GROUPING SETS
    SELECT pool, label FROM runs GROUP BY pool => `label` has no one value
    SELECT pool FROM runs WHERE count(*) > 1 => an aggregate cannot be used in WHERE
    SELECT pool FROM runs WHERE rank() OVER (ORDER BY pool) = 1 => a window function cannot be used in WHERE
    SELECT sum(count(*)) FROM runs => another aggregate
    SELECT pool FROM runs ORDER BY 2 => ORDER BY has the constant `2`
    SELECT pool FROM runs ORDER BY +1 => ORDER BY has the constant `+1`
    SELECT DISTINCT pool FROM runs ORDER BY wait_s => SELECT DISTINCT with ORDER BY
    SELECT pool FROM runs ORDER BY pool FETCH FIRST 2 ROWS WITH TIES => WITH TIES
    SELECT pool FROM runs a JOIN runs b ON a.task_id = b.task_id => more than one table has a column `pool`
    SELECT count(*) FROM runs a ANTI JOIN runs b ON a.pool = b.label => ANTI JOIN
    SELECT count(*) FROM runs POSITIONAL JOIN jobs => POSITIONAL JOIN
    SELECT count(*) FROM runs a JOIN runs b => JOIN runs b
    SELECT count(*) FROM runs TABLESAMPLE (10 PERCENT) => TABLESAMPLE
    SELECT count(*) FROM runs a, LATERAL (SELECT a.pool) b => LATERAL
    SELECT * FROM read_csv('runs.csv') => read_csv
    SELECT * REPLACE (1 AS pool) FROM runs => REPLACE
    SELECT label ISNULL FROM runs => ISNULL
    WITH RECURSIVE t AS (SELECT 1) SELECT * FROM t => WITH RECURSIVE
    SELECT pool FROM runs UNION BY NAME SELECT pool FROM runs => UNION BY NAME
    SELECT pool FROM runs UNION SELECT run_id FROM runs => mixing text with an integer
    SELECT sum(wait_s) OVER (ORDER BY run_id RANGE 1 PRECEDING) FROM runs => RANGE 1 PRECEDING
    SELECT sum(wait_s) OVER (ORDER BY run_id GROUPS 1 PRECEDING) FROM runs => GROUPS 1 PRECEDING
    SELECT median(wait_s) OVER (ORDER BY task_id) FROM runs => a running `median`
    SELECT lag(wait_s IGNORE NULLS) OVER (ORDER BY task_id) FROM runs => IGNORE NULLS
    SELECT first(label) FROM runs => `first`
    SELECT (SELECT max(a.wait_s) FROM runs b) FROM runs a => the outer query's `wait_s`
    SELECT 1 FROM runs WHERE run_id > ALL (SELECT priority FROM runs) => ALL
    SELECT 1 FROM runs WHERE started > now() => `now`
    SELECT started + INTERVAL 1 MONTH FROM runs => INTERVAL 1 MONTH
    SELECT 1 FROM runs WHERE started > '2025-01-01 00:00+02:00' => cannot be read as a time
    SELECT 1 FROM runs WHERE priority = '1.5' => cannot be read as an integer
    SELECT 1 FROM runs WHERE priority => where a condition is needed
    SELECT label::DATE FROM runs => a cast from text to a date
    SELECT regexp_matches(label, '[[:alpha:]]') FROM runs => the pattern
    SELECT 2 ^ 3 => `^`
    SELECT 1; SELECT 2 => more than one statement
    DELETE FROM runs => DELETE
""")

FAILING = pairs("""
    SELECT 9223372036854775807 + run_id FROM runs => overflows
    SELECT sum(4611686018427387904 + run_id) FROM runs => overflows
    SELECT sum(4611686018427387904 + run_id) FROM runs GROUP BY pool => overflows
    SELECT sum(4611686018427387904) OVER (ORDER BY task_id) FROM runs => overflows
    SELECT priority % retries FROM runs => divides by zero
    SELECT label::INT FROM runs => does not fit
    SELECT (wait_s * 1e9)::INT FROM runs => does not fit
    SELECT 123456789012345678 * 1.0 % 10 => more than 15 digits
    SELECT (SELECT pool FROM runs) => more than one row
""")

# Each variant of sqlparser's syntax that src/query/check names, and a pattern that finds it in a query.
CONSTRUCTS = {
    f"{syntax}::{variant}": pattern
    for syntax, variants in {
        "BinaryOperator": r"""And=\)\sAND\s Or=\sOR\s Plus=\w\s\+\s Minus=\w\s-\s Multiply=\w\s\*\s Divide=\s/\s
            DuckIntegerDivide=\s//\s Modulo=\s%\s StringConcat=\|\| Eq=\s=\s NotEq=<> Lt=\s<\s
            LtEq=<= Gt=\s>\s GtEq=>=""",
        "CastKind": r"Cast=\bCAST\( DoubleColon=:: TryCast=TRY_CAST\(",
        "CeilFloorKind": r"DateTimeField=floor\(",
        "DataType": r"""BigInt=BIGINT Int=::INT\b Integer=INTEGER Double=::DOUBLE DoublePrecision=DOUBLE\sPRECISION
            Float=FLOAT Real=REAL Decimal=DECIMAL Numeric=NUMERIC Text=TEXT Varchar=VARCHAR String=STRING
            Boolean=BOOLEAN Bool=BOOL\b Date=::DATE\b Timestamp=::TIMESTAMP Datetime=DATETIME Interval=::INTERVAL""",
        "DateTimeField": r"NoDateTime=ceil\(",
        "Distinct": r"All=SELECT\sALL Distinct=SELECT\sDISTINCT\s(?!ON) On=DISTINCT\sON",
        "DuplicateTreatment": r"Distinct=count\(DISTINCT",
        "ExactNumberInfo": r"None=NUMERIC\b Precision=DECIMAL\(\d+\) PrecisionAndScale=DECIMAL\(\d+,",
        "ExcludeSelectItem": r"Single=EXCLUDE\s\w Multiple=EXCLUDE\s\(",
        "Expr": r"""Between=BETWEEN\s\( BinaryOp=\s\+\s Case=CASE Cast=CAST Ceil=ceil\( CompoundIdentifier=\w\.pool
            Exists=EXISTS Extract=extract\(\w+\sFROM Floor=floor\( Function=abs\( Identifier=\spool ILike=ILIKE
            Like=\sLIKE
            InList=IN\s\(\d InSubquery=IN\s\(SELECT Interval=INTERVAL\s' IsDistinctFrom=IS\sDISTINCT IsNull=IS\sNULL
            IsNotDistinctFrom=IS\sNOT\sDISTINCT IsFalse=IS\sFALSE IsNotFalse=IS\sNOT\sFALSE IsNotNull=IS\sNOT\sNULL
            IsTrue=IS\sTRUE IsNotTrue=IS\sNOT\sTRUE Nested=\(\( Position=position\( Subquery=>\s\(SELECT Trim=trim\(
            Substring=substring\(.*\sFOR\s TypedString=DATE\s' UnaryOp=,\s-\s Value=\d""",
        "FunctionArg": r"Unnamed=sum\(\w",
        "FunctionArgExpr": r"Expr=sum\(\w Wildcard=count\(\*\)",
        "FunctionArgumentClause": r"OrderBy='\sORDER\sBY",
        "FunctionArguments": r"List=sum\(\w None=sum\(\w+\)",
        "GroupByExpr": r"All=GROUP\sBY\sALL Expressions=GROUP\sBY\spool",
        "JoinConstraint": r"On=\sON\s Using=USING Natural=NATURAL None=CROSS\sJOIN",
        "JoinOperator": r"""Join=\b[a-z]\d*\sJOIN Inner=INNER\sJOIN Left=LEFT\sJOIN LeftOuter=LEFT\sOUTER
            Right=RIGHT\sJOIN RightOuter=RIGHT\sOUTER FullOuter=FULL\s CrossJoin=CROSS\sJOIN""",
        "LimitClause": r"LimitOffset=LIMIT\s\d+\sOFFSET",
        "NamedWindowExpr": r"WindowSpec=WINDOW\s",
        "OrderByKind": r"All=ORDER\sBY\sALL Expressions=ORDER\sBY\s\d",
        "SelectFlavor": r"Standard=SELECT",
        "SelectItem": r"UnnamedExpr=SELECT\spool, ExprWithAlias=\sAS\sx Wildcard=SELECT\s\* QualifiedWildcard=\.\*",
        "SelectItemQualifiedWildcardKind": r"ObjectName=\w\.\*",
        "SetExpr": r"Select=SELECT Query=(UNION|EXCEPT|INTERSECT|ALL)\s\( SetOperation=UNION Values=VALUES",
        "SetOperator": r"Union=UNION Intersect=INTERSECT Except=EXCEPT",
        "SetQuantifier": r"All=EXCEPT\sALL Distinct=UNION\sDISTINCT None=UNION\sSELECT",
        "Statement": r"Query=SELECT",
        "TableFactor": r"Table=FROM\sruns Derived=FROM\s\(SELECT NestedJoin=JOIN\s\(runs",
        "TimezoneInfo": r"None=TIMESTAMP\s'",
        "TrimWhereField": r"Both=BOTH Leading=LEADING Trailing=TRAILING",
        "UnaryOperator": r"Not=NOT\s\( Minus=,\s-\s Plus=,\s\+\s",
        "Value": r"Null=\(0,\sNULL Boolean=\btrue Number=\d SingleQuotedString='a' Placeholder=\$least",
        "WindowFrameBound": r"CurrentRow=CURRENT\sROW Preceding=\d\sPRECEDING Following=\d\sFOLLOWING",
        "WindowFrameUnits": r"Rows=ROWS\sBETWEEN Range=RANGE\s",
        "WindowType": r"WindowSpec=OVER\s\( NamedWindow=OVER\sw",
    }.items()
    for variant, pattern in (entry.split("=", 1) for entry in variants.split())
}
