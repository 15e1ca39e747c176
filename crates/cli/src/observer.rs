//! Shows a job's messages and progress, keeps its timings, and passes on a request to stop.

use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use corpuscle_workflows::{Level, Observer, Progress};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::console;

/// Whether a simulation has begun to step, and so will heed a request to stop.
static IS_STEPPING: AtomicBool = AtomicBool::new(false);
/// The signal that asked it to, or 0.
static STOP_SIGNAL: AtomicI32 = AtomicI32::new(0);

/// Asks a running simulation to write a checkpoint and stop. False if there is none, or if it has
/// been asked before.
pub fn request_stop(signal: i32) -> bool {
    STOP_SIGNAL.swap(signal, Ordering::SeqCst) == 0 && IS_STEPPING.load(Ordering::SeqCst)
}

pub fn stop_signal() -> Option<i32> {
    Some(STOP_SIGNAL.load(Ordering::SeqCst)).filter(|&signal| signal != 0)
}

#[derive(Default)]
pub struct Terminal {
    /// It vanishes when it is dropped.
    bar: Mutex<Option<ProgressBar>>,
    /// Each stage's name, calls and total time.
    stages: Mutex<Vec<(&'static str, u64, Duration)>>,
}

impl Terminal {
    pub fn take_stages(&self) -> Vec<(&'static str, u64, Duration)> {
        std::mem::take(&mut self.stages.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Observer for Terminal {
    fn message(&self, level: Level, text: &str) {
        let print = || match level {
            Level::Note => say!("note: {text}"),
            Level::Warning => say!("warning: {text}"),
            _ => say!("{text}"),
        };
        match &*self.bar.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }

    fn progress(&self, progress: Progress) {
        let (done, total, unit) = match progress {
            Progress::Particles(done, total) => (done, total, "particles"),
            Progress::Steps(done, total) => {
                IS_STEPPING.store(true, Ordering::SeqCst);
                (done, total, "steps")
            }
            _ => return,
        };
        let new_bar = || {
            let template =
                format!("{{wide_bar}} {{pos}}/{{len}} {unit}, {{per_sec}}, {{eta}} left");
            let style =
                ProgressStyle::with_template(&template).unwrap_or(ProgressStyle::default_bar());
            (console::progress_bar(total).with_style(style)).with_finish(ProgressFinish::AndClear)
        };
        let mut bar = self.bar.lock().unwrap_or_else(PoisonError::into_inner);
        match done < total {
            true => bar.get_or_insert_with(new_bar).set_position(done),
            false => *bar = None,
        }
    }

    fn stage(&self, name: &'static str, time: Duration) {
        let mut stages = self.stages.lock().unwrap_or_else(PoisonError::into_inner);
        match stages.iter_mut().find(|stage| stage.0 == name) {
            Some(stage) => *stage = (name, stage.1 + 1, stage.2 + time),
            None => stages.push((name, 1, time)),
        }
    }

    fn is_cancelled(&self) -> bool {
        stop_signal().is_some()
    }
}
