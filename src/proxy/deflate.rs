//! permessage-deflate (RFC 7692) towards a remote browser, for a dsh that does not speak it.
//! Messages are recoded as they stream. All other frames pass as they are, for the two ends to judge.

use std::{io::Write, mem::take};

use flate2::{Compression, Decompress, FlushDecompress, Status, write::DeflateEncoder};
use http::{HeaderMap, HeaderValue, header};

use super::frames::{self, FINAL, Head};

/// Several times the largest message that dsh's page sends.
const MAX_INFLATED: usize = 64 << 20;
/// A byte can inflate a thousandfold, so a caller gives no more than this between two writes.
pub const SLICE: usize = 1024;
/// A message is passed on in frames of about this size.
pub const FRAGMENT: usize = 64 * 1024;
const COMPRESSED: u8 = 0x40;
const CONTINUATION: u8 = 0;
const TEXT: u8 = 1;
const BINARY: u8 = 2;
/// What ends every flush, and is left out on the wire.
const FLUSH_MARK: [u8; 4] = [0, 0, 0xFF, 0xFF];

/// The status of the close frame that answers it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Protocol = 1002,
    NotDeflate = 1007,
    TooLarge = 1009,
}

/// What was agreed with the browser.
#[derive(Clone, Debug, PartialEq)]
pub struct Terms {
    reply: String,
    keeps_context: bool,
}

impl Terms {
    /// For the first offer that we understand.
    pub fn offered_in(request: &HeaderMap) -> Option<Self> {
        let lines = request.get_all(header::SEC_WEBSOCKET_EXTENSIONS).iter();
        lines
            .filter_map(|line| line.to_str().ok())
            .flat_map(|line| line.split(','))
            .find_map(Self::for_offer)
    }

    fn for_offer(offer: &str) -> Option<Self> {
        let mut parts = offer.split(';').map(str::trim);
        parts.next().filter(|name| *name == "permessage-deflate")?;
        // The browser says little, so an idle socket need not hold a window for it.
        let reply = "permessage-deflate; client_no_context_takeover".to_owned();
        let mut terms = Self {
            reply,
            keeps_context: true,
        };
        for part in parts {
            let (name, value) = part.split_once('=').unwrap_or((part, ""));
            match (name, value.trim_matches('"').parse::<u8>()) {
                ("client_no_context_takeover" | "client_max_window_bits", _) => continue,
                ("server_no_context_takeover", _) => terms.keeps_context = false,
                // Our compressor has only the largest window, so we decline a smaller (§7.1.2.1).
                ("server_max_window_bits", Ok(15)) => {}
                _ => return None,
            }
            terms.reply += &format!("; {part}");
        }
        Some(terms)
    }

    pub fn reply(&self) -> Option<HeaderValue> {
        self.reply.parse().ok()
    }
}

enum Codec {
    /// Each is made when it is needed, since it takes up to 300 kB.
    Deflate {
        encoder: Option<DeflateEncoder<Vec<u8>>>,
        keeps_context: bool,
    },
    Inflate {
        decoder: Option<Decompress>,
        inflated: usize,
    },
}

/// One direction of a socket.
pub struct Recoder {
    codec: Codec,
    /// The start of a frame's head, until it is whole.
    partial_head: Vec<u8>,
    frame: Option<Frame>,
    /// In a message that is being recoded, the first byte of the next frame to send.
    next_first_byte: Option<u8>,
    unsent: Vec<u8>,
}

struct Frame {
    head: Head,
    seen: u64,
    is_recoded: bool,
}

impl Recoder {
    pub fn to_browser(terms: &Terms) -> Self {
        Self::new(Codec::Deflate {
            encoder: None,
            keeps_context: terms.keeps_context,
        })
    }

    pub fn to_dsh() -> Self {
        Self::new(Codec::Inflate {
            decoder: None,
            inflated: 0,
        })
    }

    fn new(codec: Codec) -> Self {
        Self {
            codec,
            partial_head: Vec::new(),
            frame: None,
            next_first_byte: None,
            unsent: Vec::new(),
        }
    }

    /// Gives back the memory of a quiet socket. The next message then just refers to no earlier one.
    pub fn rest(&mut self) {
        if let (Codec::Deflate { encoder, .. }, None) = (&mut self.codec, self.next_first_byte) {
            *encoder = None;
        }
    }

    /// Adds to `output` what is to be sent for these bytes of the stream.
    pub fn push(&mut self, mut input: &[u8], output: &mut Vec<u8>) -> Result<(), Fault> {
        loop {
            let mut frame = match self.frame.take() {
                Some(frame) => frame,
                None => match self.read_head(&mut input, output)? {
                    Some(frame) => frame,
                    None => return Ok(()),
                },
            };
            let length = (frame.head.payload - frame.seen).min(input.len() as u64);
            let (payload, rest) = input.split_at(length as usize);
            if frame.is_recoded {
                self.recode(&frame.head.unmasked(payload, frame.seen))?;
            } else {
                output.extend_from_slice(payload);
            }
            (input, frame.seen) = (rest, frame.seen + length);
            let is_whole = frame.seen == frame.head.payload;
            if frame.is_recoded {
                self.send(is_whole && frame.head.first_byte & FINAL != 0, output)?;
            }
            if !is_whole {
                self.frame = Some(frame);
                return Ok(());
            }
        }
    }

    fn read_head(
        &mut self,
        input: &mut &[u8],
        output: &mut Vec<u8>,
    ) -> Result<Option<Frame>, Fault> {
        let head = loop {
            if let Some(head) = Head::at_start_of(&self.partial_head) {
                break head;
            }
            let Some(byte) = input.split_off_first() else {
                return Ok(None);
            };
            self.partial_head.push(*byte);
        };
        let is_recoded = self.takes(&head)?;
        if !is_recoded {
            output.extend_from_slice(&self.partial_head);
        }
        self.partial_head.clear();
        Ok(Some(Frame {
            head,
            seen: 0,
            is_recoded,
        }))
    }

    /// Whether a frame is part of a message that we recode.
    fn takes(&mut self, head: &Head) -> Result<bool, Fault> {
        let is_to_dsh = matches!(self.codec, Codec::Inflate { .. });
        let kind = head.first_byte & !FINAL;
        if self.next_first_byte.is_some() {
            return match kind {
                CONTINUATION if head.mask.is_some() == is_to_dsh => Ok(true),
                _ if head.is_control() => Ok(false),
                _ => Err(Fault::Protocol),
            };
        }
        let is_start =
            matches!(kind & !COMPRESSED, TEXT | BINARY) && head.mask.is_some() == is_to_dsh;
        let is_taken = is_start && (kind & COMPRESSED != 0) == is_to_dsh;
        self.next_first_byte = is_taken.then_some(kind ^ COMPRESSED);
        Ok(is_taken)
    }

    fn recode(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        match &mut self.codec {
            Codec::Deflate { encoder, .. } => {
                let encoder = encoder
                    .get_or_insert_with(|| DeflateEncoder::new(Vec::new(), Compression::default()));
                encoder.write_all(bytes).map_err(|_| Fault::NotDeflate)?;
                self.unsent.append(encoder.get_mut());
            }
            Codec::Inflate { decoder, inflated } => {
                let before = self.unsent.len();
                inflate(
                    decoder.get_or_insert_with(|| Decompress::new(false)),
                    bytes,
                    &mut self.unsent,
                )?;
                *inflated += self.unsent.len() - before;
                if *inflated > MAX_INFLATED {
                    return Err(Fault::TooLarge);
                }
            }
        }
        Ok(())
    }

    fn finish_message(&mut self) -> Result<(), Fault> {
        if matches!(self.codec, Codec::Inflate { .. }) {
            self.recode(&FLUSH_MARK)?;
        }
        match &mut self.codec {
            Codec::Inflate { decoder, inflated } => (*decoder, *inflated) = (None, 0),
            Codec::Deflate {
                encoder,
                keeps_context,
            } => {
                if let Some(encoder) = encoder {
                    encoder.flush().map_err(|_| Fault::NotDeflate)?;
                    self.unsent.append(encoder.get_mut());
                }
                match self.unsent.strip_suffix(&FLUSH_MARK) {
                    Some(kept) => self.unsent.truncate(kept.len()),
                    // With nothing to flush, the head of an empty block is still due (§7.2.3.6).
                    None => self.unsent.push(0),
                }
                encoder.take_if(|_| !*keeps_context);
            }
        }
        Ok(())
    }

    fn send(&mut self, is_last: bool, output: &mut Vec<u8>) -> Result<(), Fault> {
        if is_last {
            self.finish_message()?;
        } else if self.unsent.len() < FRAGMENT {
            return Ok(());
        }
        let first_byte =
            self.next_first_byte.unwrap_or(CONTINUATION) | if is_last { FINAL } else { 0 };
        let is_to_dsh = matches!(self.codec, Codec::Inflate { .. });
        output.extend(frames::whole(
            first_byte,
            &take(&mut self.unsent),
            is_to_dsh,
        ));
        self.next_first_byte = (!is_last).then_some(CONTINUATION);
        Ok(())
    }
}

fn inflate(decoder: &mut Decompress, mut input: &[u8], output: &mut Vec<u8>) -> Result<(), Fault> {
    loop {
        output.reserve(4 * SLICE);
        let read_before = decoder.total_in();
        let status = decoder.decompress_vec(input, output, FlushDecompress::None);
        input = &input[(decoder.total_in() - read_before) as usize..];
        match status.map_err(|_| Fault::NotDeflate)? {
            // A sender may end a block as final, and go on (§7.2.3.4).
            Status::StreamEnd => decoder.reset(false),
            _ if input.is_empty() && output.len() < output.capacity() => return Ok(()),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn through(recoder: &mut Recoder, stream: &[u8], slice: usize) -> Result<Vec<u8>, Fault> {
        let mut output = Vec::new();
        stream
            .chunks(slice)
            .try_for_each(|bytes| recoder.push(bytes, &mut output))?;
        Ok(output)
    }

    /// Each frame's first byte and payload.
    fn frames_in(mut stream: &[u8]) -> Vec<(u8, Vec<u8>)> {
        let mut found = Vec::new();
        while let Some(head) = Head::at_start_of(stream) {
            let length = (2..)
                .find(|length| Head::at_start_of(&stream[..*length]).is_some())
                .unwrap();
            let (payload, rest) = stream[length..].split_at(head.payload as usize);
            found.push((head.first_byte, head.unmasked(payload, 0)));
            stream = rest;
        }
        found
    }

    #[test]
    fn the_examples_of_the_rfc_inflate_and_other_frames_pass() {
        for hello in [
            &b"\xf2\x48\xcd\xc9\xc9\x07\x00"[..],
            b"\x00\x05\x00\xfa\xffHello\x00",
            b"\xf3\x48\xcd\xc9\xc9\x07\x00\x00",
        ] {
            let (start, end) = hello.split_at(3);
            let sent = [
                (0x41, start),
                (0x89, b"ping"),
                (0x80, end),
                (0x81, b"plain"),
            ];
            let stream: Vec<_> = sent
                .iter()
                .flat_map(|(first, payload)| frames::whole(*first, payload, true))
                .collect();
            let passed = frames_in(&through(&mut Recoder::to_dsh(), &stream, 1).unwrap());
            assert_eq!(
                passed,
                [
                    (0x89, b"ping".to_vec()),
                    (0x81, b"Hello".to_vec()),
                    (0x81, b"plain".to_vec())
                ]
            );
        }
    }

    #[test]
    fn any_message_survives_both_directions_however_it_is_sliced() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut down = Recoder::to_browser(
            &Terms::for_offer("permessage-deflate; server_no_context_takeover").unwrap(),
        );
        let mut up = Recoder::to_dsh();
        for length in [0, 1, 125, 126, 0, 70_000, 300_000] {
            let message: Vec<_> = (0..length).map(|_| random.u8(..64)).collect();
            let deflated = through(
                &mut down,
                &frames::whole(0x82, &message, false),
                random.usize(1..=SLICE),
            )
            .unwrap();
            let echoed: Vec<_> = frames_in(&deflated)
                .iter()
                .flat_map(|(first, payload)| frames::whole(*first, payload, true))
                .collect();
            let inflated = frames_in(&through(&mut up, &echoed, random.usize(1..=SLICE)).unwrap());
            assert_eq!(inflated[0].0 & !FINAL, BINARY);
            assert!(
                inflated
                    .into_iter()
                    .flat_map(|(_, payload)| payload)
                    .eq(message)
            );
        }
    }

    #[test]
    fn only_an_offer_that_is_understood_is_taken() {
        for (offer, is_taken) in [
            ("permessage-deflate; client_max_window_bits", true),
            ("permessage-deflate; server_max_window_bits=15", true),
            ("permessage-deflate; server_max_window_bits=9", false),
            ("permessage-deflate; server_max_window_bits=99", false),
            ("x-webkit-deflate-frame", false),
        ] {
            assert_eq!(Terms::for_offer(offer).is_some(), is_taken, "{offer}");
        }
    }
}
