//! A classifier that keeps one field for each class. `docs/spec.md` specifies it.

mod encoding;
mod landmarks;
mod reading;
mod snapshot;

use std::collections::BTreeMap;
use std::iter::zip;
use std::sync::{Arc, OnceLock};

pub use encoding::{Encoding, Recipe};
pub use landmarks::Landmarks;
pub use reading::{Verdict, WEIGHT_BITS};

use crate::atom::Atom;
use crate::error::ensure;
use crate::field::{Bundle, Field};
use crate::kernels::AMPLITUDE;
use crate::memory::check_room;
use crate::phase::{Rows, check_same_dim, identity};
use crate::{Error, Result};

/// How a solved classifier's weights were found. Only the solver uses these.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Solver {
    pub alpha: f64,
    pub landmarks: u64,
}

/// A field, and what the first read of it works out.
#[derive(Debug)]
struct Readable {
    field: Field,
    gauge: OnceLock<reading::Gauge>,
}

impl Readable {
    fn new(field: Field) -> Arc<Self> {
        Arc::new(Self { field, gauge: OnceLock::new() })
    }
}

#[derive(Clone, Debug)]
struct Class {
    rows: u64,
    sums: Arc<Readable>,
    /// What a solved classifier scores with, in place of the sums.
    weights: Option<Arc<Readable>>,
}

impl Class {
    fn fields(&self) -> impl Iterator<Item = &Arc<Readable>> {
        [&self.sums].into_iter().chain(&self.weights)
    }
}

/// Each change gives a new classifier, which shares the classes that it left alone. So a call that
/// fails has changed nothing.
#[derive(Clone, Debug)]
pub struct Classifier {
    encoding: Arc<Encoding>,
    /// The name of each feature, or none at all.
    names: Arc<[Atom]>,
    solver: Option<Solver>,
    /// Those that have rows. Their labels are all of one type.
    classes: BTreeMap<Atom, Class>,
    total: u64,
}

impl Classifier {
    pub fn new(recipe: Recipe, names: Vec<Atom>) -> Result<Self> {
        let (named, features) = (names.len(), recipe.ranges.len());
        ensure!(named == 0 || named == features, Invalid, "{features} features have {named} names");
        let (encoding, names) = (Encoding::new(recipe)?.into(), names.into());
        Ok(Self { encoding, names, solver: None, classes: BTreeMap::new(), total: 0 })
    }

    pub fn encoding(&self) -> &Arc<Encoding> {
        &self.encoding
    }

    pub fn names(&self) -> &[Atom] {
        &self.names
    }

    pub fn solver(&self) -> Option<Solver> {
        self.solver
    }

    /// Each label with its number of rows, in order.
    pub fn classes(&self) -> impl Iterator<Item = (&Atom, u64)> {
        self.classes.iter().map(|(label, class)| (label, class.rows))
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    /// About how many dimensions could be touched in the time that reading one row takes.
    pub fn work_each(&self) -> usize {
        self.encoding.work_each() + self.dim() * self.classes.len()
    }

    pub fn nbytes(&self) -> usize {
        let fields = self.classes.values().flat_map(Class::fields);
        let probe = size_of::<[i16; 2]>() * self.dim();
        let sizes = fields.map(|one| one.field.nbytes() + probe);
        self.encoding.nbytes() + sizes.sum::<usize>()
    }

    /// With these rows added to the sums of their classes, or taken out of them.
    pub fn with_rows(&self, values: &[f64], labels: &[Atom], adds: bool) -> Result<Self> {
        self.check_summed()?;
        let phases = self.encoding.encode(values)?;
        let (rows, labelled) = (phases.count(), labels.len());
        ensure!(rows == labelled, Invalid, "{rows} rows have {labelled} labels; give one for each");
        let mut members = BTreeMap::<_, Vec<_>>::new();
        zip(labels, 0..).for_each(|(label, row)| members.entry(label).or_default().push(row));
        let mut changed = self.clone();
        for (label, rows) in members {
            let mut bundle = Bundle::new(self.dim());
            rows.iter().try_for_each(|&row| bundle.add(phases.get(row), identity(self.dim())))?;
            changed.change(label, &bundle, rows.len() as u64, adds)?;
        }
        Ok(changed)
    }

    pub fn merged(&self, other: &Self) -> Result<Self> {
        self.check_summed().and(other.check_summed())?;
        if let Some(difference) = self.difference(other) {
            return Err(Error::Invalid(format!(
                "cannot merge classifiers that differ in {difference}; train both on the same \
                 columns with the same dim, seed, width and scale, as in scale=first.scale_"
            )));
        }
        let mut merged = self.clone();
        for (label, class) in &other.classes {
            merged.change(label, &class.sums.field.clone().into(), class.rows, true)?;
        }
        Ok(merged)
    }

    /// With a field of weights for each class, in order, that scores in place of its sums.
    pub fn solved(&self, solver: Solver, weights: Vec<Field>) -> Result<Self> {
        let (fields, classes) = (weights.len(), self.classes.len());
        ensure!(fields == classes, Invalid, "{classes} classes have {fields} fields of weights");
        let mut solved = Self { solver: Some(solver), ..self.clone() };
        for (class, weights) in zip(solved.classes.values_mut(), weights) {
            check_same_dim(self.dim(), weights.dim())?;
            class.weights = Some(Readable::new(weights));
        }
        Ok(solved)
    }

    fn dim(&self) -> usize {
        self.encoding.recipe().dim
    }

    fn check_summed(&self) -> Result<()> {
        ensure!(
            self.solver.is_none(),
            Invalid,
            "a classifier that was solved by fit cannot learn more, unlearn or merge; fit it again \
             on all the rows, or train a new one with partial_fit alone"
        );
        Ok(())
    }

    /// The first setting that keeps two classifiers from merging.
    fn difference(&self, other: &Self) -> Option<String> {
        fn unlike<T: PartialEq + std::fmt::Debug>(name: &str, a: T, b: T) -> Option<String> {
            (a != b).then(|| format!("{name} ({a:?} and {b:?})"))
        }
        let (a, b) = (self.encoding.recipe(), other.encoding.recipe());
        unlike("dim", a.dim, b.dim)
            .or_else(|| unlike("seed", a.seed, b.seed))
            .or_else(|| unlike("width", a.width, b.width))
            .or_else(|| unlike("their number of features", a.ranges.len(), b.ranges.len()))
            .or_else(|| (self.names != other.names).then(|| "the names of their features".into()))
            .or_else(|| {
                let at = zip(&a.ranges, &b.ranges).position(|(a, b)| a != b)?;
                unlike(&format!("the scale of feature {at}"), a.ranges[at], b.ranges[at])
            })
    }

    /// Adds or removes `rows` rows of one class, whose phasors sum to `bundle`.
    fn change(&mut self, label: &Atom, bundle: &Bundle, rows: u64, adds: bool) -> Result<()> {
        if let Some(known) = self.classes.keys().next() {
            // An atom's first byte is its type. Python would take 1 and 1.0 for one class.
            ensure!(
                known.bytes()[0] == label.bytes()[0],
                Invalid,
                "the label {label} is not of the same type as the class {known}; convert it"
            );
        }
        let (held, mut sums) = match self.classes.get(label) {
            Some(class) => (class.rows, class.sums.field.clone()),
            None => (0, Field::zeros(self.dim())),
        };
        if adds {
            check_room(self.total, rows)?;
        } else {
            ensure!(
                rows <= held,
                Invalid,
                "cannot unlearn {rows} rows of class {label}, which has {held}"
            );
        }
        let left = if adds { held + rows } else { held - rows };
        sums.add_bundle(bundle, if adds { 1 } else { -1 })?;
        let limit = left * AMPLITUDE as u64;
        ensure!(
            sums.peak() <= limit,
            Invalid,
            "some of these rows of class {label} were never learned; give the very same values"
        );
        self.total = self.total - held + left;
        if left == 0 {
            self.classes.remove(label);
        } else {
            let class = Class { rows: left, sums: Readable::new(sums), weights: None };
            self.classes.insert(label.clone(), class);
        }
        Ok(())
    }
}
