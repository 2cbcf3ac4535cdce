"""Fuzzes one parser with atheris: python -m tests.fuzz TARGET [MINUTES]

The minutes are of CPU time. Each new kind of failure is saved under build/fuzz, and the run goes on.
"""

import logging
import os
import resource
import sys
import tempfile
import time
import traceback
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["sensors", "fusionnet", "daemon"]):
    from tests.fuzz.targets import ROOT, TARGETS

MEMORY_MB, SLOW_S = 2000, 5


def main(name, minutes=10):
    target, seeds = TARGETS[name]
    (corpus := ROOT / "build/fuzz" / name / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    folder, found, runs = Path(tempfile.mkdtemp()), set(), 0
    end_s = time.process_time() + 60 * float(minutes)

    def run(data):
        nonlocal runs
        runs, began_s = runs + 1, time.process_time()
        try:
            target(data, folder)
            assert time.process_time() - began_s < SLOW_S, "too slow"
        except Exception as error:  # noqa: BLE001 - any is a finding
            ours = [one for one in traceback.extract_tb(error.__traceback__) if "site-" not in one.filename]
            if (
                kind := f"{type(error).__name__}-{Path(ours[-1].filename).stem}-{ours[-1].lineno}"
            ) not in found:
                found.add(kind)
                (corpus.parent / kind).write_bytes(data)
                print(f"{name}: {kind}: {error!r:.200}", flush=True)
        if began_s > end_s:
            print(f"{name}: {runs} inputs, {len(found)} findings", flush=True)
            os._exit(bool(found))

    logging.disable()
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_MB * 10**6,) * 2)
    options = [f"-rss_limit_mb={MEMORY_MB}", "-max_len=8192", f"-artifact_prefix={corpus.parent}/"]
    atheris.Setup([sys.argv[0], *options, str(corpus)], run)
    atheris.Fuzz()


main(*sys.argv[1:])
