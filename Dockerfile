FROM python:3.12-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/lineage \
    && /opt/lineage/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.12-slim
RUN useradd --uid 10001 --create-home lineage && install -d -o lineage /var/lib/lineage
COPY --from=build /opt/lineage /opt/lineage
ENV PATH=/opt/lineage/bin:$PATH LINEAGE_HOME=/var/lib/lineage
USER lineage
WORKDIR /home/lineage
VOLUME /var/lib/lineage
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["lineage"]
# Nobody gets in until `lineage token create` has been run, here or anywhere on the same store.
CMD ["serve", "--host", "0.0.0.0", "--port", "8000", "--require-token"]
