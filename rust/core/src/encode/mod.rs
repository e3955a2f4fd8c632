//! Encoders: from what a user passes to a canonical key, and from a key to a vector.

mod circle;
mod real;
mod space;
pub(crate) mod text;

use std::fmt;

use smallvec::SmallVec;

use crate::atom::{ShortBytes, View, heap_bytes};
use crate::error::ensure;
use crate::phase::{Levels, Phases, Rows, check_dim};
use crate::wire::Reader;
use crate::{Error, Result};
use circle::{Circle, Globe};
pub use real::Real;
use real::Scale;
use space::Frequencies;
pub use space::{FRACTION_BITS, Position};

pub const MAX_NDIM: usize = 64;
/// Bounds the frequencies that a few bytes of settings can ask for, to 59 MB.
const MAX_FREQUENCIES: usize = 1 << 22;

/// A key that an encoder has checked and made canonical: equal keys have equal bytes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(ShortBytes);

impl Key {
    fn of<'a>(parts: impl IntoIterator<Item = View<'a>>) -> Result<Self> {
        let mut bytes = ShortBytes::new();
        parts.into_iter().try_for_each(|part| part.write(&mut bytes))?;
        Ok(Self(bytes))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// One part for each coordinate, or the one label.
    pub fn parts(&self) -> impl Iterator<Item = View<'_>> {
        let mut reader = Reader(&self.0);
        std::iter::from_fn(move || {
            (!reader.is_empty()).then(|| View::read(&mut reader).expect("keys are checked"))
        })
    }

    pub(crate) fn text(&self) -> &str {
        let Some(View::Str(text)) = self.parts().next() else { unreachable!("a key of Text") };
        text
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.0)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<_> = self.parts().map(|part| part.to_string()).collect();
        if let [only] = &parts[..] {
            f.write_str(only)
        } else {
            write!(f, "({})", parts.join(", "))
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Encoder {
    Symbol,
    Text,
    Number(Scale),
    Point(Scale, usize),
    Angle(Circle),
    Geo(Globe),
    /// Keys and the resolution are whole nanoseconds.
    Time(Scale),
}

impl Encoder {
    /// The encoder of this name, with the arguments that its Python class takes.
    pub fn new(name: &str, arguments: &[Real]) -> Result<Self> {
        Ok(match (name, arguments) {
            ("Symbol", []) => Self::Symbol,
            ("Text", []) => Self::Text,
            ("Number", &[resolution]) => Self::Number(Scale::new(resolution)?),
            ("Point", &[resolution, ndim]) => match ndim {
                Real::Int(axes) if (1..=MAX_NDIM as i128).contains(&axes) => {
                    Self::Point(Scale::new(resolution)?, axes as usize)
                }
                _ => {
                    return Err(Error::Invalid(format!(
                        "ndim must be from 1 to {MAX_NDIM}, not {ndim}"
                    )));
                }
            },
            ("Angle", &[resolution, period]) => Self::Angle(Circle::new(resolution, period)?),
            ("Geo", &[resolution]) => Self::Geo(Globe::new(resolution)?),
            ("Time", &[resolution @ Real::Int(_)]) => Self::Time(Scale::new(resolution)?),
            _ => return Err(Error::Invalid(format!("there is no encoder {name:.40} like this"))),
        })
    }

    /// What [`Encoder::new`] takes to make this encoder.
    pub fn recipe(&self) -> (&'static str, Vec<Real>) {
        match self {
            Self::Symbol => ("Symbol", vec![]),
            Self::Text => ("Text", vec![]),
            Self::Number(scale) => ("Number", vec![scale.resolution]),
            Self::Point(scale, ndim) => ("Point", vec![scale.resolution, Real::Int(*ndim as i128)]),
            Self::Angle(circle) => ("Angle", vec![circle.resolution, circle.period]),
            Self::Geo(globe) => ("Geo", vec![globe.resolution]),
            Self::Time(scale) => ("Time", vec![scale.resolution]),
        }
    }

    /// How many parts a key has.
    pub fn arity(&self) -> usize {
        match self {
            Self::Point(_, ndim) => *ndim,
            Self::Geo(_) => 2,
            _ => 1,
        }
    }

    /// The axes of the space that keys are placed in. Zero if they are not continuous.
    pub fn axes(&self) -> usize {
        match self {
            Self::Symbol | Self::Text => 0,
            Self::Angle(_) | Self::Geo(_) => self.arity() + 1,
            _ => self.arity(),
        }
    }

    pub fn default_min_score(&self) -> f64 {
        if *self == Self::Text { 0.4 } else { 0.2 }
    }

    /// Checks a key and makes it canonical.
    pub fn key(&self, parts: &[View<'_>]) -> Result<Key> {
        let (arity, got) = (self.arity(), parts.len());
        ensure!(got == arity, Invalid, "a key of {self} has {arity} numbers, not {got}");
        let real = |index: usize| Real::from_view(parts[index]);
        match (self, parts[0]) {
            (Self::Symbol, View::Bool(_) | View::Float(_)) => Err(Error::WrongKind(format!(
                "a key of Symbol() is a str, int or bytes, not {}; for numbers use encode.Number",
                parts[0]
            ))),
            (Self::Symbol, label) => Key::of([label]),
            (Self::Text, View::Str(raw)) => Key::of([View::Str(&text::canonical(raw)?)]),
            (Self::Text, other) => {
                Err(Error::WrongKind(format!("a key of Text() is a str, not {other}")))
            }
            (Self::Time(_), View::Float(float)) => {
                Err(Error::WrongKind(format!("a time is whole nanoseconds, not {float}")))
            }
            (Self::Number(scale) | Self::Point(scale, _) | Self::Time(scale), _) => {
                let mut bytes = ShortBytes::new();
                for index in 0..arity {
                    let number = real(index)?;
                    scale.check(number)?;
                    number.view().write(&mut bytes)?;
                }
                Ok(Key(bytes))
            }
            (Self::Angle(circle), _) => Key::of([circle.canonical(real(0)?)?.view()]),
            (Self::Geo(_), _) => Key::of(Globe::canonical(real(0)?, real(1)?)?.map(Real::view)),
        }
    }

    /// Accepts only what [`Key::bytes`] could have given.
    pub fn key_from_bytes(&self, bytes: &[u8]) -> Result<Key> {
        let mut reader = Reader(bytes);
        let parts = (0..self.arity()).map(|_| View::read(&mut reader));
        let key = self.key(&parts.collect::<Result<SmallVec<[_; 3]>>>()?)?;
        ensure!(key.bytes() == bytes, Damaged, "the key {key} is not in canonical form");
        Ok(key)
    }

    /// Where a continuous key of this encoder lies.
    pub fn position(&self, key: &Key) -> Position {
        let mut numbers = key.parts().map(|part| Real::from_view(part).expect("keys are checked"));
        let mut next = || numbers.next().expect("keys are checked");
        match self {
            Self::Symbol | Self::Text => Position::new(),
            Self::Number(scale) | Self::Point(scale, _) | Self::Time(scale) => {
                let steps = |_| scale.steps(next()).expect("keys are checked");
                (0..self.arity()).map(steps).collect()
            }
            Self::Angle(circle) => circle.position(next()),
            Self::Geo(globe) => globe.position(next(), next()),
        }
    }

    pub(crate) fn pack(&self) -> Vec<u8> {
        let (name, arguments) = self.recipe();
        let parts = arguments.into_iter().map(Real::view).chain([View::Str(name)]);
        Key::of(parts).expect("arguments are finite").0.to_vec()
    }

    pub(crate) fn unpack(bytes: &[u8]) -> Result<Self> {
        let (mut reader, mut arguments) = (Reader(bytes), Vec::new());
        loop {
            match View::read(&mut reader)? {
                View::Str(name) => return Self::new(name, &arguments),
                number => arguments.push(Real::from_view(number)?),
            }
            ensure!(arguments.len() <= 2, Damaged, "an encoder has too many arguments");
        }
    }
}

impl fmt::Display for Encoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, arguments) = self.recipe();
        let unit = if matches!(self, Self::Time(_)) { " ns" } else { "" };
        let arguments: Vec<_> = arguments.iter().map(Real::to_string).collect();
        write!(f, "{name}({}{unit})", arguments.join(", "))
    }
}

/// An encoder with its random draws made, for one `dim` and `seed`.
#[derive(Debug)]
pub struct Embedder {
    pub encoder: Encoder,
    pub dim: usize,
    pub seed: u64,
    draws: Draws,
}

#[derive(Debug)]
enum Draws {
    None,
    Text(text::MinHash),
    Space(Frequencies),
}

impl Embedder {
    pub fn new(encoder: Encoder, dim: usize, seed: u64) -> Result<Self> {
        check_dim(dim)?;
        let most = MAX_FREQUENCIES / encoder.axes().max(1);
        ensure!(dim <= most, Invalid, "with {encoder}, dim may be at most {most}, not {dim}");
        let draws = match encoder {
            Encoder::Symbol => Draws::None,
            Encoder::Text => Draws::Text(text::MinHash::new(dim, seed)),
            _ => Draws::Space(Frequencies::new(encoder.axes(), dim, seed)?),
        };
        Ok(Self { encoder, dim, seed, draws })
    }

    pub fn encode(&self, keys: &[Key]) -> Result<Phases> {
        Phases::build(keys.len(), self.dim, Levels::ALL, |index, out| self.write(&keys[index], out))
    }

    pub(crate) fn write(&self, key: &Key, out: &mut [u8]) {
        match &self.draws {
            // Binding commutes. If keys had the vectors of labels, a -> b would answer b with a.
            Draws::None => Levels::ALL.draw("key", self.seed, key.bytes(), out),
            Draws::Text(hashes) => hashes.write(&text::features(key.text()), out),
            Draws::Space(frequencies) => frequencies.write(&self.encoder.position(key), out),
        }
    }

    /// Like [`Embedder::write`], for a continuous key that is already placed.
    pub(crate) fn write_position(&self, position: &[i128], out: &mut [u8]) {
        let Draws::Space(frequencies) = &self.draws else { unreachable!("a continuous encoder") };
        frequencies.write(position, out);
    }

    pub fn nbytes(&self) -> usize {
        match &self.draws {
            Draws::None => 0,
            Draws::Text(hashes) => hashes.nbytes(),
            Draws::Space(frequencies) => frequencies.nbytes(),
        }
    }
}

/// Keys that are encoded one at a time as they are used, so a batch needs no room for vectors.
pub struct Encoded<'a>(pub &'a Embedder, pub &'a [Key]);

impl Rows for Encoded<'_> {
    fn count(&self) -> usize {
        self.1.len()
    }

    fn dim(&self) -> usize {
        self.0.dim
    }

    fn row<'a>(&'a self, index: usize, scratch: &'a mut [u8]) -> &'a [u8] {
        self.0.write(&self.1[index], scratch);
        scratch
    }
}
