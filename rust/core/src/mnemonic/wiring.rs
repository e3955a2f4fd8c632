//! A wiring that has been read, and the procedure that it gives for a situation.

use super::example::Situation;
use super::family::Family;
use super::routing::has_seen;
use crate::atom::Atom;

#[derive(Clone, Debug)]
pub enum Source {
    Constant(Atom),
    /// The filler of these roles, which agreed in every example.
    Roles(Vec<Atom>),
}

#[derive(Clone, Debug)]
pub struct Wire {
    pub source: Source,
    /// For an optional slot, the roles that were there whenever it was, and only then.
    pub when: Vec<Atom>,
}

#[derive(Clone, Debug)]
pub struct Wiring {
    pub wires: Vec<Wire>,
    /// Whether it gives back every example. If not, it is the best guess.
    pub is_certain: bool,
}

impl Wiring {
    /// `None` if a role is missing, or if the examples leave open what this situation needs.
    pub(super) fn apply(&self, family: &Family, situation: &Situation) -> Option<Vec<Atom>> {
        let mut procedure = Vec::with_capacity(self.wires.len());
        for (slot, Wire { source, when }) in self.wires.iter().enumerate() {
            let given = when.iter().filter(|role| situation.contains_key(role)).count();
            if given == 0 && !when.is_empty() {
                continue;
            }
            // No example had only some of these roles, or this slot without those before it.
            if given < when.len() || procedure.len() < slot {
                return None;
            }
            // Roles that fill no slot are a switch, and a new filler, such as False, may mean off.
            let is_new = |role: &Atom| !has_seen(family, role, &situation[role]);
            if when.iter().any(is_new) && !when.iter().any(|role| self.uses(role)) {
                return None;
            }
            procedure.push(source.token(situation)?.clone());
        }
        Some(procedure)
    }

    fn uses(&self, role: &Atom) -> bool {
        self.wires
            .iter()
            .any(|wire| matches!(&wire.source, Source::Roles(own) if own.contains(role)))
    }
}

impl Source {
    fn token<'a>(&'a self, situation: &'a Situation) -> Option<&'a Atom> {
        match self {
            Self::Constant(token) => Some(token),
            Self::Roles(roles) => {
                let mut fillers = roles.iter().map(|role| situation.get(role)?.as_ref());
                let first = fillers.next()??;
                fillers.all(|filler| filler == Some(first)).then_some(first)
            }
        }
    }
}
