//! Relays a WebSocket frame by frame, in bounded memory, and keeps both ends alive.

use std::{
    io,
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    time::{Instant, MissedTickBehavior, interval_at, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{
    deflate::{FRAGMENT, Recoder, SLICE, Terms},
    frames::{CLOSE, MAX_CONTROL, PING, PONG, Piece, Splitter, whole},
};
use crate::config::Timeouts;

/// The payload of our own pings. Their pongs stop here.
const OUR_PING: &[u8] = b"dsh-gateway";
const GOING_AWAY: [u8; 2] = 1001_u16.to_be_bytes();
const SMALL_BUFFER: usize = 4 * MAX_CONTROL;
const LARGE_BUFFER: usize = 64 * 1024;
/// How often we send dsh a pong for a slow client. dsh drops a socket that leaves two of its pings,
/// 2 s apart, unanswered.
const PONG_INTERVAL: Duration = Duration::from_secs(1);
/// A write that takes longer than this counts as blocked.
const BLOCKED_AFTER: Duration = Duration::from_millis(250);
/// A pong cannot overtake what was sent before its ping, so each such byte buys the client time, at
/// this rate.
const SLOWEST_BYTES_A_SECOND: u64 = 4 * 1024;
/// How long a close frame gets to arrive.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// What the two directions tell each other.
#[derive(Default)]
struct Shared {
    /// The client has sent something since this was last cleared.
    heard: AtomicBool,
    /// dsh is not taking the client's bytes, so the client's silence means nothing.
    dsh_is_blocked: AtomicBool,
    /// Bytes sent to the client since it last answered one of our pings.
    unconfirmed: AtomicU64,
    /// dsh may be waiting for a pong that is stuck behind a slow client.
    pong_owed: AtomicBool,
    /// A close has passed, after which nothing of ours may be sent.
    closing: AtomicBool,
}

pub async fn relay(
    client: OnUpgrade,
    dsh: OnUpgrade,
    deflate: Option<Terms>,
    timeouts: Timeouts,
    disconnect: CancellationToken,
) {
    let Ok((client, dsh)) = tokio::try_join!(client, dsh) else {
        return;
    };
    let (from_client, to_client) = tokio::io::split(TokioIo::new(client));
    let (from_dsh, to_dsh) = tokio::io::split(TokioIo::new(dsh));
    let shared = Shared::default();
    let mut down = Pump::new(from_dsh, to_client, false, &shared);
    let mut up = Pump::new(from_client, to_dsh, true, &shared);
    if let Some(terms) = deflate {
        down.recoder = Some(Recoder::to_browser(&terms).into());
        up.recoder = Some(Recoder::to_dsh().into());
    }
    let mut downward = std::pin::pin!(down.run(timeouts.ping.0, &disconnect));
    let mut upward = std::pin::pin!(up.run(PONG_INTERVAL, &disconnect));
    let disconnected = async {
        disconnect.cancelled().await;
        tokio::time::sleep(CLOSE_TIMEOUT).await;
    };
    let ended = tokio::select! {
        ended = &mut downward => finish(ended, upward).await,
        ended = &mut upward => finish(ended, downward).await,
        () = silence(&shared, timeouts.ping.0) => {
            Err(io::Error::other("the client answers no ping"))
        }
        () = disconnected => Ok(()),
    };
    if let Err(error) = ended {
        tracing::debug!(%error, "a socket ended");
    }
}

/// When one direction has ended, gives the other a moment to deliver a close that is on its way.
async fn finish(ended: io::Result<()>, other_direction: impl Future) -> io::Result<()> {
    match timeout(CLOSE_TIMEOUT, other_direction).await {
        Ok(_) => Ok(()),
        Err(_) => ended,
    }
}

/// Resolves when the client has been silent for longer than a slow network explains.
async fn silence(shared: &Shared, ping_every: Duration) {
    let mut last_heard = Instant::now();
    loop {
        tokio::time::sleep(ping_every).await;
        if shared.heard.swap(false, Relaxed) || shared.dsh_is_blocked.load(Relaxed) {
            last_heard = Instant::now();
        }
        let allowance =
            Duration::from_secs(shared.unconfirmed.load(Relaxed) / SLOWEST_BYTES_A_SECOND);
        if last_heard.elapsed() > ping_every * 2 + allowance {
            return;
        }
    }
}

/// One direction.
struct Pump<'a, R, W> {
    source: R,
    sink: W,
    to_dsh: bool,
    shared: &'a Shared,
    splitter: Splitter,
    recoder: Option<Box<Recoder>>,
    /// Nothing but control frames has passed since the last tick.
    is_quiet: bool,
    /// Small while the socket is quiet, since a thousand of them may be.
    buffer: Vec<u8>,
}

impl<'a, R: AsyncRead + Unpin, W: AsyncWrite + Unpin> Pump<'a, R, W> {
    fn new(source: R, sink: W, to_dsh: bool, shared: &'a Shared) -> Self {
        Self {
            source,
            sink,
            to_dsh,
            shared,
            splitter: Splitter::default(),
            recoder: None,
            is_quiet: true,
            buffer: Vec::with_capacity(SMALL_BUFFER),
        }
    }

    async fn run(
        &mut self,
        tick_every: Duration,
        disconnect: &CancellationToken,
    ) -> io::Result<()> {
        let mut ticks = interval_at(Instant::now() + tick_every, tick_every);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut disconnected = std::pin::pin!(disconnect.cancelled());
        let mut tick_due = false;
        loop {
            tokio::select! {
                biased;
                () = &mut disconnected => {
                    self.send_control(CLOSE, &GOING_AWAY).await?;
                    break;
                }
                _ = ticks.tick() => tick_due = true,
                read = self.source.read_buf(&mut self.buffer) => match read {
                    Ok(1..) => self.pass_on().await?,
                    // A reset is passed on as an end too, after all that was already read.
                    _ => break,
                },
            }
            if tick_due && self.splitter.is_between_frames() {
                tick_due = false;
                self.tick().await?;
            }
        }
        self.sink.shutdown().await
    }

    async fn tick(&mut self) -> io::Result<()> {
        self.buffer.shrink_to(SMALL_BUFFER);
        if let Some(recoder) = self.recoder.as_mut().filter(|_| self.is_quiet) {
            recoder.rest();
        }
        self.is_quiet = true;
        if !self.to_dsh {
            return self.send_control(PING, OUR_PING).await;
        }
        // dsh takes any pong, asked for or not (RFC 6455 §5.5.3).
        if self.shared.pong_owed.load(Relaxed) {
            return self.send_control(PONG, b"").await;
        }
        Ok(())
    }

    async fn send_control(&mut self, first_byte: u8, payload: &[u8]) -> io::Result<()> {
        if self.splitter.is_between_frames() && !self.shared.closing.load(Relaxed) {
            self.sink
                .write_all(&whole(first_byte, payload, self.to_dsh))
                .await?;
        }
        self.sink.flush().await
    }

    async fn pass_on(&mut self) -> io::Result<()> {
        let shared = self.shared;
        if self.buffer.len() == self.buffer.capacity() {
            self.buffer
                .reserve_exact(LARGE_BUFFER.saturating_sub(self.buffer.len()));
        }
        let mut end = 0;
        loop {
            match self.splitter.next(&self.buffer[end..]) {
                Piece::Incomplete => break,
                Piece::Data(length) => {
                    self.is_quiet = false;
                    end += length;
                }
                Piece::Control(PONG, length, payload) if self.to_dsh && payload == OUR_PING => {
                    shared.unconfirmed.store(0, Relaxed);
                    shared.pong_owed.store(false, Relaxed);
                    self.buffer.drain(end..end + length);
                }
                Piece::Control(first_byte, length, _) => {
                    match first_byte {
                        CLOSE => shared.closing.store(true, Relaxed),
                        PING if !self.to_dsh => shared.pong_owed.store(true, Relaxed),
                        PONG if self.to_dsh => shared.pong_owed.store(false, Relaxed),
                        _ => {}
                    }
                    end += length;
                }
            }
        }
        if self.to_dsh {
            shared.heard.store(true, Relaxed);
        } else {
            shared.unconfirmed.fetch_add(end as u64, Relaxed);
        }
        self.write(end).await?;
        self.buffer.drain(..end);
        Ok(())
    }

    /// While a write is blocked nothing is read: neither the client's pongs nor dsh's pings.
    async fn write(&mut self, length: usize) -> io::Result<()> {
        let mut write = std::pin::pin!(async {
            let bytes = &self.buffer[..length];
            match &mut self.recoder {
                Some(recoder) => write_recoded(&mut self.sink, bytes, recoder, self.to_dsh).await?,
                None => self.sink.write_all(bytes).await?,
            }
            self.sink.flush().await
        });
        if let Ok(written) = timeout(BLOCKED_AFTER, &mut write).await {
            return written;
        }
        if !self.to_dsh {
            self.shared.pong_owed.store(true, Relaxed);
            return write.await;
        }
        self.shared.dsh_is_blocked.store(true, Relaxed);
        write.await?;
        self.shared.dsh_is_blocked.store(false, Relaxed);
        Ok(())
    }
}

/// At a fault, the other end is sent a close, which it echoes to the one at fault.
async fn write_recoded(
    sink: &mut (impl AsyncWrite + Unpin),
    bytes: &[u8],
    recoder: &mut Recoder,
    to_dsh: bool,
) -> io::Result<()> {
    let mut output = Vec::new();
    for slice in bytes.chunks(SLICE) {
        if let Err(fault) = recoder.push(slice, &mut output) {
            output.extend(whole(CLOSE, &(fault as u16).to_be_bytes(), to_dsh));
            sink.write_all(&output).await?;
            return Err(io::Error::other(format!(
                "a compressed message was refused: {fault:?}"
            )));
        }
        if output.len() >= FRAGMENT {
            sink.write_all(&std::mem::take(&mut output)).await?;
            // Other requests share this thread.
            tokio::task::yield_now().await;
        }
    }
    sink.write_all(&output).await
}
