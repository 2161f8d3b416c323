# Any Debian-based image with Python 3.11 or newer, its venv module and CA certificates.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
ENV FLAVORMIX_MODELS=/opt/flavormix/models
COPY . /source
RUN python3 -m venv /opt/flavormix/venv \
 && /opt/flavormix/venv/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source
RUN /opt/flavormix/venv/bin/flavormix setup --presets

FROM ${BASE}
COPY --from=build /opt/flavormix /opt/flavormix
RUN useradd --uid 10001 --create-home flavormix \
 && install --directory --owner flavormix --mode 0700 /cache
ENV PATH=/opt/flavormix/venv/bin:$PATH \
    FLAVORMIX_MODELS=/opt/flavormix/models \
    FLAVORMIX_CACHE=/cache
USER 10001
WORKDIR /home/flavormix
VOLUME /cache
EXPOSE 8501
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s \
  CMD ["python3", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8501/_stcore/health', timeout=5)"]
CMD ["flavormix", "serve", "--host", "0.0.0.0", "--no-browser"]
