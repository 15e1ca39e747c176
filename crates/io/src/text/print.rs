//! Prints rows on many threads, while the earlier ones are written.

use std::io::{self, Write};

use rayon::prelude::*;

const ROWS_PER_TASK: usize = 1 << 11;

/// Text that is being printed.
#[derive(Default)]
pub(crate) struct Printer(Vec<u8>);

impl Printer {
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    /// With the fewest digits that read back as the same number.
    pub fn real(&mut self, value: f64) -> &mut Self {
        match value.abs() < 1e15 {
            true => self.text(zmij::Buffer::new().format(value)),
            // A positive exponent has no sign.
            false => self.text(&format!("{value:?}")),
        }
    }

    /// Like [`real`](Self::real), but a whole number has no decimal point.
    pub fn number(&mut self, value: f64) -> &mut Self {
        if self.real(value).0.ends_with(b".0") {
            self.0.truncate(self.0.len() - 2);
        }
        self
    }

    pub fn integer(&mut self, value: impl itoa::Integer) -> &mut Self {
        self.text(itoa::Buffer::new().format(value))
    }
}

/// Writes a line for each of `count` rows, which `print` gets by their indices.
pub(crate) fn print_rows(
    file: &mut impl Write,
    count: usize,
    print: impl Fn(usize, &mut Printer) + Sync,
) -> io::Result<()> {
    let tasks = (2 * rayon::current_num_threads()).min(count.div_ceil(ROWS_PER_TASK));
    let print_task = |first: usize, slot: &mut Printer| {
        // The slots share cache lines, which the threads would fight over at every word.
        let mut printer = std::mem::take(slot);
        printer.0.clear();
        for row in first..count.min(first + ROWS_PER_TASK) {
            print(row, &mut printer);
            printer.text("\n");
        }
        *slot = printer;
    };
    let [mut printed, mut next] =
        [(); 2].map(|()| Vec::from_iter((0..tasks).map(|_| Printer::default())));
    let mut write = |batch: &[Printer]| batch.iter().try_for_each(|part| file.write_all(&part.0));
    for first in (0..count).step_by(tasks.max(1) * ROWS_PER_TASK) {
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| {
                let each = next.par_iter_mut().enumerate();
                each.for_each(|(task, printer)| print_task(first + task * ROWS_PER_TASK, printer));
            });
            write(&printed)
        })?;
        std::mem::swap(&mut printed, &mut next);
    }
    write(&printed)
}
