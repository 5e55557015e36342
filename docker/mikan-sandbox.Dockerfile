# A sandbox image with the tools that agents reach for. They are all under /usr, because mikan gives each
# conversation a home directory of its own, which would hide anything installed in the image's.
#
#   docker build -t mikan-sandbox -f docker/mikan-sandbox.Dockerfile docker
ARG BASE=debian:trixie-slim
FROM ${BASE}

RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        bash ca-certificates curl file gh git jq less nodejs npm openssh-client procps \
        python-is-python3 python3 python3-pip python3-venv ripgrep tini unzip xz-utils \
    && rm -rf /var/lib/apt/lists/*

ENV LANG=C.UTF-8
WORKDIR /workspace

# As it is, the image also serves the container: mode: it waits, and its init reaps orphans.
ENTRYPOINT ["tini", "-s", "--"]
CMD ["sleep", "infinity"]
