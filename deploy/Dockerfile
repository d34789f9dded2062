# From the repository's root: docker build -f deploy/Dockerfile -t fishladder .
FROM python:3.14-slim AS build
COPY . /source
RUN python -m venv /opt/fishladder && /opt/fishladder/bin/pip install --no-cache-dir /source

FROM python:3.14-slim
COPY --from=build /opt/fishladder /opt/fishladder
RUN useradd --uid 10001 --create-home fishladder && install -d -o fishladder /data
USER 10001
ENV PATH=/opt/fishladder/bin:$PATH FISHLADDER_CACHE_DIR=/data/cache
WORKDIR /data
VOLUME /data
EXPOSE 8470
CMD ["fishladder", "run", "/data/run", "--host", "0.0.0.0"]
