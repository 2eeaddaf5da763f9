//! Files that come with a task. Images go to the model, and the agent is told where the others are.

use std::{fs, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::{
    config::DataDir,
    dsh::Image,
    model::{Attachment, ErrorCode, Problem, secret},
    platform,
};

pub const FOLDER: &str = "attachments";
const MAX_FILES: usize = 20;
const MAX_BYTES: usize = 32 << 20;

fn refusal(why: impl std::fmt::Display) -> Problem {
    Problem::new(ErrorCode::BadRequest, format!("`attachments`: {why}"))
}

/// Returns the paths of our copies.
pub fn save(data: &DataDir, attachments: &[Attachment]) -> Result<Vec<String>, Problem> {
    let decode = |Attachment { name, data }: &Attachment| {
        let plain_name = name
            .rsplit(['/', '\\', ':'])
            .next()
            .filter(|name| !matches!(*name, "" | "." | ".."));
        let plain_name = plain_name
            .filter(|name| !name.contains(char::is_control))
            .ok_or_else(|| refusal(t!("is-not-file-name", name)))?;
        let bytes = BASE64_STANDARD.decode(data.split_ascii_whitespace().collect::<String>());
        Ok((
            plain_name.to_owned(),
            bytes.map_err(|error| refusal(t!("is-not-base64", name, error)))?,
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
            "at-most-files-of-mib",
            max_files = MAX_FILES,
            mib = MAX_BYTES >> 20
        )));
    }
    let write = |(name, bytes): (String, Vec<u8>)| {
        // A folder for each, since two may have one name.
        let folder = data.join(FOLDER).join(secret::new_id("file"));
        let written = platform::create_private_dir(&folder)
            .and_then(|()| platform::write_private(&folder.join(&name), bytes));
        written.map_err(|error| refusal(t!("cannot-save", name, error)))?;
        Ok(folder.join(name).to_string_lossy().into_owned())
    };
    files.into_iter().map(write).collect()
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
        let bytes = fs::read(file)
            .map_err(|error| refusal(t!("cannot-read-attachment", file = file.display(), error)))?;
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
