//! Parses lines on many threads, a block at a time, while the next ones are read.

use rayon::prelude::*;

use crate::Result;

/// In bytes.
const BLOCK_LEN: usize = 1 << 17;

/// Lines, each with its number.
pub(crate) struct Block {
    text: String,
    /// Each line's number, and where it ends in the text.
    lines: Vec<(u64, usize)>,
}

impl Block {
    fn new() -> Self {
        Self {
            // With room for the line that fills it.
            text: String::with_capacity(BLOCK_LEN + BLOCK_LEN / 64),
            lines: Vec::new(),
        }
    }

    pub fn push(&mut self, number: u64, line: &str) {
        self.text.push_str(line);
        self.lines.push((number, self.text.len()));
    }

    pub fn lines(&self) -> impl Iterator<Item = (u64, &str)> {
        let mut start = 0;
        let line =
            move |&(number, end)| (number, &self.text[std::mem::replace(&mut start, end)..end]);
        self.lines.iter().map(line)
    }

    fn is_full(&self) -> bool {
        self.text.len() + self.lines.len() >= BLOCK_LEN
    }
}

/// Calls `read`, which pushes one line, until it returns false. `parse` gets blocks of these lines,
/// and `merge` its results in their order. Of several errors, the earliest in the file is returned.
pub(crate) fn parse_blocks<P: Send>(
    mut read: impl FnMut(&mut Block) -> Result<bool>,
    parse: impl Fn(&Block) -> Result<P> + Sync,
    mut merge: impl FnMut(P) + Send,
) -> Result<()> {
    let (mut batch, mut goes_on) = (Vec::new(), Ok(true));
    loop {
        let (mut outcome, mut next) = (Ok(()), Vec::new());
        let mut work = || {
            let parsed: Vec<_> = batch.par_iter().map(&parse).collect();
            outcome = parsed.into_iter().try_for_each(|part| part.map(&mut merge));
        };
        rayon::in_place_scope(|scope| {
            // A few rows, as in each frame of a small system, are not worth waking a thread.
            match batch.len() {
                0 | 1 => work(),
                _ => scope.spawn(|_| work()),
            }
            while matches!(goes_on, Ok(true)) && next.len() < 2 * rayon::current_num_threads() {
                let mut block = Block::new();
                while matches!(goes_on, Ok(true)) && !block.is_full() {
                    goes_on = read(&mut block);
                }
                next.push(block);
            }
        });
        outcome?;
        if next.is_empty() {
            return goes_on.map(drop);
        }
        batch = next;
    }
}
