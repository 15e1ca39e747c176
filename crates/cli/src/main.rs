//! The `corpuscle` program.

use std::env;
use std::process::ExitCode;

use corpuscle::HugePages;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

fn main() -> ExitCode {
    let program = env::current_exe().unwrap_or_else(|_| "corpuscle".into());
    corpuscle_cli::run(&program, &Vec::from_iter(env::args_os())).into()
}
