//! Encoders: from what a user passes to a canonical key, and from a key to a vector.

mod circle;
mod composition;
pub mod compound;
mod embedder;
pub mod embedding;
mod key;
mod matcher;
mod minhash;
mod overlap;
mod projection;
mod real;
mod space;
pub(crate) mod text;

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::atom::{ShortBytes, View};
use crate::error::ensure;
use crate::wire::Reader;
use crate::{Error, Result};
use circle::{Circle, Globe};
pub use embedder::{Embedder, Encoded};
pub use key::Key;
pub(crate) use matcher::{Gate, Matcher};
pub use real::Real;
use real::Scale;
pub use space::{FRACTION_BITS, Position};

const MAX_NDIM: usize = 64;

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
    Embedding(usize),
    /// The fields, in the order of their names.
    Record(Arc<[compound::Field]>),
    Sequence(Arc<Self>),
}

impl Encoder {
    /// The encoder of this name, with the arguments that its Python class takes.
    pub fn new(name: &str, arguments: &[Real]) -> Result<Self> {
        Ok(match (name, arguments) {
            ("Symbol", []) => Self::Symbol,
            ("Text", []) => Self::Text,
            ("Number", &[resolution]) => Self::Number(Scale::new(resolution)?),
            ("Point", &[resolution, ndim]) => {
                Self::Point(Scale::new(resolution)?, whole("ndim", ndim, 1, MAX_NDIM)?)
            }
            ("Embedding", &[size]) => Self::Embedding(whole("size", size, 2, embedding::MAX_SIZE)?),
            ("Angle", &[resolution, period]) => Self::Angle(Circle::new(resolution, period)?),
            ("Geo", &[resolution]) => Self::Geo(Globe::new(resolution)?),
            ("Time", &[resolution @ Real::Int(_)]) => Self::Time(Scale::new(resolution)?),
            _ => return Err(Error::Invalid(format!("there is no encoder {name:.40} like this"))),
        })
    }

    /// What [`Encoder::new`] takes to make this encoder, if it is not made of others.
    pub fn recipe(&self) -> (&'static str, Vec<Real>) {
        match self {
            Self::Symbol => ("Symbol", vec![]),
            Self::Text => ("Text", vec![]),
            Self::Number(scale) => ("Number", vec![scale.resolution]),
            Self::Point(scale, ndim) => ("Point", vec![scale.resolution, Real::Int(*ndim as i128)]),
            Self::Angle(circle) => ("Angle", vec![circle.resolution, circle.period]),
            Self::Geo(globe) => ("Geo", vec![globe.resolution]),
            Self::Time(scale) => ("Time", vec![scale.resolution]),
            Self::Embedding(size) => ("Embedding", vec![Real::Int(*size as i128)]),
            Self::Record(_) => ("Record", vec![]),
            Self::Sequence(_) => ("Sequence", vec![]),
        }
    }

    /// How many parts a key has.
    pub fn arity(&self) -> usize {
        match self {
            Self::Point(_, len) | Self::Embedding(len) => *len,
            Self::Geo(_) => 2,
            _ => 1,
        }
    }

    /// The axes of the space that keys are placed in. Zero if they are not continuous.
    pub fn axes(&self) -> usize {
        match self {
            Self::Number(_) | Self::Point(..) | Self::Time(_) => self.arity(),
            Self::Angle(_) | Self::Geo(_) => self.arity() + 1,
            _ => 0,
        }
    }

    /// Whether a cue may be like any key at all, so that recall scans every shard.
    pub fn is_scanned(&self) -> bool {
        *self != Self::Symbol && self.axes() == 0
    }

    /// The size of the smallest embedding in a key, if there is any.
    pub(crate) fn least_embedding(&self) -> Option<usize> {
        let own = if let Self::Embedding(size) = self { Some(*size) } else { None };
        own.or_else(|| self.children().filter_map(Self::least_embedding).min())
    }

    pub fn default_min_score(&self) -> f64 {
        match self {
            Self::Text => 0.4,
            Self::Record(_) | Self::Sequence(_) => 0.45,
            Self::Embedding(_) => 0.6,
            _ => 0.2,
        }
    }

    /// A key, for an error message.
    pub(crate) fn show(&self, key: &Key) -> String {
        let is_opaque = self.is_scanned() && *self != Self::Text;
        if is_opaque { "with this key".into() } else { key.to_string() }
    }

    pub fn check_arity(&self, got: usize) -> Result<()> {
        let arity = self.arity();
        ensure!(got == arity, Invalid, "a key of {self} has {arity} numbers, not {got}");
        Ok(())
    }

    /// What a key must be, to start an error message with.
    pub fn wanted(&self) -> String {
        let kind = match self {
            Self::Symbol => "a str, int or bytes".into(),
            Self::Text => "a str".into(),
            Self::Time(_) => "whole nanoseconds".into(),
            Self::Record(_) => "a dict".into(),
            Self::Sequence(_) => "a list".into(),
            _ if self.arity() == 1 => "an int or a float".into(),
            _ => format!("{} numbers", self.arity()),
        };
        format!("a key of {self:.200} is {kind}")
    }

    /// Checks a key and makes it canonical.
    pub fn key(&self, parts: &[View<'_>]) -> Result<Key> {
        self.check_arity(parts.len())?;
        let real = |index: usize| Real::from_view(parts[index]);
        let refuse = |advice: &str| {
            Err(Error::WrongKind(format!("{}, not {}{advice}", self.wanted(), parts[0])))
        };
        match (self, parts[0]) {
            (Self::Symbol, View::Bool(_) | View::Float(_)) => {
                refuse("; for numbers use encode.Number")
            }
            (Self::Symbol, label) => Key::of([label]),
            (Self::Text, View::Str(raw)) => Key::of([View::Str(&text::canonical(raw)?)]),
            (Self::Text | Self::Record(_) | Self::Sequence(_), _)
            | (Self::Time(_), View::Float(_)) => refuse(""),
            (_, View::Bool(_) | View::Str(_) | View::Bytes(_)) if parts.len() == 1 => refuse(""),
            (Self::Number(scale) | Self::Point(scale, _) | Self::Time(scale), _) => {
                let mut bytes = ShortBytes::new();
                for index in 0..parts.len() {
                    let number = real(index)?;
                    scale.check(number)?;
                    number.view().write(&mut bytes)?;
                }
                Ok(Key(bytes))
            }
            (Self::Angle(circle), _) => Key::of([circle.canonical(real(0)?)?.view()]),
            (Self::Geo(_), _) => Key::of(Globe::canonical(real(0)?, real(1)?)?.map(Real::view)),
            (Self::Embedding(_), _) => embedding::key(parts),
        }
    }

    /// Accepts only what [`Key::bytes`] could have given.
    pub fn key_from_bytes(&self, bytes: &[u8]) -> Result<Key> {
        let mut reader = Reader(bytes);
        let key = match (self, View::read(&mut Reader(bytes))?) {
            (Self::Record(_) | Self::Sequence(_), View::Bytes(all)) => {
                self.compound_from_bytes(Reader(all))?
            }
            (&Self::Embedding(size), first) => {
                let is_sound = matches!(first, View::Bytes(_))
                    && embedding::is_canonical(embedding::components(bytes), size);
                ensure!(is_sound, Damaged, "an embedding is not in canonical form");
                Key::from_checked(bytes)
            }
            _ => {
                let parts = (0..self.arity()).map(|_| View::read(&mut reader));
                self.key(&parts.collect::<Result<SmallVec<[_; 3]>>>()?)?
            }
        };
        ensure!(key.bytes() == bytes, Damaged, "the key {key} is not in canonical form");
        Ok(key)
    }

    /// Where a continuous key of this encoder lies.
    pub fn position(&self, key: &Key) -> Position {
        let mut reader = Reader(key.bytes());
        let mut next = || match View::read(&mut reader) {
            Ok(View::Int(int)) => Real::Int(int),
            Ok(View::Float(float)) => Real::Float(float),
            _ => unreachable!("keys are checked"),
        };
        match self {
            Self::Number(scale) | Self::Point(scale, _) | Self::Time(scale) => {
                let mut position = Position::new();
                for _ in 0..self.arity() {
                    position.push(scale.steps(next()).expect("keys are checked"));
                }
                position
            }
            Self::Angle(circle) => circle.position(next()),
            Self::Geo(globe) => globe.position(next(), next()),
            _ => Position::new(),
        }
    }

    pub(crate) fn pack(&self) -> Vec<u8> {
        if self.depth() > 0 {
            return [&[crate::atom::BYTES], &self.pack_compound()[..]].concat();
        }
        let (name, arguments) = self.recipe();
        let parts = arguments.into_iter().map(Real::view).chain([View::Str(name)]);
        Key::of(parts).expect("arguments are finite").0.to_vec()
    }

    pub(crate) fn unpack(bytes: &[u8]) -> Result<Self> {
        Self::unpack_at(bytes, 0)
    }

    fn unpack_at(bytes: &[u8], depth: usize) -> Result<Self> {
        let (mut reader, mut arguments) = (Reader(bytes), Vec::new());
        loop {
            match View::read(&mut reader)? {
                View::Str(name) => return Self::new(name, &arguments),
                View::Bytes(all) if arguments.is_empty() => {
                    return Self::unpack_compound(Reader(all), depth);
                }
                number => arguments.push(Real::from_view(number)?),
            }
            ensure!(arguments.len() <= 2, Damaged, "an encoder has too many arguments");
        }
    }
}

fn whole(name: &str, number: Real, least: usize, most: usize) -> Result<usize> {
    match number {
        Real::Int(int) if (least as i128..=most as i128).contains(&int) => Ok(int as usize),
        _ => Err(Error::Invalid(format!("{name} must be from {least} to {most}, not {number}"))),
    }
}

impl fmt::Display for Encoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, arguments) = self.recipe();
        let unit = if matches!(self, Self::Time(_)) { " ns" } else { "" };
        let arguments: Vec<_> = match self {
            Self::Record(fields) => {
                fields.iter().map(|(name, one)| format!("{name}={one}")).collect()
            }
            Self::Sequence(item) => vec![item.to_string()],
            _ => arguments.iter().map(Real::to_string).collect(),
        };
        f.pad(&format!("{name}({}{unit})", arguments.join(", ")))
    }
}
