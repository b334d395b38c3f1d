"""Turn Papertrail archives into a Parquet table of worker events, which idlewise reads as it is.

    spark-submit events.py s3a://logs/papertrail/ s3a://logs/events/

The archives are read as plain lines: their messages hold quotes that a CSV reader would trip on,
and all that matters is in the JSON after the marker. Repeats are left for idlewise to drop.
"""

import argparse

from pyspark.sql import Column, DataFrame, SparkSession, functions

MARKER = "WORKER_METRICS "
# As text, so that an all-digit worker id keeps every digit.
FIELDS = ("timestamp", "eventType", "worker", "workerPoolId", "workerId", "region", "instanceType", "taskId", "runId")
REQUIRED = ("timestamp", "eventType", "workerPoolId", "workerId")
# As seconds this is the year 5138, and as milliseconds 1973. Early docker-workers logged milliseconds.
LEAST_MILLISECONDS = 10**11


def marked(lines: DataFrame) -> DataFrame:
    """One row for each marker, with null fields where the JSON after it is broken."""
    line = functions.col("value")
    bodies = functions.regexp_extract_all(line, functions.lit(MARKER + r"(\{[^{}]*\}|)"), 1)
    schema = ", ".join(f"{field} STRING" for field in FIELDS)
    found = lines.where(line.contains(MARKER)).select(functions.explode(bodies).alias("body"))
    return found.select(functions.from_json("body", schema).alias("event")).select("event.*")


def typed(events: DataFrame) -> DataFrame:
    """The same rows, with a real timestamp and a whole-number run id."""
    count = functions.expr("try_cast(timestamp AS BIGINT)")
    millis: Column = functions.when(count >= LEAST_MILLISECONDS, count).when(count > 0, count * 1000)
    sane = functions.when(millis < 1000 * LEAST_MILLISECONDS, millis)
    run = functions.expr("try_cast(runId AS INT)")
    return events.withColumns({"timestamp": functions.timestamp_millis(sane), "runId": run})


def main() -> None:
    parser = argparse.ArgumentParser(description="Turn Papertrail archives into a Parquet table of worker events.")
    parser.add_argument("archives", help="a folder or bucket, which is walked")
    parser.add_argument("out", help="a new folder for the Parquet files")
    parser.add_argument("--files", type=int, default=16, help="how many files to write (default: 16)")
    arguments = parser.parse_args()

    builder = SparkSession.builder.appName("idlewise events")
    spark = builder.config("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS").getOrCreate()
    events = typed(marked(spark.read.text(arguments.archives, recursiveFileLookup=True))).cache()
    whole = events.dropna(subset=list(REQUIRED))
    whole.repartition(arguments.files, "workerPoolId", "workerId").write.parquet(arguments.out)
    kept = whole.count()
    print(f"Wrote {kept} events to {arguments.out}; {events.count() - kept} were malformed.")


if __name__ == "__main__":
    main()
