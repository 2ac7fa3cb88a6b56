"""Java programs for tests. Their jars are cached outside the repository, and never shipped."""

import shutil
import subprocess

from filelock import FileLock

from tests.services.host import CACHE, Unavailable

POM = """\
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>lineage</groupId>
  <artifactId>jars-for-tests</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>{group}</groupId>
      <artifactId>{artifact}</artifactId>
      <version>{version}</version>
    </dependency>
  </dependencies>
</project>
"""


def jars(group, artifact, version):
    """The folder of an artifact's jar and those that it needs, fetched the first time."""
    folder = CACHE / f"{artifact}-{version}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "fetch.lock"):
        if not (folder / "lib").is_dir():
            pom = POM.format(group=group, artifact=artifact, version=version)
            (folder / "pom.xml").write_text(pom)
            _fetch(f"{artifact} {version}", folder)
    return folder / "lib"


def _fetch(what, folder):
    if not shutil.which("mvn"):
        raise Unavailable(f"Maven is needed to fetch {what}")
    shutil.rmtree(folder / "partial", ignore_errors=True)
    log = folder / "mvn.log"
    with log.open("w") as output:
        maven = subprocess.run(
            ["mvn", "--batch-mode", "dependency:copy-dependencies", "-DoutputDirectory=partial"],
            cwd=folder,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    if maven.returncode:
        raise Unavailable(f"Maven could not fetch {what}; see {log}")
    (folder / "partial").rename(folder / "lib")
