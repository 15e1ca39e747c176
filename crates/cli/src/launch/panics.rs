//! Turns a panic into an error, which the other ranks can be told of.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};

pub fn as_errors(work: impl FnOnce() -> Result<()>) -> Result<()> {
    // The first is the cause; a thread that joins a panicked one only repeats it.
    let first = Arc::new(OnceLock::new());
    let (seen, usual_hook) = (Arc::clone(&first), panic::take_hook());
    panic::set_hook(Box::new(move |panic| {
        seen.get_or_init(|| panic.to_string().replace('\n', " "));
    }));
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    panic::set_hook(usual_hook);
    match (outcome, first.get()) {
        (Ok(result), None) => result,
        (_, cause) => bail!("corpuscle {}", cause.map_or("panicked", String::as_str)),
    }
}

#[test]
fn a_panic_on_another_thread_gives_its_message_and_place() {
    let error = as_errors(|| {
        std::thread::scope(|scope| drop(scope.spawn(|| panic!("the cause"))));
        Ok(())
    });
    let message = error.unwrap_err().to_string();
    assert!(
        message.contains("panics.rs") && message.ends_with("the cause"),
        "{message}"
    );
}
