//! Finds the entries of a module's PTX, which may be megabytes long, in one pass.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::lock;

const ENTRY_START: &str = ".visible .entry ";

pub(super) struct Entries {
    ptx: &'static str,
    /// Where each lies in the text.
    by_name: HashMap<&'static str, Range<usize>>,
}

impl Entries {
    pub fn of(ptx: &'static str) -> Arc<Self> {
        static KNOWN: Mutex<BTreeMap<[usize; 2], Arc<Entries>>> = Mutex::new(BTreeMap::new());
        let key = [ptx.as_ptr().addr(), ptx.len()];
        Arc::clone((lock(&KNOWN).entry(key)).or_insert_with(|| Arc::new(Self::find(ptx))))
    }

    fn find(ptx: &'static str) -> Self {
        let (mut by_name, mut open, mut end) = (HashMap::new(), None, 0);
        for line in ptx.split_inclusive('\n') {
            if let Some(signature) = line.strip_prefix(ENTRY_START) {
                open = signature.split('(').next().map(|name| (name, end));
            }
            end += line.len();
            if line.starts_with('}') && line.trim_end() == "}" {
                by_name.extend(open.take().map(|(name, start)| (name, start..end)));
            }
        }
        Self { ptx, by_name }
    }

    pub fn text_of(&self, name: &str) -> Option<&'static str> {
        Some(&self.ptx[self.by_name.get(name)?.clone()])
    }

    /// The PTX without all other entries.
    #[cfg(feature = "cuda")]
    pub fn only(&self, name: &str) -> Option<String> {
        let own = self.by_name.get(name)?;
        let mut others = Vec::from_iter(self.by_name.values().filter(|&other| other != own));
        others.sort_by_key(|other| other.start);
        let (mut kept, mut start) = (String::new(), 0);
        for other in others {
            kept += &self.ptx[start..other.start];
            start = other.end;
        }
        Some(kept + &self.ptx[start..])
    }
}
