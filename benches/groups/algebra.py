"""Vectors and fields."""

import numpy as np
import torchhd
from benches import fhrr, inputs
from benches.fhrr import forms, real
from benches.harness.answers import plain, size
from benches.harness.declaration import DIMS, batches, grid, group, race

import warm
from warm import Field, PhaseVector


def from_bytes(answer):
    return PhaseVector(answer) if getattr(answer, "dtype", None) == np.uint8 else answer


def rolled(array, shift, out):
    out[..., shift:], out[..., :shift] = array[..., :-shift], array[..., -shift:]
    return out


@group(batches())
def vectors(dim, batch):
    (a, na, ta), (b, nb, tb) = (forms(inputs.vectors(batch, dim, stream)) for stream in (1, 2))
    out, model = np.ones_like(na), fhrr.holovec_model(dim)
    pa, pb, out_bytes = a.phases, b.phases, np.ones(a.shape, np.uint8)
    yield race(
        "bind",
        lambda: warm.bind(a, b),
        numpy=lambda: np.multiply(na, nb, out=out),
        torchhd=lambda: ta.bind(tb),
        holovec=lambda: model.bind(na, nb),
        bytes=lambda: np.add(pa, pb, out=out_bytes),
        read=from_bytes,
    )
    yield race(
        "unbind",
        lambda: a / b,
        numpy=lambda: np.multiply(na, np.conjugate(nb, out=out), out=out),
        torchhd=lambda: ta.bind(tb.inverse()),
        holovec=lambda: model.unbind(na, nb),
        bytes=lambda: np.subtract(pa, pb, out=out_bytes),
        read=from_bytes,
    )
    yield race(
        "inverse", a.inverse, numpy=lambda: np.conjugate(na, out=out), torchhd=lambda: ta.inverse()
    )
    yield race(
        "permute",
        lambda: warm.permute(a, 37),
        numpy=lambda: rolled(na, 37, out),
        torchhd=lambda: ta.permute(37),
        holovec=batch == 1 and (lambda: model.permute(na, 37)),
    )
    bits = np.random.SFC64(inputs.seed)
    yield race(
        "random",
        lambda: inputs.vectors(batch, dim, 3),
        numpy=lambda: fhrr.draw(bits, out),
        torchhd=lambda: torchhd.random(batch, dim, "FHRR"),
        holovec=batch == 1 and model.random,
        read=size,
    )
    yield race("to_complex", a.to_complex, numpy=lambda: fhrr.CIRCLE.take(pa, out=out, mode="wrap"))
    yield race(
        "from_complex",
        lambda: PhaseVector.from_complex(na),
        numpy=lambda: np.rint(np.angle(na) * (128 / np.pi)).astype(np.int16).astype(np.uint8),
        read=from_bytes,
    )
    yield race("PhaseVector(array)", lambda: PhaseVector(pa))
    yield race("phases", lambda: a.phases)
    same = PhaseVector(pa)
    same_array = same.to_complex()
    yield race("==", lambda: a == same, numpy=lambda: np.array_equal(real(na), real(same_array)))
    if batch == 1:
        yield from single_vectors(a, b, model)
    else:
        yield from batches_of_vectors(a, na, ta, out)


def single_vectors(a, b, model):
    (_, na, ta), (_, nb, tb), dim = forms(a), forms(b), a.dim
    ra, rb, out, listed = real(na), real(nb), np.ones_like(na), a.phases.tolist()
    yield race(
        "similarity of two",
        lambda: warm.similarity(a, b),
        numpy=lambda: ra.dot(rb) / dim,
        torchhd=lambda: torchhd.dot_similarity(ta, tb) / dim,
        holovec=lambda: model.similarity(na, nb),
    )
    yield race(
        "vector + vector",
        lambda: a + b,
        numpy=lambda: np.add(na, nb, out=out),
        torchhd=lambda: ta.bundle(tb),
    )
    name = inputs.names(1)[0]
    yield race(
        "symbol",
        lambda: PhaseVector.symbol(name, dim),
        numpy=lambda: fhrr.symbol(name, out),
        read=size,
    )
    yield race("PhaseVector(list)", lambda: PhaseVector(listed))


def batches_of_vectors(a, na, ta, out):
    (one, none, tone), (batch, dim) = forms(a[7]), a.shape
    ra, rone, ones = real(na), real(none), np.ones(batch, np.float32)
    yield race(
        "bind, one to a batch",
        lambda: one * a,
        numpy=lambda: np.multiply(none, na, out=out),
        torchhd=lambda: tone.bind(ta),
    )
    yield race(
        "similarity, one to a batch",
        lambda: warm.similarity(one, a),
        numpy=lambda: ra @ rone,
        torchhd=lambda: torchhd.dot_similarity(tone, ta),
        read=lambda scores: plain(scores) / plain(scores)[7],
    )
    others, nothers, _ = forms(a[::-1])
    rothers = real(nothers)
    yield race(
        "similarity, row by row",
        lambda: warm.similarity(a, others),
        numpy=lambda: np.vecdot(ra, rothers) / dim,
    )
    yield race(
        "bundle a batch",
        lambda: warm.bundle(a),
        numpy=lambda: (ones @ ra).view(np.complex64),
        torchhd=lambda: torchhd.multiset(ta),
    )
    rows, nrows = list(a), list(na)

    def add_rows():
        total = nrows[0].copy()
        for row in nrows[1:]:
            total += row
        return total

    yield race("bundle a list", lambda: warm.bundle(rows), numpy=add_rows)
    yield race("stack", lambda: PhaseVector.stack(rows), numpy=lambda: np.stack(nrows, out=out))
    order = inputs.generator().permutation(batch)
    yield race("batch[indices]", lambda: a[order], numpy=lambda: na.take(order, 0, out, "wrap"))
    yield race("batch[index]", lambda: a[7], items=1)
    field = warm.bundle(a[:11])
    nfield = plain(field).astype(np.complex64)
    rfield, tfield = real(nfield), fhrr.tensor(nfield)
    yield race(
        "similarity, a field to a batch",
        lambda: warm.similarity(field, a),
        numpy=lambda: ra @ rfield / dim,
        torchhd=lambda: torchhd.dot_similarity(tfield, ta) / dim,
    )
    yield race(
        "unbind a field by a batch",
        lambda: field / a,
        numpy=lambda: np.multiply(nfield, np.conjugate(na, out=out), out=out),
        torchhd=lambda: tfield.bind(ta.inverse()),
    )


@group(grid(dim=DIMS, terms=[11, 100_001]))
def fields(dim, terms):
    """More terms take wider sums."""
    f, g = (warm.bundle(inputs.vectors(11, dim, stream)) * (terms // 11) for stream in (1, 2))
    nf, ng = (plain(field).astype(np.complex64) for field in (f, g))
    tf, tg, rf = fhrr.tensor(nf), fhrr.tensor(ng), real(nf)
    key, nkey, tkey = forms(inputs.vectors(1, dim, 3))
    out, model, sums = np.ones_like(nf), fhrr.holovec_model(dim), f.to_array()
    yield race(
        "field + field",
        lambda: f + g,
        numpy=lambda: np.add(nf, ng, out=out),
        torchhd=lambda: tf + tg,
    )
    yield race("field - vector", lambda: f - key, numpy=lambda: np.subtract(nf, nkey, out=out))
    yield race(
        "-field", lambda: -f, numpy=lambda: np.negative(rf, out=real(out)).view(np.complex64)
    )
    yield race("field * int", lambda: f * 3, numpy=lambda: np.multiply(nf, 3, out=out))
    yield race(
        "bind a field",
        lambda: f * key,
        numpy=lambda: np.multiply(nf, nkey, out=out),
        torchhd=lambda: tf.bind(tkey),
    )
    yield race(
        "unbind a field",
        lambda: f / key,
        numpy=lambda: np.multiply(nf, np.conjugate(nkey, out=out), out=out),
        torchhd=lambda: tf.bind(tkey.inverse()),
    )
    yield race(
        "permute a field",
        lambda: warm.permute(f, 37),
        numpy=lambda: rolled(nf, 37, out),
        torchhd=lambda: tf.permute(37),
    )
    member = inputs.vectors(11, dim, 1)[0]
    rkey = real(member.to_complex())
    yield race(
        "similarity, a field to a vector",
        lambda: warm.similarity(f, member),
        numpy=lambda: rf.dot(rkey) / dim,
    )
    yield race(
        "normalize",
        f.normalize,
        numpy=lambda: fhrr.normalize(nf, out),
        torchhd=tf.normalize,
        holovec=lambda: model.normalize(nf),
    )
    yield race("resonate", f.resonate)
    yield race("whiten", f.whiten)
    yield race("Field(array)", lambda: Field(sums))
    yield race("to_array", f.to_array)
