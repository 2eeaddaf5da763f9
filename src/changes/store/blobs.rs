//! The contents of files. A large one is cut where its content says, so that a small edit to it
//! stores one piece and not the whole.

use anyhow::ensure;
use fastcdc::v2020::FastCDC;
use rusqlite::{Result, params};
use sha2::{Digest, Sha256};

use super::{Store, Tables};
use crate::{
    changes::text,
    lifecycle::files::{BlobId, MergeText},
};

const MIN_PIECE: usize = 16 << 10;
const USUAL_PIECE: usize = 64 << 10;
const MAX_PIECE: usize = 256 << 10;

/// Bytes that are ready to be stored. Making it is the slow part, and needs no lock.
pub struct Packed {
    hash: [u8; 32],
    body: Body,
}

enum Body {
    Compressed(Vec<u8>),
    Pieces(Vec<Packed>),
}

impl Packed {
    pub fn of(bytes: &[u8]) -> Self {
        let body = if bytes.len() <= MAX_PIECE {
            Body::Compressed(lz4_flex::block::compress_prepend_size(bytes))
        } else {
            let cuts = FastCDC::new(bytes, MIN_PIECE, USUAL_PIECE, MAX_PIECE);
            let pieces = cuts.map(|cut| Self::of(&bytes[cut.offset..][..cut.length]));
            Body::Pieces(pieces.collect())
        };
        let hash = Sha256::digest(bytes).into();
        Self { hash, body }
    }
}

impl Tables<'_> {
    pub fn put(self, packed: &Packed) -> Result<BlobId> {
        if let Some(known) = self.blob_with(&packed.hash)? {
            return Ok(known);
        }
        let (data, pieces) = match &packed.body {
            Body::Compressed(data) => (Some(data), &[][..]),
            Body::Pieces(pieces) => (None, &pieces[..]),
        };
        self.0.run(
            "INSERT INTO blobs (hash, data) VALUES (?, ?)",
            params![packed.hash, data],
        )?;
        let blob = self.0.last_rowid();
        for (position, piece) in (0_i64..).zip(pieces) {
            let BlobId(piece) = self.put(piece)?;
            self.0.run(
                "INSERT INTO pieces VALUES (?, ?, ?)",
                [blob, position, piece],
            )?;
        }
        Ok(BlobId(blob))
    }

    fn blob_with(self, hash: &[u8; 32]) -> Result<Option<BlobId>> {
        let found = self
            .0
            .value("SELECT no FROM blobs WHERE hash = ?", [hash])?;
        Ok(found.map(BlobId))
    }
}

impl Store {
    /// Bytes that are stored already need no room on the disk.
    pub fn put(&self, bytes: &[u8]) -> anyhow::Result<BlobId> {
        let packed = Packed::of(bytes);
        match self.read(|tables| tables.blob_with(&packed.hash))? {
            Some(known) => Ok(known),
            None => self.write(|tables| tables.put(&packed)),
        }
    }

    /// Fails rather than give other bytes than those that were stored.
    pub fn bytes_of(&self, BlobId(blob): BlobId) -> anyhow::Result<Vec<u8>> {
        let (hash, parts) = self.read(|Tables(sql)| {
            let hash: Option<Vec<u8>> = sql.value("SELECT hash FROM blobs WHERE no = ?", [blob])?;
            let parts: Vec<Vec<u8>> = sql.values(
                "SELECT data FROM (SELECT ?1 AS piece, 0 AS position
                   UNION ALL SELECT piece, position FROM pieces WHERE blob = ?1)
                 CROSS JOIN blobs ON no = piece WHERE data NOT NULL ORDER BY position",
                [blob],
            )?;
            Ok((hash, parts))
        })?;
        let mut bytes = Vec::new();
        for part in parts {
            bytes.append(&mut lz4_flex::block::decompress_size_prepended(&part)?);
        }
        let is_intact = hash.is_some_and(|hash| hash == Sha256::digest(&bytes)[..]);
        ensure!(is_intact, message!("checkpoint-damaged"));
        Ok(bytes)
    }
}

impl MergeText for &Store {
    type Error = anyhow::Error;

    fn merge_text(&mut self, blobs: [BlobId; 3]) -> anyhow::Result<Option<BlobId>> {
        let [base, ours, theirs] = blobs.map(|blob| self.bytes_of(blob));
        let merged = text::merge(&base?, &ours?, &theirs?);
        merged.map(|bytes| self.put(&bytes)).transpose()
    }
}
