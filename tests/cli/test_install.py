"""The package as users get it, away from the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_run_works_from_an_installed_wheel(pdhp, tmp_path):
    def call(*args, **options):
        return subprocess.run(args, check=True, stdout=subprocess.PIPE, text=True, **options).stdout

    site = tmp_path / "site"
    call(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    [wheel] = tmp_path.glob("*.whl")
    call(sys.executable, "-m", "installer", "--prefix", site, wheel)
    [packages] = {path.parent for path in site.rglob("pdhp-*.dist-info")}
    # -S skips the .pth file that leads to the checkout, while the libraries stay on the path.
    libraries = [path for path in sys.path if path.endswith("-packages")]
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(packages), *libraries])}
    out = call(sys.executable, "-S", site / "bin" / "pdhp", "run", "posts.jsonl", env=env)
    assert [json.loads(line)["cluster"] for line in out.splitlines()] == ["p0", "p1", "p0", "p3", "p1", "p3"]
    assert (packages / "deploy" / "pom.xml").is_file()
