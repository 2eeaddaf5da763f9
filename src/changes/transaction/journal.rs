//! A move's script on the disk. Its name says how far the move has come, since renaming and
//! deleting work on a full disk.

use std::{fs, io, path::PathBuf};

use super::script::Script;
use crate::{changes::faults, config::DataDir, platform};

const FOLDER: &str = "moves";
/// No file of the project has been touched, or all have been put back.
const STAGING: &str = "staging";
const SWAPPING: &str = "swapping";

pub struct Journal {
    pub script: Script,
    file: PathBuf,
}

impl Journal {
    pub fn create(data: &DataDir, script: Script) -> anyhow::Result<Self> {
        faults::before_writing()?;
        let folder = data.join(FOLDER);
        platform::create_private_dir(&folder)?;
        let file = folder.join(format!("{:x}.{STAGING}", script.id.0));
        platform::write_private(&file, serde_json::to_vec(&script)?)?;
        Ok(Self { script, file })
    }

    pub fn all(data: &DataDir) -> anyhow::Result<Vec<Self>> {
        let files = fs::read_dir(data.join(FOLDER)).into_iter().flatten();
        let mut journals = Vec::new();
        for file in files {
            let file = file?.path();
            if file
                .extension()
                .is_some_and(|it| it == STAGING || it == SWAPPING)
            {
                let script = serde_json::from_slice(&fs::read(&file)?)?;
                journals.push(Self { script, file });
            } else {
                // It was cut short while it was being written.
                fs::remove_file(file)?;
            }
        }
        Ok(journals)
    }

    pub fn is_swapping(&self) -> bool {
        self.file.extension().is_some_and(|it| it == SWAPPING)
    }

    pub fn set_swapping(&mut self, is_swapping: bool) -> io::Result<()> {
        let renamed = self
            .file
            .with_extension(if is_swapping { SWAPPING } else { STAGING });
        fs::rename(&self.file, &renamed)?;
        self.file = renamed;
        Ok(())
    }

    pub fn remove(self) -> io::Result<()> {
        fs::remove_file(self.file)
    }
}
