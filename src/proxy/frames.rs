//! Finds the boundaries of WebSocket frames in a byte stream (RFC 6455 §5.2), without holding a
//! frame in memory.

pub const FINAL: u8 = 0x80;
pub const CLOSE: u8 = 0x88;
pub const PING: u8 = 0x89;
pub const PONG: u8 = 0x8A;
/// Two bytes, a mask, and the longest payload that a control frame may have.
pub const MAX_CONTROL: usize = 2 + MASK_LENGTH + MAX_CONTROL_PAYLOAD as usize;
const MAX_CONTROL_PAYLOAD: u8 = 125;
const MASK_LENGTH: usize = 4;
const CONTROL_BIT: u8 = 0x08;

// A frame's second byte is a flag and a length. Two lengths mean that the real one follows.
const MASKED: u8 = 0x80;
const LENGTH_BITS: u8 = 0x7F;
const U16_FOLLOWS: u8 = 126;
const U64_FOLLOWS: u8 = 127;

#[derive(Default)]
pub struct Splitter {
    /// Bytes of the current frame that have not been seen yet.
    remaining: u64,
}

/// What a scan found at the start of the bytes.
#[derive(Debug, PartialEq)]
pub enum Piece {
    /// This many bytes to pass on as they are. Malformed frames are for the two ends to judge.
    Data(usize),
    /// A whole close, ping or pong: its first byte, its length, and its payload unmasked.
    Control(u8, usize, Vec<u8>),
    /// More bytes are needed to tell.
    Incomplete,
}

impl Splitter {
    /// Whether a frame of our own may be sent now.
    pub fn is_between_frames(&self) -> bool {
        self.remaining == 0
    }

    pub fn next(&mut self, bytes: &[u8]) -> Piece {
        if self.remaining == 0 {
            let Some((head, payload)) = lengths(bytes) else {
                return Piece::Incomplete;
            };
            let is_short = bytes[1] & LENGTH_BITS <= MAX_CONTROL_PAYLOAD;
            if matches!(bytes[0], CLOSE | PING | PONG) && is_short {
                let Some(frame) = bytes.get(..head + payload as usize) else {
                    return Piece::Incomplete;
                };
                let payload = unmasked(&frame[head..], &frame[2..head]);
                return Piece::Control(frame[0], frame.len(), payload);
            }
            self.remaining = payload.saturating_add(head as u64);
        }
        let length = self.remaining.min(bytes.len() as u64);
        self.remaining -= length;
        if length == 0 {
            Piece::Incomplete
        } else {
            Piece::Data(length as usize)
        }
    }
}

/// A frame's head, with its mask.
pub struct Head {
    pub first_byte: u8,
    pub payload: u64,
    pub mask: Option<[u8; MASK_LENGTH]>,
}

impl Head {
    pub fn at_start_of(bytes: &[u8]) -> Option<Self> {
        let (length, payload) = lengths(bytes)?;
        let head = bytes.get(..length)?;
        let mask = head.last_chunk().copied().filter(|_| head[1] & MASKED != 0);
        Some(Self {
            first_byte: head[0],
            payload,
            mask,
        })
    }

    pub fn is_control(&self) -> bool {
        self.first_byte & CONTROL_BIT != 0
    }

    /// For the part of its payload that begins at `offset`.
    pub fn unmasked(&self, part: &[u8], offset: u64) -> Vec<u8> {
        let mut mask = self.mask.unwrap_or_default();
        mask.rotate_left((offset % MASK_LENGTH as u64) as usize);
        unmasked(part, &mask)
    }
}

/// The lengths of a frame's head and of its payload.
fn lengths(bytes: &[u8]) -> Option<(usize, u64)> {
    let second = *bytes.get(1)?;
    let rest = &bytes[2..];
    let (head, payload) = match second & LENGTH_BITS {
        U16_FOLLOWS => (
            2 + size_of::<u16>(),
            u16::from_be_bytes(*rest.first_chunk()?).into(),
        ),
        U64_FOLLOWS => (
            2 + size_of::<u64>(),
            u64::from_be_bytes(*rest.first_chunk()?),
        ),
        short => (2, short.into()),
    };
    let mask = if second & MASKED == 0 { 0 } else { MASK_LENGTH };
    Some((head + mask, payload))
}

/// `mask` is empty if the frame has none.
fn unmasked(payload: &[u8], mask: &[u8]) -> Vec<u8> {
    let mut payload = payload.to_vec();
    for (byte, key) in payload.iter_mut().zip(mask.iter().cycle()) {
        *byte ^= key;
    }
    payload
}

/// A frame of our own. One for the server must be masked. Masks protect caches on the way, and
/// there are none between us and dsh, so a mask of zeros does.
pub fn whole(first_byte: u8, payload: &[u8], to_server: bool) -> Vec<u8> {
    let (flag, mask): (_, &[u8]) = if to_server {
        (MASKED, &[0; MASK_LENGTH])
    } else {
        (0, &[])
    };
    let (short, long) = match u16::try_from(payload.len()) {
        Ok(length) if length < U16_FOLLOWS.into() => (length as u8, Vec::new()),
        Ok(length) => (U16_FOLLOWS, length.to_be_bytes().to_vec()),
        Err(_) => (U64_FOLLOWS, (payload.len() as u64).to_be_bytes().to_vec()),
    };
    [&[first_byte, flag | short], &*long, mask, payload].concat()
}

#[cfg(test)]
mod tests {
    use tokio_tungstenite::tungstenite::protocol::frame::{
        Frame,
        coding::{Data, OpCode},
    };

    use super::*;

    /// Feeds `wire` in random slices. Returns the control payloads, and the offsets at which a
    /// frame could be sent.
    fn split(wire: &[u8], random: &mut fastrand::Rng) -> (Vec<Vec<u8>>, Vec<usize>) {
        let mut splitter = Splitter::default();
        let mut controls = Vec::new();
        let mut gaps = Vec::new();
        let (mut done, mut arrived) = (0, 0);
        while arrived < wire.len() {
            let most = if random.bool() { 3 } else { 40_000 };
            arrived = (arrived + random.usize(1..=most)).min(wire.len());
            loop {
                done += match splitter.next(&wire[done..arrived]) {
                    Piece::Data(length) => length,
                    Piece::Control(_, length, payload) => {
                        controls.push(payload);
                        length
                    }
                    Piece::Incomplete => break,
                };
                if splitter.is_between_frames() {
                    gaps.push(done);
                }
            }
            assert!(arrived - done < MAX_CONTROL);
        }
        (controls, gaps)
    }

    #[test]
    fn boundaries_are_those_of_a_real_encoder() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..200 {
            let (mut wire, mut pings, mut ends) = (Vec::new(), Vec::new(), Vec::new());
            for _ in 0..8 {
                let length = random.choice([0, 1, 125, 126, 65_535, 65_536]).unwrap();
                let mut frame = if length <= 125 && random.bool() {
                    pings.push(vec![random.u8(..); length]);
                    Frame::ping(pings[pings.len() - 1].clone())
                } else {
                    Frame::message(
                        vec![PING; length],
                        OpCode::Data(Data::Binary),
                        random.bool(),
                    )
                };
                frame.header_mut().mask = random.bool().then(|| random.u32(..).to_be_bytes());
                frame.format(&mut wire).unwrap();
                ends.push(wire.len());
            }
            assert_eq!(split(&wire, &mut random), (pings, ends));
        }
    }

    #[test]
    fn noise_is_passed_on_and_never_held() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..5000 {
            let noise: Vec<u8> = (0..random.usize(..600)).map(|_| random.u8(..)).collect();
            let mut splitter = Splitter::default();
            let mut passed = 0;
            for arrived in 1..=noise.len() {
                while let Piece::Data(length) | Piece::Control(_, length, _) =
                    splitter.next(&noise[passed..arrived])
                {
                    passed += length;
                }
                let held = &noise[passed..arrived];
                let may_wait = match held {
                    [] => true,
                    _ if !splitter.is_between_frames() => false,
                    [CLOSE | PING | PONG, ..] => held.len() < MAX_CONTROL,
                    // Of any other frame, only the bytes that tell its length are waited for.
                    _ => held.len() < 2 + size_of::<u64>(),
                };
                assert!(may_wait, "{held:?} is held back");
            }
        }
    }
}
