//! Work that reads a set's columns on a second stream, while a pair loop runs on the first.

use super::{ParticleSet, Viewable};
use crate::{Device, Real, Result};

pub(super) struct SideStream {
    stream: Device,
    /// The set's arrangement and each column's version, as far as the stream has followed the loops.
    arrangement: u64,
    versions: Vec<u64>,
}

impl<T: Real> ParticleSet<T> {
    /// From now on, this stream follows the loops up to the start of each pair loop. A split set waits for each
    /// loop, so this returns the set's own stream.
    pub(crate) fn side_stream(&mut self) -> Result<Device> {
        if self.is_split() {
            return Ok(self.device.clone());
        }
        if let Some(side) = &self.side_stream {
            return Ok(side.stream.clone());
        }
        let stream = self.device.side_stream()?;
        self.side_stream = Some(SideStream {
            stream: stream.clone(),
            arrangement: 0,
            versions: Vec::new(),
        });
        Ok(stream)
    }

    /// Makes the side stream, if there is one, follow all that is enqueued.
    pub(super) fn update_side_stream(&mut self) -> Result<Option<Device>> {
        let Some(side) = &mut self.side_stream else {
            return Ok(None);
        };
        side.stream.follow(&self.device)?;
        side.arrangement = self.arrangement;
        side.versions = Vec::from_iter(self.data.iter().map(|data| data.version));
        Ok(Some(side.stream.clone()))
    }

    /// Lets the side stream read these columns as the loops so far leave them. The set's own stream must follow
    /// that work before the set is used again.
    pub(crate) fn show_to_side_stream<'a>(&mut self, handles: impl Viewable<'a>) -> Result<()> {
        self.settle()?;
        let mut listed = Vec::new();
        handles.list(&mut listed);
        for (key, _) in listed {
            let index = self.index(key)?;
            let is_current = |side: &SideStream| {
                side.arrangement == self.arrangement
                    && side.versions.get(index) == Some(&self.data[index].version)
            };
            if !self.side_stream.as_ref().is_some_and(is_current) {
                self.update_side_stream()?;
            }
        }
        Ok(())
    }
}
