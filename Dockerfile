FROM python:3.12-slim-bookworm AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY . .
RUN UV_PROJECT_ENVIRONMENT=/opt/hookboard uv sync --frozen --no-dev --no-editable --compile-bytecode

FROM python:3.12-slim-bookworm
# Add the toolchains that your agents need. Redis is for `up`, when there is no REDIS_URL.
# The Read tool needs poppler for the pages of a PDF.
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        bubblewrap git git-lfs openssh-client ca-certificates curl poppler-utils redis-server tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 hookboard \
    && install -d -m 700 -o hookboard -g hookboard /data
COPY --from=build /opt/hookboard /opt/hookboard
# Only the command goes on PATH, so that an agent's `python` is not Hookboard's.
RUN ln -s /opt/hookboard/bin/hookboard /usr/local/bin/hookboard
ENV HOOKBOARD_DATA_DIR=/data
USER hookboard
WORKDIR /home/hookboard
VOLUME /data
EXPOSE 8000
# tini passes signals on, and collects what agents' commands leave behind.
ENTRYPOINT ["tini", "--", "hookboard"]
CMD ["up", "--host", "0.0.0.0"]
