"""Builds on a local cluster of two worker processes."""

import os
import signal

import numpy as np
import pytest

import warm
from store_support import KEYS, growing, saved, sql
from support import past_capacity
from warm import HolographicMemory, PhaseVectorMemory, encode

distributed = pytest.importorskip("distributed")
dd = pytest.importorskip("dask.dataframe")
pd = pytest.importorskip("pandas")

from warm.distributed import build, build_batches  # noqa: E402
from warm.store.draft import Draft  # noqa: E402


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path_factory.mktemp("dask")),
    )
    with cluster, distributed.Client(cluster) as client:
        yield client


@pytest.fixture(autouse=True)
def _many_ranges(monkeypatch):
    monkeypatch.setattr("warm.distributed._LANDMARKS_PER_RANGE", 2)
    monkeypatch.setattr("warm.distributed._FAN_IN", 2)


def in_batches(keys, values, size):
    return [(keys[at : at + size], values[at : at + size]) for at in range(0, len(keys), size)]


def check_file(path, digest, twin, keys, values):
    twin.insert_many(keys, values)
    assert digest == twin.digest() == warm.verify(path).digest
    with warm.open(path) as store:
        for memory in (store, twin):
            memory.merge(memory)
    assert warm.verify(path).digest == twin.digest()


@past_capacity
@pytest.mark.parametrize("name", ["number", "geo", "time", "text", "symbol", "holographic"])
def test_a_cluster_gives_the_digest_of_one_process(client, name, rng, tmp_path):
    encoder, key_of = KEYS.get(name, KEYS["text"])
    like = (PhaseVectorMemory if name in KEYS else HolographicMemory)(encoder, dim=256, seed=3)
    numbers = rng.integers(0, 4000, 6000).tolist()  # so facts repeat across partitions
    keys = [key_of(n * 3 + 1) for n in numbers]
    values = [f"v{n}" for n in rng.integers(0, 3, len(keys))]
    key = ["lat", "lon"] if name == "geo" else "key"
    table = pd.DataFrame(keys, columns=np.atleast_1d(key)).assign(value=values, unused=0)
    frame = dd.from_pandas(table, npartitions=3)
    digest = build(frame, tmp_path / "a.warm", key=key, value="value", like=like)
    batches = in_batches(keys, values, 1300)
    assert build_batches(batches, tmp_path / "b.warm", like=like, client=client) == digest
    assert warm.verify(tmp_path / "b.warm").digest == digest
    check_file(tmp_path / "a.warm", digest, like, keys, values)


@pytest.mark.parametrize(
    ("keys", "values"),
    [
        ([], []),
        ([7], ["alone"]),
        ([7] * 9000, list(range(9000))),
        ([n / 9000 for n in range(9000)], [n % 2 for n in range(9000)]),
    ],
    ids=["empty", "one fact", "one key", "one crowd"],
)
def test_degenerate_inputs_build(client, keys, values, tmp_path):
    frame = dd.from_pandas(pd.DataFrame({"k": keys, "v": values}), npartitions=2)
    digest = build(frame, tmp_path / "a.warm", key="k", value="v", like=growing())
    batches = in_batches(keys, values, 2000)
    assert build_batches(batches, tmp_path / "b.warm", like=growing()) == digest
    check_file(tmp_path / "a.warm", digest, growing(), keys, values)


@pytest.mark.parametrize("batches", [[], [([], [])], [(["a"], [1]), (["b"], [2])]])
def test_declared_values_reach_the_workers(client, batches, tmp_path):
    like, path = HolographicMemory(values=range(4)), tmp_path / "m.warm"
    digest = build_batches(batches, path, like=like)
    keys, values = ([item for batch in batches for item in batch[side]] for side in (0, 1))
    check_file(path, digest, like, keys, values)


def test_the_driver_warns_once_of_too_many_facts(client, tmp_path):
    batches = in_batches(range(3000), ["v"] * 3000, 1000)
    with pytest.warns(warm.CapacityWarning) as caught:
        build_batches(batches, tmp_path / "m.warm", like=HolographicMemory(dim=256))
    assert [warning.filename for warning in caught] == [__file__]


def test_columns_keep_their_types_and_every_digit(client, tmp_path):
    big, path = 2**62 + 1, tmp_path / "m.warm"
    times = pd.to_datetime(["2024-01-01 12:00:00.000000001"]).tz_localize("Asia/Tokyo")
    table = pd.DataFrame({"x": [big], "y": [0.5], "t": times, "v": pd.Categorical(["007"])})
    table = table.assign(n=pd.array([big], dtype="Int64"), m=pd.array([1], dtype="Int64"))
    for key, value, encoder, fact in (
        (["x", "y"], "n", encode.Point(1), ((big, 0.5), big)),
        (["n", "m"], "v", encode.Point(1), ((big, 1), "007")),
        (["x"], "x", encode.Point(1, ndim=1), ((big,), big)),
        ("t", "y", KEYS["time"][0], (np.datetime64("2024-01-01T03:00:00.000000001"), 0.5)),
    ):
        like, frame = PhaseVectorMemory(encoder), dd.from_pandas(table)
        digest = build(frame, path, key=key, value=value, like=like, overwrite=True)
        like.insert(*fact)
        assert digest == like.digest()


@pytest.mark.parametrize("column", ["k", "v"])
def test_a_bad_row_is_named_and_leaves_no_file(client, column, tmp_path):
    table = pd.DataFrame({"k": np.arange(10.0), "v": np.arange(10.0)})
    table.loc[7, column] = np.nan
    frame, path = dd.from_pandas(table, npartitions=2), tmp_path / "m.warm"
    with pytest.raises(ValueError, match=r"NaN.*\nat \w+\[2\]\nin partition 1,"):
        build(frame, path, key="k", value="v", like=growing())
    with pytest.raises(ValueError, match=r"NaN.*\nat \w+\[1\]\nin batch 2,"):
        build_batches(in_batches(table.k.values, table.v.values, 3), path, like=growing())
    assert os.listdir(tmp_path) == []


def test_an_input_that_cannot_be_read_is_not_blamed_on_the_output(client, tmp_path):
    absent, path = tmp_path / "absent.csv", tmp_path / "m.warm"
    frame = dd.from_map(pd.read_csv, [absent], meta={"k": int, "v": int})
    with pytest.raises(FileNotFoundError, match="absent"):
        build(frame, path, key="k", value="v", like=growing())
    with pytest.raises(FileNotFoundError, match="absent"):
        build_batches(map(open, [absent]), path, like=growing())
    assert os.listdir(tmp_path) == []


def test_wrong_calls_are_refused_before_any_work(client, tmp_path):
    frame, path = dd.from_pandas(pd.DataFrame({"k": [1]})), saved(growing(3), tmp_path)
    with pytest.raises(ValueError, match="no column 'v'"):
        build(frame, path, key="k", value="v", like=growing())
    with pytest.raises(ValueError, match="must be empty"):
        build_batches([], path, like=growing(1))
    with pytest.raises(warm.StoreError, match="exists"):
        build_batches(map(pytest.fail, ["a batch was read"]), path, like=growing())
    assert warm.load(path).items() == growing(3).items()


def test_the_driver_folds_only_where_ranges_meet(client, rng, tmp_path, monkeypatch):
    from_workers, assemble = [], warm.distributed._assemble

    def watching(whole, ranges, draft):
        from_workers.extend(ranges)
        assemble(whole, from_workers, draft)

    monkeypatch.setattr("warm.distributed._LANDMARKS_PER_RANGE", 16)
    monkeypatch.setattr("warm.distributed._assemble", watching)
    keys, path = rng.permutation(60_000), tmp_path / "m.warm"
    build_batches(in_batches(keys, keys, 20_000), path, like=growing(dim=1024))
    [(total,)] = sql(path, "SELECT sum(length(body)) FROM pages")
    assert len(from_workers) == 4
    assert sum(len(body) for part in from_workers for _, body in part.pages) > 0.98 * total
    assert sum(len(part.edges) for part in from_workers) < 0.02 * total


def test_the_command_line_builds_on_a_cluster(client, python, tmp_path):
    table, path = tmp_path / "t.csv", tmp_path / "m.warm"
    table.write_text("k,v\n" + "".join(f"{n},v{n % 7}\n" for n in range(3000)))
    options = ["--key=k", "--value=v", "--as=number", "--resolution=1", "--dim=256", "--scheduler"]
    done = python("-m", "warm", "build", table, "-o", path, *options, client.scheduler.address)
    assert done.stdout.strip() == growing(3000).digest() == warm.verify(path).digest


@pytest.mark.parametrize("kind", [PhaseVectorMemory, HolographicMemory])
def test_records_from_columns_with_empty_cells(client, python, kind, tmp_path):
    table = pd.DataFrame(
        {"name": ["fern", None, "moss"], "lat": [1.5, 2, None], "lon": [3, 4, None], "v": [*"abc"]}
    )
    frame, path = dd.from_pandas(table, npartitions=2), tmp_path / "m.warm"
    twin = kind(encode.Record(who=encode.Text(), home=encode.Geo(10)))
    twin.save(tmp_path / "like.warm")
    with pytest.raises(ValueError, match="the fields are"):
        build(frame, path, key=["name"], value="v", like=twin)
    digest = build(frame, path, key={"who": "name", "home": ["lat", "lon"]}, value="v", like=twin)
    twin.insert_many(
        [{"who": "fern", "home": (1.5, 3)}, {"home": (2, 4)}, {"who": "moss"}], [*"abc"]
    )
    assert digest == twin.digest()

    table.to_csv(tmp_path / "t.csv", index=False)
    options = ["--key=who=name,home=lat+lon", "--force", "--scheduler", client.scheduler.address]
    like = ["--like", tmp_path / "like.warm"]
    done = python("-m", "warm", "build", tmp_path / "t.csv", "-o", path, *like, *options)
    assert done.stdout.strip() == digest


@pytest.mark.parametrize("encoder", [encode.Embedding(4), encode.Sequence(encode.Number(1))])
def test_a_column_of_lists(client, encoder, rng, tmp_path):
    pa = pytest.importorskip("pyarrow")
    keys, twin = rng.normal(size=(20, 4)).tolist(), PhaseVectorMemory(encoder)
    lists = pd.Series(keys, dtype=pd.ArrowDtype(pa.list_(pa.float64())))
    frame = dd.from_pandas(pd.DataFrame({"k": lists, "v": range(20)}), npartitions=2)
    digest = build(frame, tmp_path / "m.warm", key="k", value="v", like=twin)
    twin.insert_many(keys, range(20))
    assert digest == twin.digest()


@past_capacity
@pytest.mark.parametrize("kind", [PhaseVectorMemory, HolographicMemory])
def test_a_killed_worker_changes_nothing(client, kind, rng, tmp_path, monkeypatch):
    keys, killed, add_entry = rng.permutation(20_000), [], Draft.add_entry
    client.wait_for_workers(2)

    def kill_the_fullest_worker():
        held = client.has_what()
        address = max(held, key=lambda address: len(held[address]))
        assert held[address]
        killed.append(client.run(os.getpid, workers=[address])[address])
        os.kill(killed[0], signal.SIGKILL)

    def add_entry_and_kill(draft, entry):
        add_entry(draft, entry)
        if not killed:
            kill_the_fullest_worker()

    def batches():
        yield from in_batches(keys, keys % 5, 4000)
        if kind is HolographicMemory:  # whose file is written only after the workers are done
            while not any(client.has_what().values()):
                pass
            kill_the_fullest_worker()

    monkeypatch.setattr(Draft, "add_entry", add_entry_and_kill)
    like, path = kind(resolution=1, dim=256), tmp_path / "m.warm"
    digest = build_batches(batches(), path, like=like)
    assert len(killed) == 1
    check_file(path, digest, like, keys, keys % 5)
