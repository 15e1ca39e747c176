//! The commands for bonds, angles, dihedrals and impropers, and for constraints.

use std::collections::HashMap;

use corpuscle::Ranks;
use corpuscle::md::{Bond, Torsion};
use corpuscle_io::atoms::force_field::Command;
use corpuscle_io::atoms::{Arity, Atoms};

use super::{Types, is_among, lower_case, numbers, plain_style, require, unknown};
use crate::md::molecules::{Coefficients, Molecules, Shake, list_ids};
use crate::{Error, Result};

/// The commands for one kind of term.
#[derive(Default)]
struct Kind {
    style: Option<Command>,
    /// By type.
    rows: HashMap<usize, Command>,
}

#[derive(Default)]
pub struct BondedCommands {
    kinds: [Kind; 4],
    molecules: Molecules,
    /// The types of each group, or `None` if it is chosen otherwise.
    groups: HashMap<String, Option<Vec<usize>>>,
}

impl BondedCommands {
    /// Whether the command is one of these.
    pub fn take(&mut self, command: &Command, atoms: &Atoms) -> Result<bool> {
        let (arguments, (first, second)) = (
            &command.arguments,
            command.name.split_once('_').unwrap_or_default(),
        );
        let kind = Arity::ALL.iter().position(|arity| arity.name == first);
        match (
            &*command.name,
            kind.map(|kind| (kind, second)),
            &arguments[..],
        ) {
            (_, Some((kind, "style")), [_, ..]) => self.kinds[kind].style = Some(command.clone()),
            (_, Some((kind, "coeff")), [types, ..]) => {
                for of in Types::in_order(&atoms.terms[kind].type_names)
                    .select(command, types)
                    .or_else(|error| {
                        atoms.terms[kind]
                            .types
                            .is_empty()
                            .then(Vec::new)
                            .ok_or(error)
                    })?
                {
                    self.kinds[kind].rows.insert(of, command.clone());
                }
            }
            ("special_bonds", ..) => self.take_weights(command)?,
            ("group", _, [name, how, words @ ..]) => {
                let select = |word: &String| Types::of_atoms(atoms).select(command, word).ok();
                let types = words
                    .iter()
                    .map(select)
                    .collect::<Option<Vec<_>>>()
                    .filter(|_| how == "type");
                let group = self.groups.entry(name.clone()).or_insert(Some(Vec::new()));
                *group = group
                    .take()
                    .zip(types)
                    .map(|(earlier, more)| [earlier, more.concat()].concat());
            }
            ("fix", _, [_, group, style, _, _, _, words @ ..])
                if is_among(&plain_style(style), "shake rattle") =>
            {
                let shake = self.shake(command, atoms, group, words)?;
                self.molecules.shakes.push(shake);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn take_weights(&mut self, command: &Command) -> Result<()> {
        let (all, mut weights) = (lower_case(command), [[0.0; 3]; 2]);
        let mut words = &all[..];
        while let [key, rest @ ..] = words {
            words = match (&**key, rest) {
                ("lj/coul" | "lj" | "coul", [_, _, _, later @ ..]) => {
                    let values = numbers(command, &rest[..3])?;
                    require!(
                        command,
                        values.iter().all(|value| (0.0..=1.0).contains(value)),
                        "the weights must be from 0 to 1"
                    );
                    let chosen = weights
                        .iter_mut()
                        .zip(["lj", "coul"])
                        .filter(|(_, name)| key.contains(name));
                    chosen.for_each(|(slots, _)| slots.copy_from_slice(&values));
                    later
                }
                ("angle" | "dihedral" | "one/five", [no, later @ ..]) if no == "no" => later,
                _ => {
                    weights = match &**key {
                        "amber" => [[0.0, 0.0, 0.5], [0.0, 0.0, 5.0 / 6.0]],
                        "charmm" => [[0.0; 3]; 2],
                        "dreiding" => [[0.0, 0.0, 1.0]; 2],
                        "fene" => [[0.0, 1.0, 1.0]; 2],
                        _ => return Err(unknown(command, usize::MAX)),
                    };
                    rest
                }
            };
        }
        [self.molecules.pair_weights, self.molecules.charge_weights] = weights;
        Ok(())
    }

    fn shake(
        &self,
        command: &Command,
        atoms: &Atoms,
        group: &str,
        words: &[String],
    ) -> Result<Shake> {
        let within = match self.groups.get(group) {
            _ if group == "all" => None,
            Some(Some(types)) => Some(types.clone()),
            _ => {
                return Err(command
                    .error(format!(
                        "the group {group} must be `all`, or be defined by `type`"
                    ))
                    .into());
            }
        };
        let (mut shake, mut key) = (
            Shake {
                within,
                ..Shake::default()
            },
            "",
        );
        for word in words {
            match (key, &**word) {
                (_, "b" | "a" | "t" | "m") => key = word,
                ("b", _) => shake
                    .bonds
                    .extend(Types::in_order(&atoms.terms[0].type_names).select(command, word)?),
                ("a", _) => shake
                    .angles
                    .extend(Types::in_order(&atoms.terms[1].type_names).select(command, word)?),
                ("t", _) => shake
                    .atoms
                    .extend(Types::of_atoms(atoms).select(command, word)?),
                ("m", _) => shake.masses.push(command.number(word)?),
                _ => return Err(unknown(command, usize::MAX)),
            }
        }
        Ok(shake)
    }

    /// Only the types that occur need coefficients, and a style that md has.
    pub fn finish(mut self, ranks: &Ranks, atoms: &Atoms) -> Result<Molecules> {
        for (index, (terms, Arity { name, members, .. })) in
            atoms.terms.iter().zip(Arity::ALL).enumerate()
        {
            let (kind, mut found) = (&self.kinds[index], vec![None; terms.type_names.len()]);
            let in_file = terms.style.split_whitespace().next().map(plain_style);
            let style = kind
                .style
                .as_ref()
                .map(|command| plain_style(&command.arguments[0]));
            // Each rank's first term of each type: the type, and then the members.
            let (mut is_new, mut firsts) = (vec![true; found.len()], Vec::new());
            for (&of, members) in terms.types.iter().zip(terms.members.chunks(members)) {
                if std::mem::take(&mut is_new[of as usize]) {
                    firsts.extend([u64::from(of)].iter().chain(members));
                }
            }
            for first in ranks.all_gather::<u64>(&firsts)?.chunks(1 + members) {
                let (of, row) = (first[0] as usize, kind.rows.get(&(first[0] as usize)));
                let words = row.map_or_else(
                    || {
                        terms.coefficients[of]
                            .split_whitespace()
                            .map(str::to_owned)
                            .collect()
                    },
                    |row| row.arguments[1..].to_vec(),
                );
                let parsed = match (style.as_ref().or(in_file.as_ref()), &words[..]) {
                    (None, _) => Err(format!("the settings have no `{name}_style`")),
                    (Some(style), [own, rest @ ..]) if style == "hybrid" => {
                        coefficients(index, &plain_style(own), rest)
                    }
                    (Some(style), _) => coefficients(index, style, &words),
                };
                found[of] = Some(parsed.map_err(|problem| {
                    let problem = format!(
                        "{problem}, for the {name} of type {} between atoms {}",
                        terms.type_names[of],
                        list_ids(atoms, &first[1..])
                    );
                    row.or(kind.style.as_ref()).map_or_else(
                        || Error::Input(problem.clone()),
                        |command| command.error(&problem).into(),
                    )
                })?);
            }
            self.molecules.coefficients[index] = found;
        }
        Ok(self.molecules)
    }
}

/// Those of a bond, an angle, a dihedral or an improper, by the `kind`'s place in that list.
fn coefficients(kind: usize, style: &str, words: &[String]) -> Result<Coefficients, String> {
    let (name, number) = (Arity::ALL[kind].name, |word: &String| {
        word.parse().ok().filter(|value: &f64| value.is_finite())
    });
    let values: Option<Vec<_>> = words.iter().map(number).collect();
    Ok(
        match (name, style, values.as_deref().unwrap_or(&[f64::NAN; 9])) {
            ("bond", "harmonic", &[stiffness, length]) => {
                Coefficients::Bond(Bond::Harmonic { stiffness, length }, Some(length))
            }
            ("bond", "fene", &[stiffness, limit, epsilon, sigma]) => Coefficients::Bond(
                Bond::Fene {
                    stiffness,
                    limit,
                    epsilon,
                    sigma,
                },
                None,
            ),
            ("bond", "zero" | "none", _) => {
                Coefficients::Bond(Bond::Zero, words.first().and_then(number))
            }
            ("angle", "harmonic", &[stiffness, degrees]) => {
                Coefficients::Angle(stiffness, Some(degrees.to_radians()))
            }
            ("angle", "zero" | "none", _) => {
                Coefficients::Angle(0.0, words.first().and_then(number).map(f64::to_radians))
            }
            ("dihedral", "opls", &[a, b, c, d]) => {
                Coefficients::Torsion(Some(Torsion::opls([a, b, c, d])))
            }
            (
                "dihedral",
                "harmonic",
                &[
                    height,
                    sign @ (1.0 | -1.0),
                    n @ (0.0 | 1.0 | 2.0 | 3.0 | 4.0),
                ],
            )
            | (
                "improper",
                "cvff",
                &[
                    height,
                    sign @ (1.0 | -1.0),
                    n @ (0.0 | 1.0 | 2.0 | 3.0 | 4.0),
                ],
            ) => {
                let mut cosines = [height, 0.0, 0.0, 0.0, 0.0];
                cosines[n as usize] += height * sign;
                Coefficients::Torsion(Some(Torsion::Cosines(cosines)))
            }
            ("improper", "harmonic", &[stiffness, degrees]) => {
                Coefficients::Torsion(Some(Torsion::Harmonic {
                    stiffness,
                    angle: degrees.to_radians(),
                }))
            }
            (_, "zero" | "none", _) => Coefficients::Torsion(None),
            (_, "harmonic" | "hybrid", _)
            | ("bond", "fene", _)
            | ("dihedral", "opls", _)
            | ("improper", "cvff", _) => {
                return Err(match words {
                    [] => format!("there is no `{name}_coeff`"),
                    _ => format!(
                        "`{}` are not coefficients that md has for `{name}_style {style}`",
                        words.join(" ")
                    ),
                });
            }
            _ => return Err(format!("md does not have `{name}_style {style}`")),
        },
    )
}
