//! The parts of a file make up the whole, and give the same files.

use std::path::Path;
use std::{fs, io};

use corpuscle_io::Result;
use corpuscle_io::atoms::{Atoms, Dcd, Pieces, Reader, Spacing, write_lammps_data, write_xyz};

use super::{dump, lammps, xyz};
use crate::{assert_fails, folder};

struct Parts(Vec<Atoms>);

impl Pieces for Parts {
    fn head(&self) -> &Atoms {
        self.0
            .iter()
            .find(|part| !part.is_empty())
            .unwrap_or(&self.0[0])
    }

    fn each(&self, visit: &mut dyn FnMut(&Atoms) -> io::Result<()>) -> io::Result<()> {
        self.0.iter().try_for_each(visit)
    }
}

/// Each part is its rows of the whole, or else both the whole and a part are refused.
pub fn check(reader: Reader, path: &Path, count: usize) -> Option<(Atoms, impl Pieces + use<>)> {
    let parts = (0..count).map(|index| reader.read_part(path, index, count));
    let (whole, parts) = match (reader.read(path), parts.collect::<Result<Vec<_>>>()) {
        (Ok(whole), Ok(parts)) => (whole, parts),
        (Err(_), Err(_)) => return None,
        both => panic!("{both:?}"),
    };
    for (index, part) in parts.iter().enumerate() {
        let mut expected = whole.rows(|len| len * index / count..len * (index + 1) / count);
        assert_eq!(
            [part.part.before, part.total()],
            [expected.part.before, whole.len()]
        );
        expected.part = part.part.clone();
        assert_eq!(*part, expected);
        for &atom in part.terms.iter().flat_map(|terms| &terms.members) {
            assert_eq!(part.id_of(atom), Some(whole.ids[atom as usize]));
        }
    }
    Some((whole, Parts(parts)))
}

fn write_dcd(path: &Path, atoms: &dyn Pieces) -> Result<()> {
    let spacing = Spacing {
        interval: 1.try_into().unwrap(),
        time_step: 1.0,
    };
    Dcd::create(path, atoms.head(), spacing)?.push(atoms)
}

type Write = fn(&Path, &dyn Pieces) -> Result<()>;

#[test]
fn parts_are_written_as_the_whole_is() {
    let (folder, reader) = (folder(), Reader::new());
    let [input, one, other] = ["input", "one", "other"].map(|name| folder.path().join(name));
    let writers: &[(Write, bool)] = &[
        (|path, atoms| write_xyz(path, atoms), true),
        (|path, atoms| write_lammps_data(path, atoms), true),
        (write_dcd, false),
        #[cfg(feature = "hdf5")]
        (
            |path, atoms| corpuscle_io::atoms::write_checkpoint(path, atoms),
            true,
        ),
    ];
    for text in [
        lammps::MIXTURE,
        dump::TWO_FRAMES,
        xyz::TWO_FRAMES,
        super::CUBOID,
    ] {
        fs::write(&input, text).unwrap();
        for count in [2, 3, 8] {
            let (whole, parts) = check(reader, &input, count).unwrap();
            for &(write, can_be_read) in writers {
                write(&one, &whole).unwrap();
                write(&other, &parts).unwrap();
                match can_be_read {
                    true => assert_eq!(
                        check(reader, &other, count).unwrap().0,
                        reader.read(&one).unwrap()
                    ),
                    false => assert_eq!(fs::read(&other).unwrap(), fs::read(&one).unwrap()),
                }
                assert!(format!("{:?}", write(&other, parts.head())).contains("only a part"));
            }
        }
    }
    assert_fails(reader.read_part(&input, 2, 2), "no part 2 among 2");
}
