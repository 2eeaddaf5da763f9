//! A move's script on the disk. Its name says how far the move has come, since renaming and
//! deleting work on a full disk.

use std::{fs, io, path::PathBuf};

use super::script::Script;
use crate::{changes::faults, config::DataDir, platform};

const FOLDER: &str = "moves";

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    /// No file of the project has been touched, or all have been put back.
    Staging,
    Swapping,
    /// The store has recorded the move, and only what was replaced is left to delete.
    Done,
}

impl Phase {
    const ALL: [Self; 3] = [Self::Staging, Self::Swapping, Self::Done];

    fn extension(self) -> &'static str {
        match self {
            Self::Staging => "staging",
            Self::Swapping => "swapping",
            Self::Done => "done",
        }
    }
}

pub struct Journal {
    pub script: Script,
    phase: Phase,
    file: PathBuf,
}

impl Journal {
    pub fn create(data: &DataDir, script: Script) -> anyhow::Result<Self> {
        faults::before_writing()?;
        let folder = data.join(FOLDER);
        platform::create_private_dir(&folder)?;
        let phase = Phase::Staging;
        let file = folder.join(format!("{:x}.{}", script.id.0, phase.extension()));
        platform::write_private(&file, serde_json::to_vec(&script)?)?;
        Ok(Self {
            script,
            phase,
            file,
        })
    }

    pub fn all(data: &DataDir) -> anyhow::Result<Vec<Self>> {
        let files = fs::read_dir(data.join(FOLDER)).into_iter().flatten();
        let mut journals = Vec::new();
        for file in files {
            let file = file?.path();
            let extension = file.extension().unwrap_or_default();
            if let Some(phase) = Phase::ALL
                .into_iter()
                .find(|it| extension == it.extension())
            {
                let script = serde_json::from_slice(&fs::read(&file)?)?;
                journals.push(Self {
                    script,
                    phase,
                    file,
                });
            } else {
                // It was cut short while it was being written.
                fs::remove_file(file)?;
            }
        }
        Ok(journals)
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    pub fn enter(&mut self, phase: Phase) -> io::Result<()> {
        let renamed = self.file.with_extension(phase.extension());
        platform::sharing::rename(&self.file, &renamed)?;
        (self.file, self.phase) = (renamed, phase);
        Ok(())
    }

    pub fn remove(self) -> io::Result<()> {
        fs::remove_file(self.file)
    }
}
