"""Recordings that the tests and the benchmarks make for themselves."""

import secrets
from dataclasses import replace
from inspect import signature

from click.testing import CliRunner

from daemon.cli import main
from fusionnet.evaluation.spans import script_spans
from fusionnet.inference.settings import PipelineSettings
from fusionnet.replay.importing import take
from sensors.recordings.codec import Heading
from sensors.recordings.labels import relabelled
from sensors.recordings.recording import save_recording
from sensors.simulator.installation import simulate

ROUND = [("away", 4), ("walk", 5), ("stay", 6), ("dance", 5), ("walk", 4)]
OWN = {"Idle": "empty", "Exploratory": "strolling", "Engaged": "pondering", "Active": "dancing"}


def write_visit(path, script, messages=None, names=OWN, spans=None, **simulation):
    """Labelled by its script, under names that the default model does not have."""
    if spans is None:
        spans = [replace(span, label=names.get(span.label, span.label)) for span in script_spans(script)]
    events = take(messages or simulate(script, **simulation), PipelineSettings(), "main", "test")
    save_recording(path, Heading("main", secrets.token_hex(8)), relabelled(events, spans, 0))
    return path


def cli(*arguments, fails=None, **options):
    """Runs a command in this process. `fails` is a part of the one-line error that it must end with."""
    apart = (
        {"mix_stderr": False} if "mix_stderr" in signature(CliRunner).parameters else {}
    )  # before click 8.2
    result = CliRunner(**apart).invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)
    said = result.stdout + result.stderr
    if fails is None:
        assert result.exit_code == 0, said
    else:
        assert (result.exit_code != 0, fails in said) == (True, True), said
    return result.stdout
