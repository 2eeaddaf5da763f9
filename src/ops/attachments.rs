//! Files that come with a task. Images go to the model, and the agent is told where the others are.

use std::{
    fs,
    path::{Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::{
    config::DataDir,
    dsh::Image,
    model::{Attachment, ErrorCode, Problem, secret},
    platform,
};

const MAX_FILES: usize = 20;
const MAX_BYTES: usize = 32 << 20;

fn refusal(why: impl std::fmt::Display) -> Problem {
    Problem::new(ErrorCode::BadRequest, format!("`attachments`: {why}"))
}

/// Our copies. Dropping this deletes them, so that an op which is refused leaves nothing.
#[derive(Default)]
pub struct Saved(Vec<PathBuf>);

impl Saved {
    pub fn paths(&self) -> Vec<String> {
        let paths = self.0.iter().map(|file| file.to_string_lossy());
        paths.map(String::from).collect()
    }

    pub fn keep(mut self) {
        self.0.clear();
    }
}

impl Drop for Saved {
    fn drop(&mut self) {
        remove(&self.0);
    }
}

/// Takes the paths of our copies, each of which has a folder of its own.
pub fn remove(copies: &[impl AsRef<Path>]) {
    for folder in copies.iter().filter_map(|file| file.as_ref().parent()) {
        // What cannot be deleted now goes with the old attachments.
        let _ = fs::remove_dir_all(folder);
    }
}

pub fn save(data: &DataDir, attachments: &[Attachment]) -> Result<Saved, Problem> {
    let decode = |Attachment { name, data }: &Attachment| {
        let plain_name = name
            .rsplit(['/', '\\', ':'])
            .next()
            .filter(|name| !matches!(*name, "" | "." | ".."));
        let plain_name = plain_name
            .filter(|name| !name.contains(char::is_control))
            .ok_or_else(|| refusal(t!("attachment-name-invalid", name)))?;
        let bytes = BASE64_STANDARD.decode(data.split_ascii_whitespace().collect::<String>());
        Ok((
            plain_name.to_owned(),
            bytes.map_err(|error| refusal(t!("attachment-not-base64", name, error)))?,
        ))
    };
    let files = attachments
        .iter()
        .map(decode)
        .collect::<Result<Vec<_>, Problem>>()?;
    if files.len() > MAX_FILES
        || files.iter().map(|(_, bytes)| bytes.len()).sum::<usize>() > MAX_BYTES
    {
        return Err(refusal(t!(
            "attachments-over-limit",
            max_files = MAX_FILES,
            mib = MAX_BYTES >> 20
        )));
    }
    let mut saved = Saved::default();
    for (name, bytes) in files {
        // A folder for each, since two may have one name.
        let folder = data.attachments().join(secret::new_id("file"));
        saved.0.push(folder.join(&name));
        let written = platform::create_private_dir(&folder)
            .and_then(|()| platform::write_private(&folder.join(&name), bytes));
        written.map_err(|error| refusal(t!("attachment-save-failed", name, error)))?;
    }
    Ok(saved)
}

fn image_type(file: &Path) -> Option<&'static str> {
    Some(match file.extension()?.to_str()?.to_lowercase().as_str() {
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "webp" => "image/webp",
        "gif" => "image/gif",
        _ => return None,
    })
}

/// The text and the images of a prompt.
pub fn prompt_with(task: &str, files: &[String]) -> Result<(String, Vec<Image>), Problem> {
    let (mut text, mut images) = (task.to_owned(), Vec::new());
    for file in files.iter().map(Path::new) {
        let Some(media_type) = image_type(file) else {
            text += &format!("\n\nAttached file: {}", file.display());
            continue;
        };
        let bytes = fs::read(file).map_err(|error| {
            refusal(message!(
                "attachment-read-failed",
                file = file.display(),
                error
            ))
        })?;
        let name = file
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        images.push(Image {
            name,
            media_type,
            base64: BASE64_STANDARD.encode(bytes),
        });
    }
    Ok((text, images))
}
