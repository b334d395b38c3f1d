"""Makes up queries from a seed, for test_sql.py. Each has one right answer, whatever order an engine works in.

That needs care in three places. Whatever is summed is a multiple of a power of two, so that sums are exact. A value
whose last digits depend on the engine is `rough`, and is only ever printed. And wherever the order of rows matters,
ties are broken by a key.
"""

import random
import re
from dataclasses import dataclass, field


def forms(text):
    """One form a line, or several with ` ; ` between them. `{int}` stands for any expression of that type."""
    return [form.strip() for line in text.strip().splitlines() for form in line.split(" ; ")]


def each(form, words):
    return [form.replace("@", word) for word in words.split()]


CONSTANTS = {
    "int": forms("0 ; 1 ; 2 ; 3 ; 7 ; -1 ; -4 ; 10 ; 1_000"),
    "num": forms("0.5e0 ; 2.5e0 ; -1.5e0 ; 60e0 ; 0e0"),
    "real": forms("1e-1 ; 2.5e0 ; 49e0"),
    "dec": forms("0.1 ; 0.3 ; 2.5 ; -1.5 ; 1.005 ; 100.0 ; .25"),
    "text": forms("'a' ; 'build' ; '' ; ' pad ' ; 'É' ; 'it''s' ; '-' ; '12' ; 'p/a'"),
    "flag": forms("true ; false"),
    "time": forms("TIMESTAMP '2024-12-31 12:00:00' ; '2025-01-01T00:00:00Z'::TIMESTAMP ; DATETIME '2024-02-29 23:59'"),
    "date": forms("DATE '2025-01-01' ; CAST('2024-12-30' AS DATE)"),
    "span": forms("INTERVAL '90 minutes' ; INTERVAL 1 DAY ; INTERVAL '2' HOUR ; '1 week 30 seconds'::INTERVAL"),
}
TYPES = list(CONSTANTS)
SQL_TYPES = dict(
    zip(TYPES, "BIGINT DOUBLE DOUBLE DECIMAL(18,3) VARCHAR BOOLEAN TIMESTAMP DATE INTERVAL".split(), strict=True)
)
# Arguments that have to be constants, or to stay in a range.
WORDS = {
    "small": forms("0 ; 1 ; 2 ; 3 ; 5 ; -1 ; -2 ; -9"),
    "count": forms("1 ; 2 ; 3 ; 7"),
    "places": forms("0 ; 1 ; 2 ; -1"),
    "share": forms("0 ; 0.07 ; 0.1 ; 0.25 ; 0.3 ; 0.5 ; 0.7 ; 0.9 ; 0.95 ; 1"),
    "cmp": forms("= ; <> ; != ; < ; <= ; > ; >= ; IS DISTINCT FROM ; IS NOT DISTINCT FROM"),
    "not": ["", "NOT"],
    "like": forms(r"'%' ; '_' ; 'b%' ; '%t%' ; '%-_' ; '' ; 'é%' ; '%.%' ; '%s%t%x' ; 'B___D' ; '%\%' ; 'p/_'"),
    "regex": forms(r"'(\d+)' ; '^(\w+)-' ; '(?i)(B.)' ; '([^a-z]|t$)' ; '(\s|\.)' ; '\b(\S{2})' ; '(\D\W)' ; '(x*)'"),
}

SCALARS = {
    "int": forms("""
        {int} + {int} ; {int} - {int} * {int} ; - {int} ; + {int} ; {int} // nullif({int}, 0) ; {int} % nullif({int}, 0)
        mod({int}, 3) ; abs({int}) ; sign({num}) ; round({int}, {places}) ; trunc({int}) ; {flag}::INT
        CAST({num} AS BIGINT) ; CAST({dec} AS BIGINT) ; TRY_CAST({real} * 1e8 AS INTEGER)::BIGINT
        TRY_CAST(replace({text}, '.', 'z') AS BIGINT) % 1000 ; CASE WHEN {int} = 0 THEN 0 ELSE 1 END ; {date} - {date}
        strpos({text}, {text}) ; instr({text}, 't') ; position({text} IN {text}) ; datepart('hours', {time})
        extract(hour FROM {time}) ; extract(dow FROM {date}) ; datediff('day', {date}, {time})
    """)
    + each("@({text})", "length len char_length")
    + each("@({time})", "year quarter month week day dayofweek isodow hour minute second")
    + each("date_part('@', {time})", "year isoyear quarter month week day doy dow isodow hour minute second")
    + each("date_diff('@', {time}, {time})", "second minute hour day month quarter year")
    + ["date_diff('millisecond', {time}, {time}) // 1000"],
    "num": forms("""
        {num} + {int} ; {num} - {num} ; {num} * {small} ; - {num} ; {num} / 4 ; {int} / 2 ; {num} % 8 ; {num} // 2
        abs({num}) ; round({num}) ; floor({num} / 49) ; ceil({num}) ; ceiling({num} / 3) ; floor({int}) ; trunc({num})
        {int}::DOUBLE ; CAST({flag} AS DOUBLE PRECISION) ; epoch({span}) ; extract(epoch FROM {span})
        coalesce({int}, {num}) ; ({int} % 64)::FLOAT::DOUBLE ; ({int} % 64)::REAL::DOUBLE
    """),
    "real": forms("""
        {num} / {num} ; {int} / {int} ; {real} + {real} ; {real} * {dec} ; {dec} / 3 ; {num} % {num} ; {num} / 49
        round({real}, {places}) ; sqrt({num}) ; {dec}::DOUBLE ; epoch({time}) ; date_part('epoch', {date})
        TRY_CAST({text} AS DOUBLE) ; 100.0 * {int} / nullif({int}, 0)
    """),
    "dec": forms("""
        {int} * 0.1 ; {dec} + {dec} ; {dec} - {int} ; {dec} * 1.5 ; - {dec} ; {dec} % 0.3 ; abs({dec}) ; floor({dec})
        ceil({dec}) ; trunc({dec}) ; round({dec}, {places}) ; round({dec}) ; CAST({num} AS DECIMAL(12, 1))
        {num}::NUMERIC ; {dec}::DECIMAL(15, 2) ; TRY_CAST({int} AS DECIMAL(2)) ; coalesce({int}, {dec})
    """),
    "text": forms(r"""
        {text} || {text} ; {text} || {int} + 1 ; concat({text}, {int}, {flag})
        concat_ws({text}, {text}, {text}, {int})
        lower({text}) ; upper({text}) ; trim({text}) ; ltrim({text}) ; rtrim({text}, 'dx') ; trim({text}, 'bt')
        trim(BOTH 'b' FROM {text}) ; trim(LEADING 'tb' FROM {text}) ; trim(TRAILING 'd' FROM {text})
        substr({text}, {small}) ; substr({text}, {small}, {small}) ; substring({text} FROM {count} FOR {count})
        substring({text}, {int} % 9, 2) ; left({text}, {small}) ; right({text}, {small}) ; replace({text}, {text}, '+')
        split_part({text}, '-', {small}) ; split_part({text}, {text}, {small}) ; lpad({text}, {small}, '0')
        rpad({text}, 7, 'éx') ; {int}::VARCHAR ; CAST(({num} + 0.25e0) AS TEXT) ; {flag}::STRING ; {time}::TEXT
        {date}::TEXT ; ({int} * 1.50)::TEXT ; ({int} * 1e15 + 1e-6)::TEXT ; regexp_extract({text}, {regex})
        regexp_extract({text}, {regex}, 1) ; regexp_replace({text}, {regex}, '<\1$>') ; dayname({time})
        regexp_replace({text}, {regex}, '_', 'g') ; strftime({time}, '%Y-%m-%d %H:%M:%S') ; strftime('%j %%', {date})
        strftime({time}, '%y %I %p %a %A %b %B %u %w %G %V')
    """),
    "flag": forms(r"""
        {flag} AND {flag} ; {flag} OR {flag} ; NOT {flag} ; {flag} OR {flag} AND NOT {flag} ; {flag} IS TRUE
        {flag} IS NOT TRUE ; {flag} IS FALSE ; {flag} IS NOT FALSE ; {int} {cmp} {num} ; {int} * 0.1 {cmp} {dec}
        {int} {cmp} {int} AND {text} {cmp} {text} OR {flag} ; {time} {cmp} {date} ; {time} >= '2024-12-31 06:00'
        {date} = '2024-12-31' ; {int} < '3' ; {int} > $least ; {int} {not} IN (1, 2, 7) ; {int} {not} IN (0, NULL)
        {num} {not} IN (0, 1.5, 49) ; {text} {not} IN ('build', 'p/a', '') ; {int} = NULL ; {int}::BOOLEAN ; {num}::BOOL
        {text} {not} LIKE {like} ; {text} {not} ILIKE {like} ; {text} LIKE {text} || '%' ; {text} LIKE '%!%%' ESCAPE '!'
        {flag} = {text} LIKE {like} ; {flag} = {int} IN (1, 2) ; starts_with({text}, {text}) ; ends_with({text}, 'd')
        contains({text}, {text}) ; regexp_matches({text}, {regex}) ; {int} < {int} ; {int} >= {int} ; {num} <= {num}
        {int} <> {int} ; {int} IS DISTINCT FROM {int} AND {flag} ; {text} IS NOT DISTINCT FROM {text} OR {flag}
    """),
    "time": forms("""
        {time} + {span} ; {time} - {span} ; {span} + {date} ; {date}::TIMESTAMP ; date_trunc('month', {date})
        time_bucket(INTERVAL '7 minutes', {time}) ; time_bucket(INTERVAL 5 DAY, {time}) ; coalesce({date}, {time})
    """)
    + each("date_trunc('@', {time})", "millisecond second minute hour day week month quarter year"),
    "date": forms("{time}::DATE ; date({time}) ; {date} + {small} ; {date} - {count}"),
    "span": forms("""
        {time} - {time} ; {time} - {date} ; {span} + {span} ; {span} - {span} ; {span} * {small} ; {count} * {span}
        to_seconds({num}) ; INTERVAL ({int}) MINUTE ; - {span}
    """),
    "rough": forms("power({num}, 2) ; pow(2, {int} % 9) ; exp({num} % 8)") + each("@({num})", "ln log log10 log2"),
}
for kind in TYPES:
    SCALARS[kind] += forms(
        """
        CASE WHEN {flag} THEN {@} WHEN {flag} THEN NULL ELSE {@} END
        CASE {int} WHEN {int} THEN {@} WHEN 1 THEN {@} END
        coalesce({@}, {@}, {@}) ; ifnull({@}, {@}) ; nullif({@}, {@}) ; if({flag}, {@}, {@}) ; greatest({@}, {@}, {@})
        least({@}, {@})
        """.replace("@", kind)
    )
    SCALARS["flag"] += forms(
        """
        {@} {cmp} {@} ; {@} IS NULL ; {@} IS NOT NULL ; {@} {not} BETWEEN {@} AND {@} ; {@} {not} IN ({@}, {@})
        """.replace("@", kind)
    )

# Those that a frame of any kind can take. `~` is where FILTER and OVER go.
CARRIED = {
    "int": forms("""
        count(*)~ ; count(1)~ ; count({text})~ ; count(NULL)~ ; sum({int})~ ; sum(1)~ ; sum({flag})~ ; max(2)~
        count_if({flag})~
    """),
    "num": forms("sum({num})~ ; sum(0.5e0)~"),
    "real": forms("avg({num})~ ; mean({int} / 2)~ ; avg(3)~"),
    "dec": forms("sum({dec})~"),
    "flag": forms("bool_and({flag})~ ; bool_or({flag})~"),
    "rough": forms("avg({int})~ ; avg({dec})~ ; sum({num} / 7)~ ; sum({int} / {int})~"),
}
# DuckDB's mean of intervals is off by some microseconds.
CARRIED["rough"] += ["epoch(avg({span})~) / 1000"]
for kind in TYPES:
    CARRIED[kind] = CARRIED.get(kind, []) + each(f"@({{{kind}}})~", "min max")
# Those that need a frame with two bounds, or a whole partition.
BOUNDED = {
    "int": forms("quantile_disc({int}, {share})~ ; quantile(4, 0.5)~"),
    "num": forms("median({num})~ ; median({int})~ ; quantile_disc({num}, {share})~"),
    "text": forms("quantile_disc({text}, {share})~"),
    "time": forms("quantile_disc({time}, {share})~"),
    "real": forms("quantile_disc({real}, {share})~"),
    "rough": forms("quantile_cont({num}, {share})~ ; epoch(median({span})~) ; stddev(2)~ ; median({num} / {int})~")
    + each("@({num})~", "var_samp variance var_pop stddev_samp stddev stddev_pop"),
}
WHOLE = {
    "int": forms("count(DISTINCT {text})~ ; count(DISTINCT {num})~ ; sum(DISTINCT {int})~ ; count(DISTINCT 1)~"),
    "real": forms("avg(DISTINCT {num})~"),
}
# Those that only groups take. `{key}` tells any two rows apart, and `{same}` is one expression used twice.
GROUPED = {
    "int": each("@({int}, {key})~", "arg_min arg_max") + ["any_value(7)~"],
    "num": forms("percentile_disc({share}) WITHIN GROUP (ORDER BY {num} + 0)~"),
    "text": forms("""
        min_by({text}, {key})~ ; max_by({text}, nullif({key}, {key}))~ ; string_agg({text}, '|' ORDER BY {key} DESC)~
        string_agg({text} ORDER BY {int} + 0 NULLS FIRST, {key})~ ; string_agg(DISTINCT {same}, ', ' ORDER BY {same})~
    """),
    "rough": forms("percentile_cont({share}) WITHIN GROUP (ORDER BY {int} + 0)~"),
}
RANKS = {"int": forms("rank()~ ; dense_rank()~"), "real": forms("percent_rank()~ ; cume_dist()~")}
# Those that need the rows in one order.
PLACED = {"int": forms("row_number()~ ; ntile({count})~ ; lag({int}, 0)~ ; lead({int}, {count}, -1)~")}
for kind in TYPES:
    PLACED[kind] = PLACED.get(kind, []) + forms(
        "lag({@})~ ; lead({@}, {count})~ ; first_value({@})~ ; last_value({@})~ ; nth_value({@}, {count})~".replace(
            "@", kind
        )
    )
PLACED["text"] += ["lag({text}, 2, {text})~"]

PEER_FRAMES = forms("""
    RANGE UNBOUNDED PRECEDING ; RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING
    RANGE BETWEEN CURRENT ROW AND CURRENT ROW ; ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
""") + ["", ""]
SLIDING_FRAMES = forms("""
    ROWS 2 PRECEDING ; ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING ; ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING
    ROWS BETWEEN CURRENT ROW AND 2 FOLLOWING ; ROWS BETWEEN 1 FOLLOWING AND 4 FOLLOWING ; ROWS CURRENT ROW
""")
RUNNING_FRAMES = forms("""
    ROWS UNBOUNDED PRECEDING ; ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ROWS BETWEEN UNBOUNDED PRECEDING AND 2 FOLLOWING ; ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING
""")
DIRECTIONS = ["", "", " ASC", " DESC", " DESC", " NULLS FIRST", " DESC NULLS FIRST", " DESC NULLS LAST"]
JOINS = forms("JOIN ; INNER JOIN ; LEFT JOIN ; LEFT OUTER JOIN ; RIGHT JOIN ; RIGHT OUTER JOIN ; FULL JOIN")
EQUALITIES = forms("= ; = ; = ; IS NOT DISTINCT FROM")
ORDERS = forms("< ; <= ; > ; >=")
SET_OPERATIONS = forms("UNION ; UNION ALL ; UNION DISTINCT ; INTERSECT ; INTERSECT ALL ; EXCEPT ; EXCEPT ALL")

RUNS = {
    **dict.fromkeys(["pool", "label", "size", "worker_id"], "text"),
    **dict.fromkeys(["run_id", "priority", "retries"], "int"),
    **dict.fromkeys(["duration_s", "wait_s"], "num"),
    **dict.fromkeys(["scheduled", "started", "resolved"], "time"),
}
# The tables have no column of these types.
MADE_OF_COLUMNS = {
    "real": "{num} / 3",
    "dec": "{int} * 0.25",
    "flag": "{int} > 1",
    "date": "{time}::DATE",
    "span": "{time} - {time}",
}


@dataclass
class Scope:
    """What an expression can read: SQL for each value, with its type."""

    columns: list
    # Text that is not NULL and differs for any two rows, if there is any.
    key: str | None = None
    # In a grouped query, the rows that aggregates read.
    rows: "Scope | None" = None
    named_windows: list = field(default_factory=list)


def narrowed(sql, kind):
    """DuckDB's sums have 38 digits, and it drops the decimals of whatever is then set beside them."""
    return f"({sql})" + {"int": "::BIGINT", "dec": "::DECIMAL(18, 6)"}.get(kind, "")


def listed(table):
    return [(kind, form) for kind, kind_forms in table.items() for form in kind_forms]


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.names = 0

    def chance(self, share):
        return self.random.random() < share

    def name(self, letter):
        self.names += 1
        return f"{letter}{self.names}"

    def fill(self, form, scope, depth):
        same = f"lower({self.value('text', scope, 0)})" if "{same}" in form else None

        def part(found):
            word = found[1]
            if word in ("key", "same"):
                return scope.key if word == "key" else same
            return self.pick(WORDS[word]) if word in WORDS else self.value(word, scope, depth)

        return re.sub(r"\{([a-z]+)\}", part, form)

    def value(self, kind, scope, depth):
        if depth > 0 and self.chance(0.6):
            return f"({self.fill(self.pick(SCALARS[kind]), scope, depth - 1)})"
        if scope.rows and self.chance(0.6):
            return narrowed(self.aggregate(kind, scope.rows), kind)
        columns = [sql for sql, its_kind in scope.columns if its_kind == kind]
        if columns and self.chance(0.85):
            return self.pick(columns)
        if not columns and kind in MADE_OF_COLUMNS and self.chance(0.85):
            return f"({self.fill(MADE_OF_COLUMNS[kind], scope, 0)})"
        return f"NULL::{SQL_TYPES[kind]}" if self.chance(0.1) else f"({self.pick(CONSTANTS[kind])})"

    def filter(self, scope):
        return f" FILTER (WHERE {self.value('flag', scope, 1)})" if self.chance(0.2) else ""

    def aggregate(self, kind, rows, form=None):
        choices = [form for table in (CARRIED, CARRIED, BOUNDED, WHOLE, GROUPED) for form in table.get(kind, [])]
        form = form or self.pick([form for form in choices if rows.key or "{key}" not in form])
        return self.fill(form.replace("~", self.filter(rows)), rows, self.pick([0, 0, 1]))

    def varying(self, scope):
        """An expression that is no constant, as a bare one would be taken for a column's number."""
        sql, kind = self.pick(scope.columns) if scope.columns else (self.aggregate("int", scope.rows), "int")
        return (sql, kind) if self.chance(0.6) else (f"coalesce({sql}, {self.value(kind, scope, 1)})", kind)

    def sort_keys(self, scope):
        return [self.varying(scope)[0] + self.pick(DIRECTIONS) for _ in range(self.pick([1, 1, 2]))]

    def window(self, kind, scope, table=None, form=None):
        tables = [CARRIED, CARRIED, CARRIED, WHOLE, RANKS] + [BOUNDED, PLACED] * bool(scope.key)
        table = table or self.pick([table for table in tables if kind in table])
        frames = PEER_FRAMES + (SLIDING_FRAMES + RUNNING_FRAMES) * bool(scope.key)
        frame = "" if table in (RANKS, WHOLE) else self.pick(SLIDING_FRAMES if table is BOUNDED else frames)
        order = self.sort_keys(scope)
        if table is PLACED or frame in SLIDING_FRAMES + RUNNING_FRAMES:
            order.append(scope.key)
        if table is WHOLE or (table is not PLACED and self.chance(0.25)):
            order, frame = [], ""
        partition = f"PARTITION BY {self.varying(scope)[0]}" if self.chance(0.6) else ""
        rest = (f" ORDER BY {', '.join(order)} " if order else "") + frame
        over = f"({partition}{rest})"
        if self.chance(0.15):
            name, is_whole = self.name("w"), self.chance(0.5)
            scope.named_windows.append(f"{name} AS {over if is_whole else f'({partition})'}")
            over = name if is_whole else f"({name} {rest})"
        clause = "" if table in (RANKS, PLACED) else self.filter(scope)
        return self.fill(form or self.pick(table[kind]), scope, self.pick([0, 0, 1])).replace(
            "~", f"{clause} OVER {over}"
        )

    def table(self, depth):
        alias = self.name("t")
        if depth > 0 and self.chance(0.3):
            kinds = ["text", "int", *self.random.sample(TYPES, 3)]
            names = [f"c{place}" for place in range(len(kinds))]
            columns = [(f"{alias}.{name}", kind) for name, kind in zip(names, kinds, strict=True)]
            return f"({self.query(kinds, depth - 1)}) AS {alias}({', '.join(names)})", Scope(columns)
        columns = [(f"{alias}.{name}", kind) for name, kind in RUNS.items()]
        return f"{self.pick(['runs'] * 6 + ['few'] * 3 + ['none'])} {alias}", Scope(columns, f"{alias}.task_id")

    def link(self, left, right):
        """A condition on both sides, and mostly an equality."""
        parts = []
        for operators in self.pick([[EQUALITIES]] * 4 + [[ORDERS], [ORDERS] * 2, [EQUALITIES] * 2]):
            kind = self.pick(["text", "int", "time", *TYPES])
            sides = [self.value(kind, left, self.pick([0, 0, 1])), self.value(kind, right, 0)]
            self.random.shuffle(sides)
            parts.append(f" {self.pick(operators)} ".join(sides))
        both = Scope(left.columns + right.columns)
        parts += [self.value("flag", self.pick([left, right, both]), 1) for _ in range(self.pick([0, 1, 1, 2]))]
        return self.pick([" AND "] * 7 + [" OR "]).join(parts)

    def source(self, depth):
        sql, scope = self.table(depth)
        for _ in range(self.pick([0, 0, 1, 1, 2]) if depth else 0):
            table, right = self.table(depth - 1)
            sql += f" {self.pick(JOINS)} {table} ON {self.link(scope, right)}"
            key = scope.key and right.key and f"concat({scope.key}, '/', {right.key})"
            scope = Scope(scope.columns + right.columns, key)
        return sql, scope

    def subquery(self, kind, outer):
        """A subquery as a value. Most read the row around them."""
        table, inner = self.table(0)
        condition = self.link(outer, inner) if self.chance(0.7) else self.value("flag", inner, 1)
        rest = f"FROM {table} WHERE {condition}"
        if kind == "flag" and self.chance(0.8):
            sought, negation = self.pick(TYPES), self.pick(WORDS["not"])
            grouping = self.pick(["", "", f" GROUP BY {self.varying(inner)[0]} HAVING count(*) > 1"])
            if self.chance(0.4):
                return f"{negation} EXISTS (SELECT 1 {rest}{grouping})"
            offered = self.aggregate(sought, inner) if grouping else self.value(sought, inner, 1)
            return f"{self.value(sought, outer, 0)} {negation} IN (SELECT {offered} {rest}{grouping})"
        if self.chance(0.3):
            order = ", ".join([*self.sort_keys(inner), inner.key])
            return f"(SELECT {self.value(kind, inner, 1)} {rest} ORDER BY {order} LIMIT 1)"
        return f"(SELECT {self.aggregate(kind, inner)} {rest})"

    def grouping(self, rows):
        keys = [self.varying(rows) for _ in range(self.pick([0, 1, 1, 2]))]
        texts = [f"coalesce({sql}::TEXT, '?')" for sql, kind in keys if kind in ("text", "int", "time")]
        key = f"concat({', 0, '.join(texts)})" if keys and len(texts) == len(keys) else None
        clause = f" GROUP BY {', '.join(sql for sql, _ in keys)}" if keys else ""
        scope = Scope(keys, key, rows)
        if not keys or self.chance(0.3):
            clause += f" HAVING count(*) >= 0 AND ({self.value('flag', scope, 1)} OR {self.pick(['true', 'false'])})"
        return clause, scope

    def select(self, kinds, depth):
        source, scope = self.source(depth)
        rest = f" FROM {source}"
        if self.chance(0.5):
            has_subquery = depth and self.chance(0.35)
            rest += f" WHERE {self.subquery('flag', scope) if has_subquery else self.value('flag', scope, 2)}"
        if self.chance(0.4):
            clause, scope = self.grouping(scope)
            rest += clause
        has_windows = self.chance(0.35)

        def column(kind):
            if has_windows and self.chance(0.6):
                return narrowed(self.window(kind, scope), kind)
            if kind == "rough":
                return self.aggregate(kind, scope.rows) if scope.rows else self.fill(self.pick(SCALARS[kind]), scope, 1)
            if depth and not scope.rows and self.chance(0.1):
                return narrowed(self.subquery(kind, scope), kind)
            return self.value(kind, scope, 2)

        columns = ", ".join(f"{column(kind)} AS {self.name('x')}" for kind in kinds)
        qualify = f" QUALIFY {self.window('int', scope)} <= 2" if has_windows and self.chance(0.3) else ""
        distinct = "DISTINCT " if "rough" not in kinds and self.chance(0.15) else ""
        return f"SELECT {distinct}{columns}{rest}{window_clause(scope)}{qualify}"

    def ordering(self, kinds):
        places = self.random.sample(range(1, len(kinds) + 1), len(kinds))
        cut = self.pick(["", "", " LIMIT 5", " LIMIT 9 OFFSET 2", " OFFSET 3", " FETCH FIRST 4 ROWS ONLY"])
        return f" ORDER BY {', '.join(f'{place}{self.pick(DIRECTIONS)}' for place in places)}{cut}"

    def query(self, kinds, depth):
        sql = self.select(kinds, depth)
        for _ in range(self.pick([0] * 7 + [1, 1, 2])):
            # A side that shares rows with the first gives INTERSECT and EXCEPT something to find.
            other = f"({sql}{self.ordering(kinds)})" if self.chance(0.5) else self.select(kinds, 0)
            sql += f" {self.pick(SET_OPERATIONS)} {other}"
        return sql + (self.ordering(kinds) if self.chance(0.2) else "")

    def whole_query(self):
        """The SQL, and whether it fixes the order of its rows."""
        kinds = [self.pick(TYPES + ["int", "text", "num"]) for _ in range(self.pick([1, 2, 3, 4]))]
        if self.chance(0.15):
            return self.select([*kinds, "rough"], 2), False
        sql = self.query(kinds, 2)
        if self.chance(0.4):
            return f"SELECT * FROM ({sql}){self.ordering(kinds)}", True
        return sql, False

    def every_form(self, size=10):
        """Queries in which each expression, aggregate and window function above is a column of its own."""

        def batches(table):
            entries = listed(table)
            self.random.shuffle(entries)
            return [entries[start : start + size] for start in range(0, len(entries), size)]

        def rows():
            return Scope(list(RUNS.items()), "task_id")

        for batch in batches(SCALARS):
            yield f"SELECT task_id, {', '.join(self.fill(form, rows(), 0) for _, form in batch)} FROM runs"
        for batch in (batch for table in (CARRIED, BOUNDED, WHOLE, GROUPED) for batch in batches(table)):
            columns = ", ".join(self.aggregate(kind, rows(), form) for kind, form in batch)
            yield f"SELECT pool, size, {columns} FROM runs GROUP BY pool, size"
            yield f"SELECT {columns} FROM runs"
            yield f"SELECT {columns} FROM none"
        for table in (CARRIED, BOUNDED, WHOLE, RANKS, PLACED):
            for batch in batches(table):
                scope = rows()
                columns = ", ".join(self.window(kind, scope, table, form) for kind, form in batch)
                yield f"SELECT task_id, {columns} FROM runs{window_clause(scope)}"


def window_clause(scope):
    return f" WINDOW {', '.join(scope.named_windows)}" if scope.named_windows else ""


def with_tables(sql):
    """Defines the small table and the empty one, for a query that reads them."""
    tables = {"few": "SELECT * FROM runs WHERE task_id < 't08'", "none": "SELECT * FROM runs WHERE run_id < 0"}
    read = [f"{name} AS ({rows})" for name, rows in tables.items() if re.search(rf"\b{name}\b", sql)]
    return f"WITH {', '.join(read)} {sql}" if read else sql
