//! The physics of a run together with its spelling, which a checkpoint keeps and gives back.

use anyhow::{Context as _, Result, bail, ensure};
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, CommandFactory, FromArgMatches, Parser};
use corpuscle_io::atoms::{Atoms, Format};

use super::physics::Physics;

const PRECISION: &str = "--precision=";

#[derive(Clone)]
pub struct Settings {
    pub physics: Physics,
    /// Every option that has a value, by default or not.
    words: Vec<String>,
    /// Those that the user typed.
    given: Vec<String>,
}

impl FromArgMatches for Settings {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let (mut words, mut given) = (Vec::new(), Vec::new());
        for option in Physics::command().get_arguments() {
            let (id, name) = (
                option.get_id().as_str(),
                option.get_long().unwrap_or_default(),
            );
            let is_given = matches.value_source(id) == Some(ValueSource::CommandLine);
            for value in matches.get_raw(id).into_iter().flatten() {
                let word = match option.get_action().takes_values() {
                    true => format!("--{name}={}", value.display()),
                    false if is_given => format!("--{name}"),
                    false => continue,
                };
                given.extend(is_given.then(|| word.clone()));
                words.push(word);
            }
        }
        let physics = Physics::from_arg_matches(matches)?;
        Ok(Self {
            physics,
            words,
            given,
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|settings| *self = settings)
    }
}

impl Args for Settings {
    fn augment_args(command: Command) -> Command {
        Physics::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Physics::augment_args_for_update(command)
    }
}

fn parse<'a>(words: impl IntoIterator<Item = &'a String>) -> Result<Physics, clap::Error> {
    Physics::try_parse_from(
        ["md"]
            .into_iter()
            .chain(words.into_iter().map(String::as_str)),
    )
}

fn name_of(word: &str) -> &str {
    word.split('=').next().unwrap_or_default()
}

impl Settings {
    /// Whether the user typed this option, such as `--sigma`.
    pub fn has(&self, name: &str) -> bool {
        self.given.iter().any(|word| name_of(word) == name)
    }

    /// Adds the file's coefficients, spelled as the values of `--pair`.
    pub fn add_file_pairs(&mut self, pairs: Vec<String>) -> Result<()> {
        self.words
            .extend(pairs.iter().map(|pair| format!("--file-pair={pair}")));
        self.physics = parse(&self.words)?;
        Ok(())
    }

    /// For a checkpoint.
    pub fn spelled(&self, precision: &str) -> Vec<String> {
        [&[format!("{PRECISION}{precision}")], &self.words[..]].concat()
    }

    /// Those of the checkpoint's run. What the user typed must agree with them.
    pub fn resumed(&self, checkpoint: &Atoms, precision: &str) -> Result<Self> {
        let (Format::Checkpoint, [first, words @ ..]) =
            (checkpoint.format, &checkpoint.settings[..])
        else {
            bail!("this is no checkpoint of md; --resume takes what --checkpoint writes");
        };
        let physics = parse(words).ok().filter(|physics| physics.cutoff.is_some());
        let physics = physics.with_context(|| format!("its options are unknown: {words:?}"))?;
        let untouched = words.iter().filter(|word| !self.has(name_of(word)));
        ensure!(
            first.strip_prefix(PRECISION) == Some(precision)
                && parse(untouched.chain(&self.given))? == physics,
            "its run had {}: give that precision and no other physics, or leave out --resume to \
             start a new run from its state",
            checkpoint.settings.join(" ")
        );
        Ok(Self {
            physics,
            words: words.to_vec(),
            given: Vec::new(),
        })
    }
}
