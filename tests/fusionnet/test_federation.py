"""A real coordinator and real sites over TLS, as threads, on made-up features."""

import math
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from flwr.common import bytes_to_ndarray
from scipy.stats import norm

from daemon.certificates import Credential
from daemon.federation.invitations import Invitation, Invitations
from daemon.federation.running import coordinate, listening
from fusionnet.errors import FederationError
from fusionnet.federation import line, scenes
from fusionnet.federation.learning import LDA_SHRINKAGE, Samples
from fusionnet.federation.line import Line
from fusionnet.federation.plan import DELTA, MOST_EPSILON, Plan
from fusionnet.federation.site import Site
from fusionnet.federation.subject import Holding, WithdrawalError
from fusionnet.model.transformer import unit
from fusionnet.scenes.namer import Namer
from fusionnet.teaching.discriminant import discriminants
from tests.support.made import jpeg

LABELS = ["a", "b", "c", "d"]
CENTRES = np.random.default_rng(0).normal(size=(len(LABELS), 768))


def holding(classes, each=40, seed=0):
    classes = np.repeat(classes, each)
    noise = np.random.default_rng(seed).normal(0, 5, (len(classes), 768))
    samples = Samples(unit(CENTRES[classes] + noise + 3).astype(np.float32), classes, len(LABELS))
    return Holding([samples], [samples.counts, samples.sums()], len(classes))


APART = {"lyon": holding([0, 1], seed=1), "oslo": holding([1, 2], seed=2), "riga": holding([3], 90, seed=3)}
TEST = holding(range(4), 100, seed=9).heads[0]


def plan_of(**fields):
    return Plan(subject="scenes", model=scenes.MODEL, labels=LABELS, **fields)


def subject_of(plan):
    return scenes.Scenes(plan, lambda: Namer(LABELS, np.zeros((768, 4), np.float32), np.zeros(4)))


def line_of(path, listener, kind=Line):
    invitation = Invitation.read(path)
    key = Credential.read(invitation.credential.encode()).key
    return kind(f"127.0.0.1:{listener.getsockname()[1]}", invitation.authority, key, 20)


def federated(folder, holdings, leaves=None, **fields):
    """`leaves` is a site's name, and how many stages of a round it answers before it goes without a word."""
    plan, invitations, run = plan_of(**fields), Invitations(folder), SimpleNamespace(models=[], sent=[])

    def take_part(name):
        class Watched(Line):
            def send(self, reply):
                stages = sum(who == name and one.metadata.message_type == "train" for who, one in run.sent)
                if leaves == (name, stages) and reply.metadata.message_type == "train":
                    raise FederationError("gone")
                run.sent.append((name, reply))
                super().send(reply)

        return Site(lambda _: holdings[name], subject_of).take_part(line_of(folder / name, listener, Watched))

    for name in holdings:
        invitations.invite(name, folder / name, force=True)
    with listening("127.0.0.1:0") as listener, ThreadPoolExecutor(len(holdings)) as pool:
        run.sites = {name: pool.submit(take_part, name) for name in holdings}
        coordinate(
            plan,
            subject_of(plan),
            invitations,
            listener,
            len(holdings),
            8,
            lambda _, model: run.models.append(model),
        )
    return run


def answers(model):
    return model.heads[0].logits(TEST.vectors).argmax(1)


def centralised(holdings):
    vectors, classes = (
        np.concatenate([getattr(one.heads[0], name) for one in holdings]) for name in ("vectors", "classes")
    )
    centre, spread = vectors.mean(0), vectors.std(0)
    [(weights, bias)] = discriminants((vectors - centre) / spread, classes, len(LABELS), [LDA_SHRINKAGE])
    return ((TEST.vectors - centre) / spread @ weights + bias).argmax(1)


@pytest.mark.parametrize("method", ["lda", "fedprox"])
def test_sites_learn_what_none_has_alone_and_send_only_masked_numbers(tmp_path, method):
    run = federated(tmp_path, APART, method=method, rounds=2)
    said = answers(run.models[-1])
    assert (
        (said == centralised(APART.values())).all()
        if method == "lda"
        else (said == TEST.classes).mean() > 0.85
    )
    assert all((answers(site.result()) == said).all() for site in run.sites.values())

    masked, small = [], set()
    for _, reply in run.sent:
        assert not any(len(record) for record in reply.content.array_records.values())
        for record in (*reply.content.config_records.values(), *reply.content.metric_records.values()):
            for name, value in record.items():
                if name == "masked_params":
                    masked.append([bytes_to_ndarray(one) for one in value])
                else:
                    small.add((name, len(repr(value)) < 10_000))
    keys = {"pk1", "pk2", "dsts", "ctxts", "nids", "shares"}
    assert small == {(name, True) for name in {"size", "started", "num_examples", "code", "message", *keys}}
    # No shape depends on how many samples a site has, and the numbers are as even as chance.
    assert len({tuple(array.shape for array in arrays) for arrays in masked}) == 1 + (method != "lda")
    for arrays in masked:
        counts = np.histogram(np.concatenate([array.ravel() for array in arrays]), 4, (0, 2**48))[0]
        assert counts / counts.sum() == pytest.approx(0.25, abs=0.04)


@pytest.mark.parametrize("answered", [0, 1, 2, 3], ids=["setup", "keys", "update", "unmasking"])
def test_a_site_may_go_at_any_stage(tmp_path, answered):
    run = federated(tmp_path, APART, ("riga", answered), method="lda")
    counted = [APART["lyon"], APART["oslo"]] + [APART["riga"]] * (answered == 3)
    assert run.models[0].counts[0] == pytest.approx(sum(one.census[0] for one in counted), abs=1e-3)


@pytest.mark.parametrize(("factor", "reason"), [(np.nan, "not all numbers"), (100, "out of range")])
def test_a_site_with_a_bad_update_withdraws_by_name_and_spoils_nothing(tmp_path, caplog, factor, reason):
    (samples,) = (good := APART["riga"]).heads
    bad = replace(good, heads=[replace(samples, vectors=samples.vectors * factor)])
    run = federated(tmp_path, APART | {"bern": bad}, method="lda")
    assert f"bern withdraws: 'its update is {reason}'" in caplog.text
    assert reason in str(run.sites["bern"].exception())
    assert (answers(run.models[0]) == centralised(APART.values())).all()


def test_a_lone_site_is_never_asked_for_its_update(tmp_path):
    bad = replace(APART["oslo"], census=[np.full(4, np.nan), np.zeros((4, 768))])
    with pytest.raises(FederationError, match="a lone update cannot be masked"):
        federated(tmp_path, {"lyon": APART["lyon"], "oslo": bad})


def test_a_site_checks_labels_and_version_and_leaves_out_small_classes(tmp_path):
    images = {}
    for number, (label, level) in enumerate([*zip("aaaaabbbb", range(9), strict=True), ("b", 8)]):
        (tmp_path / f"{number}.jpg").write_bytes(jpeg(20 * level))
        images[tmp_path / f"{number}.jpg"] = label
    backbone = SimpleNamespace(of_files=lambda paths: dict.fromkeys(paths, CENTRES[0]))
    assert scenes.held(plan_of(), images, backbone, 5).census[0].tolist() == [5, 0, 0, 0]
    with pytest.raises(WithdrawalError, match="another version"):
        scenes.held(plan_of().model_copy(update={"model": "other"}), images, backbone, 5)
    with pytest.raises(WithdrawalError, match="'Ana'") as caught:
        scenes.held(plan_of(), images | {tmp_path / "0.jpg": "Ana"}, backbone, 5)
    assert "Ana" not in caught.value.reason


@pytest.mark.parametrize("method", ["lda", "fedavg"])
def test_differential_privacy_adds_the_noise_that_it_promises(tmp_path, method):
    (model,) = federated(tmp_path, APART, method=method, rounds=1, epsilon=4).models
    each = math.sqrt(2 * math.log(1.25 / DELTA)) / 4
    if method == "lda":
        assert 0.5 < np.abs(model.counts[0] - [40, 80, 40, 90]).max() < 6 * each * math.sqrt(6 * 3)
    else:
        sizes = np.array([80, 80, 90])
        assert model.heads[0].weights.std() == pytest.approx(
            2 * each * np.linalg.norm(sizes) / sizes.sum(), rel=0.1
        )
    assert model.extras == {}
    sigma = each * 4 / MOST_EPSILON  # the exact δ of a Gaussian mechanism, at the largest ε that is allowed
    exact = norm.cdf(0.5 / sigma - MOST_EPSILON * sigma) - math.exp(MOST_EPSILON) * norm.cdf(
        -0.5 / sigma - MOST_EPSILON * sigma
    )
    assert exact <= DELTA


def test_neither_end_deals_with_a_stranger(tmp_path, monkeypatch):
    from fusionnet.federation.fleet import Fleet, serving

    monkeypatch.setattr(line, "_ONLINE_S", 0)
    ours, other = Invitations(tmp_path), Invitations(tmp_path / "other")
    for invitations, file in ((ours, "replaced"), (ours, "current"), (other, "foreign")):
        invitations.invite("lyon", tmp_path / file, force=False)
    with (
        listening("127.0.0.1:0") as listener,
        serving(Fleet(ours.public_keys()), listener, ours.certificate()),
    ):
        for file, cause in (
            ("replaced", "does not know this invitation"),
            ("foreign", "is not the one that made"),
        ):
            with pytest.raises(FederationError, match=cause):
                line_of(tmp_path / file, listener).open()
        current = line_of(tmp_path / "current", listener)
        assert current.open()
        current.close()


def test_flowers_telemetry_is_off_whatever_the_environment_says():
    code = "import fusionnet.federation.line, flwr.supercore.telemetry as t; print(t.FLWR_TELEMETRY_ENABLED)"
    assert (
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"FLWR_TELEMETRY_ENABLED": "1"}
        )
        == b"0\n"
    )
