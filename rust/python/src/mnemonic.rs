//! The native half of `Mnemonic`, `MnemonicCollection` and `Chain`.

use std::sync::Arc;

use numpy::PyUntypedArrayMethods;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyList, PyMapping, PyString};
use warm_core::Result;
use warm_core::atom::Atom;
use warm_core::memory::Memory as Core;
use warm_core::mnemonic::{
    self, Design, Example, Family, Label, Lexicon, Read, Situation, Source, Space,
};

use crate::error::{Raise, wrong_type};
use crate::field::Field;
use crate::stored::Stored;
use crate::work::{self, SLOW, Shared};
use crate::{arrays, batch, encoder, scalars};

const WORD: &str = "a role, filler or token is a str, int, float, bool or bytes";

type Object<'py> = Bound<'py, PyAny>;
type Words<'py> = Bound<'py, PyList>;
/// A slot's constant or None, its roles, and the roles that it comes with.
type Wire<'py> = (Option<Object<'py>>, Words<'py>, Words<'py>);

#[pyclass(frozen, extends = Stored, module = "warm._core")]
pub struct Mnemonics {
    core: Arc<Shared<Core>>,
    design: Design,
}

#[pymethods]
impl Mnemonics {
    #[staticmethod]
    #[pyo3(signature = (dim, seed, hop, is_collection, embeddings, min_score))]
    fn create(
        py: Python<'_>,
        #[pyo3(from_py_with = scalars::dim)] dim: usize,
        #[pyo3(from_py_with = scalars::seed)] seed: u64,
        #[pyo3(from_py_with = scalars::hop)] hop: u64,
        is_collection: bool,
        embeddings: Option<Object<'_>>,
        min_score: Option<Object<'_>>,
    ) -> PyResult<Py<Stored>> {
        let space = Space::new(dim, seed, hop).raise()?;
        let min_score = min_score.map(|score| scalars::float("min_score", &score)).transpose()?;
        if embeddings.is_none() && min_score.is_some() {
            return Err(PyValueError::new_err(
                "min_score is for embedded fillers; pass embeddings too",
            ));
        }
        let lexicon =
            embeddings.map(|given| lexicon(&given, min_score).map(Arc::new)).transpose()?;
        let design = Design { space, is_collection, lexicon };
        Stored::view(py, Core::Mnemonics(mnemonic::Mnemonics::new(design)))
    }

    /// The dim, seed, hop and min_score.
    fn settings(&self) -> (usize, u64, u64, Option<f64>) {
        let Space { dim, seed, hop } = self.design.space;
        (dim, seed, hop, self.design.lexicon.as_deref().map(Lexicon::min_score))
    }

    fn add(
        &self,
        situation: &Object<'_>,
        procedure: &Object<'_>,
        family: &Object<'_>,
    ) -> PyResult<()> {
        self.change(&[self.example(situation, procedure)?], family, true)
    }

    fn remove(
        &self,
        situation: &Object<'_>,
        procedure: &Object<'_>,
        family: &Object<'_>,
    ) -> PyResult<()> {
        self.change(&[self.example(situation, procedure)?], family, false)
    }

    fn add_many(&self, examples: &Object<'_>, family: &Object<'_>) -> PyResult<()> {
        self.change(&pairs(examples, |a, b| self.example(a, b))?, family, true)
    }

    fn remove_many(&self, examples: &Object<'_>, family: &Object<'_>) -> PyResult<()> {
        self.change(&pairs(examples, |a, b| self.example(a, b))?, family, false)
    }

    fn merge(&self, py: Python<'_>, other: &Self) -> PyResult<()> {
        let theirs = other.core.snapshot(py);
        self.core.write(py, SLOW, |core| core.mnemonics_mut()?.merge(theirs.mnemonics()?)).raise()
    }

    fn derive<'py>(
        &self,
        situation: &Object<'py>,
        force: bool,
        plain: bool,
    ) -> PyResult<Option<Words<'py>>> {
        let (py, core) = (situation.py(), self.core.snapshot(situation.py()));
        let derived = self.derived(core.mnemonics().raise()?, situation, read(force, plain))?;
        derived.map(|procedure| scalars::list(py, &procedure)).transpose()
    }

    fn derive_many<'py>(
        &self,
        situations: &Object<'py>,
        force: bool,
        plain: bool,
    ) -> PyResult<Vec<Option<Words<'py>>>> {
        let (py, core) = (situations.py(), self.core.snapshot(situations.py()));
        if situations.is_instance_of::<PyMapping>() {
            return Err(wrong_type("situations must be a list of situations", situations));
        }
        batch::objects(situations, "situations", |situation| {
            let derived = self.derived(core.mnemonics().raise()?, situation, read(force, plain))?;
            derived.map(|procedure| scalars::list(py, &procedure)).transpose()
        })
    }

    fn regenerates_many(&self, examples: &Object<'_>) -> PyResult<bool> {
        let core = self.core.snapshot(examples.py());
        let regenerated = pairs(examples, |situation, wanted| {
            let derived = self.derived(core.mnemonics().raise()?, situation, Read::Clean)?;
            Ok(derived == Some(procedure(wanted)?))
        })?;
        Ok(!regenerated.contains(&false))
    }

    /// The plain read through this mnemonic and then `rest`, with no cleanup between them.
    fn derive_through<'py>(
        &self,
        rest: Vec<Bound<'py, Self>>,
        situation: &Object<'py>,
    ) -> PyResult<Option<Words<'py>>> {
        let (py, situation) = (situation.py(), self.situation(situation)?);
        let hops = [self].into_iter().chain(rest.iter().map(Bound::get)).map(|hop| hop.lone(py));
        let hops = hops.collect::<PyResult<Vec<_>>>()?;
        let hops: Vec<&Family> = hops.iter().map(Arc::as_ref).collect();
        let derived = py.detach(|| mnemonic::read_plainly(&hops, &situation)).raise()?;
        derived.map(|procedure| scalars::list(py, &procedure)).transpose()
    }

    fn route<'py>(&self, situation: &Object<'py>) -> PyResult<Option<Object<'py>>> {
        let (py, situation) = (situation.py(), self.situation(situation)?);
        let label =
            self.read(py, |all| Ok(all.route(&situation).and_then(|(it, _)| it.clone())))?;
        label.map(|label| scalars::to_python(py, label.view())).transpose()
    }

    fn families<'py>(&self, py: Python<'py>) -> PyResult<Words<'py>> {
        scalars::list(py, &self.read(py, |all| Ok(all.labels().cloned().collect::<Vec<_>>()))?)
    }

    fn extract(&self, family: &Object<'_>) -> PyResult<Option<Py<Stored>>> {
        let (py, label) = (family.py(), self.label(family)?);
        let lone = self.read(py, |all| Ok(all.extract(&label)))?;
        lone.map(|lone| Stored::view(py, Core::Mnemonics(lone))).transpose()
    }

    /// The relation, the sum of the procedures and the sum of the situations.
    fn fields(&self, py: Python<'_>) -> PyResult<[Field; 3]> {
        Ok(self.lone(py)?.fields().clone().map(Field))
    }

    fn wiring<'py>(&self, py: Python<'py>) -> PyResult<Option<Vec<Wire<'py>>>> {
        let family = self.lone(py)?;
        let wiring = py.detach(|| family.wiring()).raise()?;
        let wires = wiring.wires.iter().map(|mnemonic::Wire { source, when }| {
            let (constant, roles) = match source {
                Source::Constant(token) => (Some(scalars::to_python(py, token.view())?), &[][..]),
                Source::Roles(roles) => (None, &roles[..]),
            };
            Ok((constant, scalars::list(py, roles)?, scalars::list(py, when)?))
        });
        (wiring.is_certain && family.examples() > 0).then(|| wires.collect()).transpose()
    }
}

impl Mnemonics {
    pub fn over(core: Arc<Shared<Core>>, design: Design) -> Self {
        Self { core, design }
    }

    fn read<T: Send>(
        &self,
        py: Python<'_>,
        job: impl FnOnce(&mnemonic::Mnemonics) -> Result<T> + Send,
    ) -> PyResult<T> {
        self.core.read(py, 0, |core| job(core.mnemonics()?)).raise()
    }

    fn lone(&self, py: Python<'_>) -> PyResult<Arc<Family>> {
        self.read(py, |all| Ok(all.family(&None)))
    }

    fn change(&self, examples: &[Example], family: &Object<'_>, adds: bool) -> PyResult<()> {
        let (py, label, space) = (family.py(), self.label(family)?, self.design.space);
        let (mut sum, work_each) = (Family::new(space), 64 * space.dim);
        work::in_slices(
            py,
            examples.len(),
            |part| work::run(py, part.len() * work_each, || Family::of(space, &examples[part])),
            |part| sum.add(&part),
        )?;
        let apply = |core: &mut Core| core.mnemonics_mut()?.apply(&label, examples, &sum, adds);
        self.core.write(py, examples.len() * space.dim, apply).raise()
    }

    fn derived(
        &self,
        all: &mnemonic::Mnemonics,
        situation: &Object<'_>,
        read: Read,
    ) -> PyResult<Option<Vec<Atom>>> {
        let (py, situation) = (situation.py(), self.situation(situation)?);
        if all.is_quick(&situation, read) {
            return all.derive(&situation, read).raise();
        }
        py.check_signals()?;
        py.detach(|| all.derive(&situation, read)).raise()
    }

    fn label(&self, family: &Object<'_>) -> PyResult<Label> {
        let wanted = "a family's name is a str, int, float, bool or bytes";
        self.design.is_collection.then(|| scalars::with_view(family, wanted, Atom::new)).transpose()
    }

    fn example(&self, situation: &Object<'_>, tokens: &Object<'_>) -> PyResult<Example> {
        Example::new(self.situation(situation)?, procedure(tokens)?).raise()
    }

    fn situation(&self, given: &Object<'_>) -> PyResult<Situation> {
        if !arrays::is_plain_list(given)
            && let Ok(mapping) = given.cast::<PyMapping>()
        {
            mnemonic::check_roles(mapping.len()?).raise()?;
            let pairs = mapping.items()?.into_iter().map(|pair| {
                let (role, filler): (Object<'_>, Object<'_>) = pair.extract()?;
                Ok((word(&role)?, self.filler(&filler)?))
            });
            return pairs.collect();
        }
        let wanted = "a situation is a dict from roles to fillers, or a list of fillers";
        let fillers = listed(given, wanted, mnemonic::check_roles)?.enumerate();
        fillers.map(|(at, filler)| Ok((mnemonic::position(at), self.filler(&filler?)?))).collect()
    }

    fn filler(&self, given: &Object<'_>) -> PyResult<Option<Atom>> {
        if !is_list(given)? {
            return word(given).map(Some);
        }
        let Some(lexicon) = &self.design.lexicon else {
            return Err(wrong_type(
                "without embeddings=, a filler is a str, int, float, bool or bytes",
                given,
            ));
        };
        let key = encoder::key(lexicon.encoder(), given)?;
        Ok(work::run(given.py(), lexicon.search_work(), || lexicon.nearest(&key)))
    }
}

fn lexicon(embeddings: &Object<'_>, min_score: Option<f64>) -> PyResult<Lexicon> {
    const WANTED: &str = "embeddings is a dict from tokens to vectors";
    let mapping = embeddings.cast::<PyMapping>().map_err(|_| wrong_type(WANTED, embeddings))?;
    let vectors = mapping.values()?;
    let Some(first) = vectors.iter().next() else {
        return Err(PyValueError::new_err("embeddings is empty; leave it out"));
    };
    if !is_list(&first)? {
        return Err(wrong_type("an embedding is a vector of floats", &first));
    }
    let encoder = Lexicon::encoder_for(vectors.len(), first.len()?).raise()?;
    let tokens = batch::objects(mapping.keys()?.as_any(), "embeddings", word)?;
    let keys = batch::objects(&vectors, "embeddings", |vector| encoder::key(&encoder, vector))?;
    Lexicon::new(encoder, tokens.into_iter().zip(keys).collect(), min_score).raise()
}

fn is_list(given: &Object<'_>) -> PyResult<bool> {
    // The test for a sequence is slow, and most fillers are of these two types.
    if given.is_exact_instance_of::<PyString>() || given.is_exact_instance_of::<PyInt>() {
        return Ok(false);
    }
    Ok(arrays::is_plain_list(given)
        || batch::is_sequence(given)
        || arrays::if_array(given)?.is_some_and(|array| array.ndim() > 0))
}

fn read(force: bool, plain: bool) -> Read {
    match (force, plain) {
        (_, true) => Read::Plain,
        (true, _) => Read::Forced,
        _ => Read::Clean,
    }
}

fn word(given: &Object<'_>) -> PyResult<Atom> {
    scalars::with_view(given, WORD, Atom::new)
}

fn procedure(given: &Object<'_>) -> PyResult<Vec<Atom>> {
    let tokens = listed(given, "a procedure is a list of tokens", mnemonic::check_slots)?;
    tokens.map(|token| word(&token?)).collect()
}

/// The items of a sequence or an array, whose length is checked before any is read.
fn listed<'py>(
    given: &Object<'py>,
    wanted: &str,
    check_len: fn(usize) -> Result<()>,
) -> PyResult<impl Iterator<Item = PyResult<Object<'py>>>> {
    if !is_list(given)? {
        return Err(wrong_type(wanted, given));
    }
    let len = given.len()?;
    check_len(len).raise()?;
    Ok(given.try_iter()?.take(len))
}

/// Converts each pair of a situation and a procedure.
fn pairs<'py, T>(
    examples: &Object<'py>,
    convert: impl Fn(&Object<'py>, &Object<'py>) -> PyResult<T>,
) -> PyResult<Vec<T>> {
    const PAIR: &str = "an example is a pair of a situation and a procedure";
    batch::objects(examples, "examples", |pair| {
        if !batch::is_sequence(pair) {
            return Err(wrong_type(PAIR, pair));
        }
        match pair.len()? {
            2 => convert(&pair.get_item(0)?, &pair.get_item(1)?),
            len => Err(PyValueError::new_err(format!("{PAIR}, and this has {len} items"))),
        }
    })
}
