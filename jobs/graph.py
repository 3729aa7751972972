"""spark-submit jobs/graph.py INPUT... --out EDGES.csv"""

from synthgen.cli.jobs import run

if __name__ == "__main__":
    run("graph")
