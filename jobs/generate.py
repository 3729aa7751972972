"""spark-submit jobs/generate.py MODEL --out DIR --scenarios N --bars T --seed S"""

from synthgen.cli.jobs import run

if __name__ == "__main__":
    run("generate")
