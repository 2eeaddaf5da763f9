//! Standard input and output, with a reply for every line. The MCP library drops in silence what
//! it cannot parse, such as half an emoji.

use std::io;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};

use super::super::print;
use crate::dsh::well_formed;

const BUFFER: usize = 64 << 10;
const PARSE_ERROR: i32 = -32700;

/// Returns the library's end.
pub fn stdio() -> DuplexStream {
    let (ours, theirs) = tokio::io::duplex(BUFFER);
    let (replies, mut requests) = tokio::io::split(ours);
    tokio::spawn(async move {
        let mut lines = BufReader::new(tokio::io::stdin()).split(b'\n');
        while let Some(line) = lines.next_segment().await? {
            match mended(&line) {
                Ok(request) => requests.write_all(request.as_bytes()).await?,
                Err(refusal) => {
                    print::bytes(format!("{refusal}\n").as_bytes()).map_err(io::Error::other)?
                }
            }
        }
        requests.shutdown().await
    });
    tokio::spawn(async move {
        let mut lines = BufReader::new(replies).lines();
        while let Some(line) = lines.next_line().await? {
            print::bytes(format!("{line}\n").as_bytes())?;
        }
        anyhow::Ok(())
    });
    theirs
}

/// The line as the library can read it, or else the error to reply with.
fn mended(line: &[u8]) -> Result<String, Value> {
    let text = String::from_utf8_lossy(line);
    let text = well_formed(text.trim_start_matches('\u{feff}').trim());
    match serde_json::from_str::<Value>(&text) {
        Err(error) if !text.is_empty() => {
            let error = json!({"code": PARSE_ERROR, "message": format!("the request is not JSON: {error}")});
            Err(json!({"jsonrpc": "2.0", "id": id_in(&text), "error": error}))
        }
        _ => Ok(format!("{text}\n")),
    }
}

fn id_in(broken: &str) -> Option<Value> {
    let (_, rest) = broken.split_once("\"id\":")?;
    serde_json::Deserializer::from_str(rest)
        .into_iter()
        .next()?
        .ok()
}
