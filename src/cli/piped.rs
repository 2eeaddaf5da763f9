//! What is piped into a command that also has its task from elsewhere.

use std::{
    io::{self, IsTerminal, Read},
    sync::mpsc,
    time::Duration,
};

use super::print;

/// Many programs start a command with a pipe that they never write to or close.
const FIRST_BYTE_TIMEOUT: Duration = Duration::from_secs(2);

pub fn read() -> io::Result<Option<String>> {
    if io::stdin().is_terminal() {
        return Ok(None);
    }
    let (sender, first_byte) = mpsc::channel();
    std::thread::spawn(move || sender.send(io::stdin().lock().bytes().next()));
    let Ok(first_byte) = first_byte.recv_timeout(FIRST_BYTE_TIMEOUT) else {
        print::aside(&t!("standard-input-is-silent"));
        return Ok(None);
    };
    let Some(Ok(first_byte)) = first_byte else {
        return Ok(None);
    };
    let mut bytes = vec![first_byte];
    io::stdin().read_to_end(&mut bytes)?;
    // A diff may hold files in any encoding.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(Some(text.into_owned()).filter(|text| !text.trim().is_empty()))
}
