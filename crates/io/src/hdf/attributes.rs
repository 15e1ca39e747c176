//! HDF5 attributes, whichever of the many possible types their writer chose.

use hdf5::types::{FixedAscii, FixedUnicode, TypeDescriptor, VarLenAscii, VarLenUnicode};
use hdf5::{Attribute, File, H5Type, Location};

/// Longer than any list in a real header. The limit keeps a damaged file from exhausting memory.
const MAX_VALUES: usize = 4096;
const MAX_TEXT_LEN: usize = 256;

/// The attributes of a group or dataset, which need not exist.
pub(crate) struct Attributes(Option<Location>);

impl Attributes {
    pub(crate) fn of(location: &Location) -> Self {
        Self(Some(location.clone()))
    }

    pub(crate) fn of_group(file: &File, name: &str) -> Self {
        file.group(name)
            .map_or(Self(None), |group| Self::of(&group))
    }

    pub(crate) fn exist(&self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// A scalar or a list, or a number written as text.
    pub(crate) fn numbers(&self, name: &str) -> Option<Vec<f64>> {
        let stored = self.find(name)?.read_raw().ok();
        stored.or_else(|| Some(vec![self.text(name)?.parse().ok()?]))
    }

    pub(crate) fn number(&self, name: &str) -> Option<f64> {
        let first = self.numbers(name)?.first().copied();
        first.filter(|number| number.is_finite())
    }

    /// The number under the first of `names` that is there.
    pub(crate) fn any_number(&self, names: &[&str]) -> Option<f64> {
        names.iter().find_map(|name| self.number(name))
    }

    pub(crate) fn flag(&self, name: &str) -> Option<bool> {
        self.number(name).map(|number| number != 0.0)
    }

    pub(crate) fn text(&self, name: &str) -> Option<String> {
        fn first<T: H5Type>(attribute: &Attribute, bytes: fn(&T) -> &[u8]) -> Option<String> {
            let texts = attribute.read_raw::<T>().ok()?;
            let text = String::from_utf8_lossy(bytes(texts.first()?));
            Some(text.trim().to_owned())
        }
        let attribute = self.find(name)?;
        match attribute.dtype().ok()?.to_descriptor().ok()? {
            TypeDescriptor::FixedAscii(_) => {
                first(&attribute, FixedAscii::<MAX_TEXT_LEN>::as_bytes)
            }
            TypeDescriptor::FixedUnicode(_) => {
                first(&attribute, FixedUnicode::<MAX_TEXT_LEN>::as_bytes)
            }
            TypeDescriptor::VarLenAscii => first(&attribute, VarLenAscii::as_bytes),
            TypeDescriptor::VarLenUnicode => first(&attribute, VarLenUnicode::as_bytes),
            _ => None,
        }
    }

    fn find(&self, name: &str) -> Option<Attribute> {
        let attribute = self.0.as_ref()?.attr(name).ok();
        attribute.filter(|attribute| attribute.size() <= MAX_VALUES)
    }
}

pub(crate) fn write_scalar<T: H5Type>(on: &Location, name: &str, value: T) -> hdf5::Result<()> {
    on.new_attr::<T>().create(name)?.write_scalar(&value)
}

pub(crate) fn write_list<T: H5Type>(on: &Location, name: &str, values: &[T]) -> hdf5::Result<()> {
    let attribute = on.new_attr::<T>().shape(values.len()).create(name)?;
    if values.is_empty() {
        return Ok(());
    }
    attribute.write_raw(values)
}

pub(crate) fn write_text(on: &Location, name: &str, text: &str) -> hdf5::Result<()> {
    let text: VarLenUnicode = (text.parse()).map_err(|error| format!("{name}: {error}"))?;
    write_scalar(on, name, text)
}
