"""One curriculum for many workers. `share` starts Ray here, as it does for a user who has not."""

import ipaddress
import os
import runpy
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Lock

import gymnasium
import numpy as np
import pytest
from helpers import ROOT
from on_ray import Listening, Logged, Player, heard, wait_for

import dred
from dred import Curriculum, DredError

ray = pytest.importorskip("ray")
pytestmark = pytest.mark.slow
TASKS = [{"duration": duration} for duration in range(2, 10)]


@pytest.fixture(scope="module")
def share():
    handler, folders = signal.getsignal(signal.SIGTERM), [ROOT, Path(__file__).parent]
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("RAY_ADDRESS", raising=False)
        patch.setenv("PYTHONPATH", os.pathsep.join(map(str, folders)))
        dred.integrations.ray.share(Curriculum(levels=TASKS, method="uniform"))
    yield dred.integrations.ray.share
    ray.shutdown()
    signal.signal(signal.SIGTERM, handler)


def players(shared, count):
    workers = [ray.remote(num_cpus=0)(Player).remote() for _ in range(count)]
    return workers, ray.get([worker.join.remote(shared) for worker in workers])


def test_ray_listens_on_loopback_only_and_has_no_dashboard(share):
    import psutil

    shared = share(Curriculum(levels=TASKS, method="uniform"))
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    addresses, commands = set(), []
    for process in processes:
        try:
            addresses |= {one.laddr.ip for one in process.net_connections("inet")}
            commands += process.cmdline()
        except psutil.NoSuchProcess:
            continue
    assert addresses
    assert all(ipaddress.ip_address(one.removeprefix("::ffff:")).is_loopback for one in addresses)
    assert any(word.endswith("raylet") for word in commands)
    assert not any(word.endswith("dashboard.py") for word in commands)
    assert shared.apply(lambda _: os.environ["RAY_USAGE_STATS_ENABLED"]) == "0"


def test_a_shared_mixture_keeps_its_shares_and_can_lose_levels(share):
    rows = [{"topic": n % 2, "size": n} for n in range(20)]
    shared = share(Curriculum(levels=rows, shares={"topic": {0: 1, 1: 3}}))
    shared.apply(lambda curriculum: curriculum.remove([1, 2]))
    drawn = []
    for _ in range(400):
        level = shared.sample()
        shared.report(level, returns=level.index > 9)
        drawn += level.index.tolist()
    assert abs(sum(position % 2 for position in drawn) - 300) <= 2
    assert not {1, 2} & set(drawn)
    assert "mean_return/1" in shared.figures()


@pytest.mark.parametrize("method", ["frontier", "sfl"])
def test_a_killed_worker_loses_only_its_open_episodes(share, method):
    levels = {"levels": TASKS} if method == "frontier" else {}
    space = None if levels else dred.Parameters({"duration": dred.Choice(*range(2, 10))})
    shared = share(Listening(space, method, **levels))
    (victim, *others), pids = players(shared, 3)
    running = [worker.play.remote(100) for worker in others]
    ray.get(victim.play.remote(50))
    finished = ray.get(victim.play.remote(0))  # by now its last report has left it
    os.kill(pids[0], signal.SIGKILL)
    with pytest.raises(ray.exceptions.RayActorError):
        ray.get(victim.flush.remote())
    ray.get(running)
    records = ray.get([worker.play.remote(100) for worker in others])
    ray.get([worker.flush.remote() for worker in others])
    played = Counter(finished + records[0] + records[1])
    assert len(finished) > 20
    assert len({episode[0] for episode in played}) > 1
    assert Counter(heard(shared)) == played
    assert shared.steps == sum(length for *_, length in played.elements())


def test_reports_do_not_wait_for_a_busy_actor_and_outlive_their_worker(share, tmp_path):
    shared = share(Listening(levels=TASKS, method="uniform"))
    ([worker], [pid]), levels = players(shared, 1), shared.sample(100)

    def be_busy(_):
        (tmp_path / "busy").touch()
        wait_for((tmp_path / "free").exists)

    with ThreadPoolExecutor() as threads:
        threads.submit(shared.apply, be_busy)
        wait_for((tmp_path / "busy").exists)
        ray.get(worker.report.remote(levels.ids, range(100)), timeout=100)
        ray.get(worker.play.remote(0))
        os.kill(pid, signal.SIGKILL)
        with pytest.raises(ray.exceptions.RayActorError):
            ray.get(worker.play.remote(0))
        (tmp_path / "free").touch()
    wait_for(lambda: len(heard(shared)) == 100)
    assert heard(shared) == [(item["duration"], n, 1) for n, item in enumerate(levels.items)]


def test_a_checkpoint_goes_on_as_a_plain_curriculum_does(share, tmp_path):
    def go_on(curriculum):
        drawn = []
        for _ in range(30):
            levels = curriculum.sample(4, distinct=True)
            curriculum.report(levels, returns=levels.index % 3 == 0, lengths=[2] * 4)
            drawn += levels.index.tolist()
        return drawn

    plain, shared = Curriculum(levels=TASKS), share(Curriculum(levels=TASKS))
    assert go_on(shared) == go_on(plain)
    shared.save(tmp_path / "state")
    ray.kill(shared._actor)
    with pytest.raises(DredError, match="actor has ended"):
        wait_for(lambda: not shared.steps)
    loaded, shared = Curriculum(levels=TASKS, seed=1), share(Curriculum(levels=TASKS, seed=2))
    loaded.load(tmp_path / "state")
    shared.load(tmp_path / "state")
    assert go_on(shared) == go_on(plain) == go_on(loaded)
    assert shared.history.equals(plain.history)
    assert shared.figures() == plain.figures()


def test_a_space_of_lambdas_goes_to_the_actor_and_its_levels_come_back(share):
    space = dred.Space(lambda rng: {"code": ["inc"] * rng.integers(1, 30)})
    plain, shared = Curriculum(space, "dr"), share(Curriculum(space, "dr"))
    levels = shared.sample(8)
    assert levels.items == plain.sample(8).items
    shared.report(levels, returns=[1] * 8, lengths=[2] * 8)
    assert shared.steps == 16


def test_levels_are_fetched_in_batches_and_a_copy_fetches_its_own(share):
    shared = share(Curriculum(levels=range(10**5), method="uniform"), batch=16)
    drawn = [shared.sample().items[0] for _ in range(100)]
    assert shared.apply(lambda inside: inside.history["sampled"].iloc[-1]) == 112
    drawn += ray.get(ray.put(shared)).sample(4).items + shared.sample(40).items
    assert len(set(drawn)) == 144
    assert shared.sample(0).items == []


def test_bad_input_gets_one_line_and_loses_nothing(share):
    shared = share(Listening(levels=TASKS, method="uniform"))
    level = shared.sample()
    shared.report([12345], returns=[0])
    shared.report(level.ids, returns=[1])
    with pytest.raises(DredError, match=r"^an earlier report was refused: unknown level id 12345"):
        shared.flush()
    assert heard(shared) == [(level.items[0]["duration"], 1, 1)]
    for call, message in [
        (lambda: shared.sample(-1), "n"),
        (lambda: shared.sample(9, distinct=True), "^there are only 8 levels"),
        (lambda: share(TASKS), "not a list"),
        (lambda: share(Curriculum(levels=TASKS), batch=0), "batch"),
        (lambda: share(Curriculum(levels=[Lock()], method="uniform")), "cannot be sent"),
    ]:
        with pytest.raises(DredError, match=message):
            call()


def test_the_rllib_example_reports_what_its_simulators_played(share, tmp_path):
    pytest.importorskip("ray.rllib")
    example = runpy.run_path(str(ROOT / "examples/rllib_cartpole.py"))
    shared = share(Listening(example["POLES"]))
    example["train"](shared, lambda: Logged(gymnasium.make("CartPole-v1"), tmp_path), 1, 500)
    records = [np.loadtxt(path, delimiter=",", ndmin=2) for path in tmp_path.glob("*.csv")]
    played = Counter(map(tuple, np.concatenate(records)))
    assert len(records) >= 2
    assert len(played) > 8
    wait_for(lambda: len(heard(shared)) >= played.total())
    assert Counter(heard(shared)) == played
