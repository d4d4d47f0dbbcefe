# One image for the console (`warmgate ...`) and for its pods (`warmgate-agent host`).

FROM node:22-bookworm-slim AS copilot
WORKDIR /copilot
# The version that the tests run against. Its package for this platform is one executable that needs no Node.js.
COPY tests/pod/copilot/package.json tests/pod/copilot/package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund \
 && mv "node_modules/@github/copilot-linux-$(node -p process.arch)" runtime

FROM python:3.13-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/warmgate \
 && /opt/warmgate/bin/pip install --no-cache-dir --disable-pip-version-check '.[azure,copilot]'

FROM python:3.13-slim-bookworm
RUN apt-get update \
 && apt-get install -y --no-install-recommends bubblewrap ca-certificates git tini \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --home-dir /data --no-create-home warmgate \
 && install -d -o warmgate -g warmgate -m 0700 /data /local-workspace
COPY --from=copilot /copilot/runtime /opt/copilot
COPY --from=build /opt/warmgate /opt/warmgate
ENV PATH=/opt/warmgate/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    WARMGATE_HOME=/data \
    WARMGATE_POD_COPILOT_RUNTIME=/opt/copilot/copilot
USER 10001:10001
WORKDIR /data
EXPOSE 8000 8088
# A pod's commands leave orphans behind, which process 1 has to collect.
ENTRYPOINT ["tini", "--"]
CMD ["warmgate", "serve", "--bind", "0.0.0.0"]
