FROM node:22-bookworm-slim AS node

FROM python:3.11-slim-bookworm AS build
COPY --from=node /usr/local /opt/node
ENV PATH=$PATH:/opt/node/bin PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src
# The dependencies first, so that a change to the source does not fetch them again.
COPY requirements.lock ./
RUN python -m venv /opt/flowcall \
    && /opt/flowcall/bin/pip install --no-deps --requirement requirements.lock
COPY . .
RUN /opt/flowcall/bin/pip install --no-deps . \
    && /opt/flowcall/bin/pip check

FROM python:3.11-slim-bookworm
# Debian keeps only its newest build of a package, so a pin would break the next build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libseccomp2 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin flowcall
COPY --from=build /opt/flowcall /opt/flowcall
ENV PATH=/opt/flowcall/bin:$PATH PYTHONUNBUFFERED=1 FLOWCALL_DATA_DIR=/tmp/flowcall
USER 10001
HEALTHCHECK --interval=15s --timeout=10s --start-period=20s CMD ["flowcall", "health"]
ENTRYPOINT ["flowcall"]
CMD ["worker"]
