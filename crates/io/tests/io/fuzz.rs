//! Feeds a reader with damaged copies of sound files.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use corpuscle_io::Result;
use fastrand::Rng;

/// Set it to millions for a long search.
const ROUNDS: &str = "CORPUSCLE_FUZZ_ROUNDS";

/// Limits of number types, and words and signs that mean something to a reader.
const WORDS: &str = "0|-1|1e308|-1e308|1e-320|1e999|nan|inf|4294967295|4294967296|2147483648|\
    18446744073709551615|99999999999999999999| |\t|\n|\r|,|;|.|\"|#|=|:|{|[|\\|é|\u{feff}|\0|\
    atoms|atom types|Masses|Atoms # full|Atoms # atomic|Pair Coeffs|PairIJ Coeffs|avec|abc origin|\
    Lattice=|Properties=|pos:R:3|mass|x|sep=|vx|move_mask|ITEM:|xy xz yz|xsu";

pub fn rounds() -> usize {
    std::env::var(ROUNDS).map_or(3000, |rounds| rounds.parse().unwrap())
}

/// `check` reads a file and asserts that what it got is sound. An error is as good, a panic is not.
pub fn fuzz(seeds: &[impl AsRef<[u8]>], check: impl Fn(&Path) -> Result<()>) {
    let rounds = rounds();
    let (folder, mut random) = (crate::folder(), Rng::with_seed(1));
    let path = folder.path().join("file");
    let is_read = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        let read = catch_unwind(AssertUnwindSafe(|| check(&path)))
            .unwrap_or_else(|_| panic!("on b\"{}\"", bytes.escape_ascii()));
        // Overwriting a file makes ext4 wait for the disk.
        fs::remove_file(&path).unwrap();
        read.is_ok()
    };
    let mut pool: Vec<_> = seeds.iter().map(|seed| seed.as_ref().to_vec()).collect();
    assert!(pool.iter().all(|seed| is_read(seed)));

    let mut refused = 0;
    for _ in 0..rounds {
        let mut bytes = pool[random.usize(..pool.len())].clone();
        for _ in 0..random.usize(1..4) {
            damage(&mut bytes, &mut random);
        }
        // A file that still reads is damaged further, and so reaches deeper.
        if !is_read(&bytes) {
            refused += 1;
        } else if pool.len() < 500 {
            pool.push(bytes);
        } else if bytes.len() < 4096 {
            pool[random.usize(seeds.len()..500)] = bytes;
        }
    }
    assert!(
        0 < refused && refused < rounds,
        "{refused} of {rounds} were refused"
    );
}

fn damage(bytes: &mut Vec<u8>, random: &mut Rng) {
    let words: Vec<_> = WORDS.split('|').collect();
    let word = words[random.usize(..words.len())].bytes();
    let at = random.usize(..=bytes.len());
    let until = |stop: fn(&u8) -> bool| {
        bytes[at..]
            .iter()
            .position(stop)
            .map_or(bytes.len(), |len| at + len)
    };
    let token = at..until(|byte| b" \t\n,;:\"".contains(byte));
    let line = at..until(|&byte| byte == b'\n');
    let next = |len: usize| at..(at + len).min(bytes.len());
    let (range, new): (_, Vec<u8>) = match random.u8(..8) {
        0 => (next(1), vec![random.u8(..)]),
        1 => (
            next(4),
            random
                .choice([0, 1, 256, i32::MAX, i32::MIN, -1])
                .unwrap()
                .to_le_bytes()
                .into(),
        ),
        2 => (next(random.usize(..16)), Vec::new()),
        3 => (line, Vec::new()),
        4 => (next(0), word.collect()),
        5 | 6 => (token, word.collect()),
        _ => {
            let place = random.usize(..=bytes.len());
            (place..place, bytes[next(random.usize(..60))].to_vec())
        }
    };
    bytes.splice(range, new);
}
