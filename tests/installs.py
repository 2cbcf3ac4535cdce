"""Runs the demo from a wheel and a git URL, outside the checkout: python -m tests.installs PYTHON..."""

import os
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

ROOT = Path(__file__).parents[1]


def main(pythons):
    with tempfile.TemporaryDirectory() as work:
        own = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

        def run(*command):
            told = own | {"FUSIONNET_INSTALLATION__FOLDER": work}
            return subprocess.run(
                command, cwd=work, env=told, check=True, stdout=subprocess.PIPE, text=True
            ).stdout

        run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT)
        sources = [*Path(work).glob("*.whl"), f"git+{ROOT.as_uri()}"]
        for python, source in product(pythons, sources):
            run(python, "-m", "venv", "--clear", venv := Path(work, "venv"))
            run(venv / "bin/pip", "install", "--quiet", "--no-compile", source)
            assert "torch" not in run(venv / "bin/pip", "list")
            assert "Exploratory" in run(venv / "bin/fusionnet", "demo", "--no-scenes", "--seconds", "12")
            print(f"{run(python, '--version').strip()}: {source} works")


main(sys.argv[1:])
