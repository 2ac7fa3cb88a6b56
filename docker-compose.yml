# Neo4j, PostgreSQL (holding the example's app database) and the API, on loopback only.
#
#   docker compose up --wait
#   docker compose exec api lineage demo --no-serve
#   docker compose exec api lineage token create me --role admin
#
# The API asks for the token that the last command prints. Only its hash is kept, in Neo4j.
# The default passwords are for a laptop. Set NEO4J_PASSWORD and POSTGRES_PASSWORD anywhere else.
# Neo4j's can be changed at any start; PostgreSQL keeps the one that its volume was made with.

services:
  neo4j:
    image: neo4j:5.26-community
    environment:
      NEO4J_AUTH: neo4j/lineage-local  # until neo4j-password has run
      NEO4J_dbms_security_auth__minimum__password__length: "1"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_server_memory_heap_max__size: 2g
    ports:
      - 127.0.0.1:7474:7474
      - 127.0.0.1:7687:7687
    volumes:
      - neo4j:/data
    healthcheck:
      test: ["CMD", "wget", "--quiet", "--output-document=-", "http://127.0.0.1:7474"]
      interval: 10s
      timeout: 10s
      retries: 12
      start_period: 20s
    restart: unless-stopped

  neo4j-password:
    build: .
    entrypoint: ["python", "/set_neo4j_password.py", "/var/lib/lineage/neo4j-password"]
    environment:
      NEO4J_URI: bolt://neo4j:7687
      NEO4J_PASSWORD: ${NEO4J_PASSWORD:-lineage-local}
      FIRST_PASSWORD: lineage-local
    volumes:
      - neo4j-password:/var/lib/lineage
      - ./scripts/set_neo4j_password.py:/set_neo4j_password.py:ro
    healthcheck:
      disable: true
    depends_on:
      neo4j:
        condition: service_healthy

  postgres:
    image: postgres:17
    environment:
      POSTGRES_DB: app
      POSTGRES_USER: lineage
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-lineage-local}
    ports:
      - 127.0.0.1:${POSTGRES_PORT:-15432}:5432  # 5432 is often taken
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./contracts/app.sql:/docker-entrypoint-initdb.d/app.sql:ro
    healthcheck:
      # Over TCP, which opens only once the seed is loaded.
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=lineage", "--dbname=app"]
      interval: 5s
      timeout: 5s
      retries: 12
    restart: unless-stopped

  api:
    build: .
    environment:
      NEO4J_URI: bolt://neo4j:7687
      NEO4J_USERNAME: neo4j
      NEO4J_PASSWORD: ${NEO4J_PASSWORD:-lineage-local}
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - lineage:/var/lib/lineage
    depends_on:
      neo4j-password:
        condition: service_completed_successfully
    # The image checks its own health, at /readyz.
    restart: unless-stopped

volumes:
  lineage:
  neo4j:
  neo4j-password:
  postgres:
