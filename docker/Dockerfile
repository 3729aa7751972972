# From the repository's root:  docker build --file docker/Dockerfile --tag synthgen .
ARG BASE=debian:bookworm-slim
FROM ${BASE}

# hadolint ignore=DL3008
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ca-certificates default-jre-headless procps python3-venv tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH

WORKDIR /opt/synthgen
COPY pyproject.toml README.md LICENSE ./
COPY synthgen synthgen
ARG EXTRAS=mpi,spark
# pip's own settings, for a mirror or for PyTorch's smaller CPU build. They stay in the image's history: no passwords.
ARG PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_FIND_LINKS PIP_CERT PIP_COMPILE PIP_CACHE_DIR=/tmp/pip
# hadolint ignore=DL3013,DL3042
RUN pip install ".[${EXTRAS}]" mpich && rm -rf /tmp/pip
COPY jobs jobs

# Compiled kernels are cached in the home folder, which must also serve a user given with --user.
ARG UID=1000
RUN useradd --no-log-init --uid "${UID}" --home-dir /home/synthgen synthgen \
    && install -d -o synthgen -m 1777 /home/synthgen /work \
    && install -d -o synthgen -m 700 /cluster
ENV HOME=/home/synthgen PYSPARK_PYTHON=/opt/venv/bin/python
USER ${UID}
WORKDIR /work
CMD ["synthgen", "--help"]
