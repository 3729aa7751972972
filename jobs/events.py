"""spark-submit jobs/events.py INPUT... --out DIR"""

from synthgen.cli.jobs import run

if __name__ == "__main__":
    run("events")
