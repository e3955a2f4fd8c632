//! How a coded store turns its values into numbers of few bits.

use foldhash::HashMap;

use crate::atom::{Atom, View};
use crate::error::ensure;
use crate::wire::{Reader, put_bytes, put_word};
use crate::{Error, Result};

/// Codes run from 0 to `last`.
#[derive(Clone, Debug)]
pub struct Values {
    last: u64,
    form: Form,
}

#[derive(Clone, Debug)]
enum Form {
    /// A code is a value's rank. The distinct atoms lie end to end, and are cut at `bounds`.
    Listed { atoms: Vec<u8>, bounds: Vec<usize> },
    /// A code is an int less the least.
    Ints { least: i128 },
    /// A code is a float's bits.
    Floats,
}

const LISTED: u8 = 1;
const INTS: u8 = 2;
const FLOATS: u8 = 3;

impl Values {
    /// The form that stores `values` in the fewest bits, and the code of each.
    pub fn choose<'a>(values: impl Iterator<Item = &'a Atom> + Clone) -> (Self, Vec<u64>) {
        let mut ranks = HashMap::default();
        let firsts = values.clone().map(|value| {
            let next = ranks.len() as u64;
            *ranks.entry(value).or_insert(next)
        });
        let mut codes: Vec<_> = firsts.collect();
        let list_bits: u64 = ranks.keys().map(|atom| 8 * (4 + atom.bytes().len() as u64)).sum();
        let cost = |last| codes.len() as u64 * u64::from(bit_length(last));
        let listed_cost = list_bits + cost(ranks.len().saturating_sub(1) as u64);
        if let Some(bare) =
            Self::bare(ranks.keys().copied()).filter(|b| cost(b.last) <= listed_cost)
        {
            let codes = values.map(|value| bare.bare_code(value.view())).collect();
            return (bare, codes);
        }
        let mut distinct: Vec<_> = ranks.into_iter().collect();
        distinct.sort_unstable();
        let mut rank_of = vec![0; distinct.len()];
        (0..).zip(&distinct).for_each(|(rank, &(_, first))| rank_of[first as usize] = rank);
        codes.iter_mut().for_each(|code| *code = rank_of[*code as usize]);
        (Self::listed(distinct.iter().map(|(atom, _)| atom.bytes())), codes)
    }

    /// The form that needs no list, if the values are all floats, or all ints within 64 bits.
    fn bare<'a>(values: impl Iterator<Item = &'a Atom> + Clone) -> Option<Self> {
        // Atoms sort by kind first, so the two ends show the kind of all.
        match (values.clone().min()?.view(), values.max()?.view()) {
            (View::Float(_), View::Float(_)) => Some(Self { last: u64::MAX, form: Form::Floats }),
            (View::Int(least), View::Int(most)) => {
                let last = most.checked_sub(least)?.try_into().ok()?;
                Some(Self { last, form: Form::Ints { least } })
            }
            _ => None,
        }
    }

    fn bare_code(&self, value: View<'_>) -> u64 {
        match (&self.form, value) {
            (Form::Ints { least }, View::Int(int)) => (int - least) as u64,
            (Form::Floats, View::Float(float)) => float.to_bits(),
            _ => unreachable!("the form was chosen for these values"),
        }
    }

    fn listed<'a>(sorted: impl Iterator<Item = &'a [u8]>) -> Self {
        let (mut atoms, mut bounds) = (Vec::new(), vec![0]);
        for atom in sorted {
            atoms.extend_from_slice(atom);
            bounds.push(atoms.len());
        }
        atoms.shrink_to_fit();
        bounds.shrink_to_fit();
        Self { last: bounds.len().saturating_sub(2) as u64, form: Form::Listed { atoms, bounds } }
    }

    pub fn last(&self) -> u64 {
        self.last
    }

    pub fn bits(&self) -> u32 {
        bit_length(self.last)
    }

    /// A stranger that passes the fingerprint has a random code, which may stand for nothing.
    #[inline]
    pub fn get(&self, code: u64) -> Option<View<'_>> {
        match &self.form {
            _ if code > self.last => None,
            Form::Listed { atoms, bounds } => {
                let atom = &atoms[bounds[code as usize]..*bounds.get(code as usize + 1)?];
                View::read(&mut Reader(atom)).ok()
            }
            Form::Ints { least } => least.checked_add(code.into()).map(View::Int),
            Form::Floats => Some(f64::from_bits(code)).filter(|f| !f.is_nan()).map(View::Float),
        }
    }

    pub fn nbytes(&self) -> usize {
        let Form::Listed { atoms, bounds } = &self.form else { return 0 };
        atoms.len() + size_of_val(&bounds[..])
    }

    pub fn pack(&self, out: &mut Vec<u8>) {
        match &self.form {
            Form::Listed { atoms, bounds } => {
                out.push(LISTED);
                put_word(out, bounds.len() as u64 - 1);
                bounds.windows(2).for_each(|pair| put_bytes(out, &atoms[pair[0]..pair[1]]));
            }
            Form::Ints { least } => {
                out.push(INTS);
                out.extend(least.to_le_bytes());
                put_word(out, self.last);
            }
            Form::Floats => out.push(FLOATS),
        }
    }

    pub fn unpack(reader: &mut Reader<'_>) -> Result<Self> {
        match reader.byte()? {
            LISTED => {
                let atoms = (0..reader.size()?).map(|_| {
                    reader.bytes().and_then(|bytes| Atom::from_bytes(bytes).map(|_| bytes))
                });
                let atoms = atoms.collect::<Result<Vec<_>>>()?;
                ensure!(atoms.is_sorted_by(|a, b| a < b), Damaged, "the values are out of order");
                Ok(Self::listed(atoms.into_iter()))
            }
            INTS => {
                let least = i128::from_le_bytes(reader.array()?);
                Ok(Self { last: reader.word()?, form: Form::Ints { least } })
            }
            FLOATS => Ok(Self { last: u64::MAX, form: Form::Floats }),
            form => Err(Error::Damaged(format!("{form} is not a form of values"))),
        }
    }
}

fn bit_length(number: u64) -> u32 {
    u64::BITS - number.leading_zeros()
}
