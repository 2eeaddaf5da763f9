//! The ledger as a file: making, checking, migrating and copying it.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use super::Error;
use crate::{model::Time, platform};

const FORMAT: u32 = 3;
const SCHEMA: &str = include_str!("schema.sql");
/// Entry `n` takes a ledger from format `n + 1` to the next. A released entry never changes.
const MIGRATIONS: [&str; FORMAT as usize - 1] = [
    include_str!("migrations/1-to-2.sql"),
    include_str!("migrations/2-to-3.sql"),
];
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
const CACHED_STATEMENTS: usize = 128;

/// The file, and those that SQLite keeps beside it.
fn with_companions(path: &Path) -> [PathBuf; 3] {
    ["", "-wal", "-shm"].map(|suffix| {
        let mut name = path.as_os_str().to_owned();
        name.push(suffix);
        name.into()
    })
}

/// Never creates the file, so that a ledger that has gone is not quietly replaced.
pub(super) fn connect(path: &Path) -> Result<Connection, Error> {
    if !path.exists() {
        return Err(Error::Missing);
    }
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
    Ok(connection)
}

/// For reading on a disk too full for SQLite's own files. Only a ledger that was closed is whole.
pub(super) fn connect_frozen(path: &Path) -> Option<Connection> {
    let [_, log, _] = with_companions(path);
    if fs::metadata(log).is_ok_and(|log| log.len() > 0) {
        return None;
    }
    let mut uri = url::Url::from_file_path(path).ok()?;
    uri.set_query(Some("immutable=1"));
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let connection = Connection::open_with_flags(uri.as_str(), flags).ok()?;
    (format_of(&connection).ok()? == FORMAT).then_some(connection)
}

/// The folders that dsh has worked in, from a ledger of any format that is not open yet.
pub fn workspaces(path: &Path) -> Result<Vec<PathBuf>, Error> {
    let connection = connect(path)?;
    let mut query = connection.prepare("SELECT DISTINCT cwd FROM sessions WHERE cwd NOT NULL")?;
    let folders = query.query_map([], |row| row.get::<_, String>(0).map(PathBuf::from))?;
    Ok(folders.collect::<Result<_, _>>()?)
}

fn format_of(connection: &Connection) -> Result<u32, Error> {
    match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
        0 => Err(Error::Empty),
        format @ 1..=FORMAT => Ok(format),
        newer => Err(Error::TooNew(newer)),
    }
}

pub(super) fn create_tables(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch(&format!(
        "BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT}; COMMIT"
    ))?;
    connection
        .execute("INSERT INTO meta VALUES ('created_at', ?)", [Time::now()])
        .map(drop)
}

/// Has `fill` write a private file, which takes the place of `path` only once it is whole.
fn write_whole(path: &Path, fill: impl FnOnce(&Path) -> Result<(), Error>) -> Result<(), Error> {
    let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    fill(draft.path())?;
    draft.as_file().sync_all()?;
    draft.persist(path).map_err(|failure| failure.error)?;
    Ok(())
}

/// Makes an empty ledger. Whatever was in its place is renamed, never deleted.
pub fn create(path: &Path) -> Result<(), Error> {
    let now = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ");
    let aside = path.with_file_name(format!("ledger-before-{now}.sqlite"));
    for (file, renamed) in with_companions(path).iter().zip(with_companions(&aside)) {
        if file.exists() {
            fs::rename(file, renamed)?;
        }
    }
    write_whole(path, |draft| Ok(create_tables(&connect(draft)?)?))
}

/// Reads the whole ledger, and changes nothing in it.
pub fn verify(path: &Path) -> Result<(), Error> {
    let connection = connect(path)?;
    format_of(&connection)?;
    let verdict: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if verdict == "ok" {
        Ok(())
    } else {
        Err(Error::Damaged(verdict.replace('\n', " ")))
    }
}

/// Opens the ledger for writing, in today's format.
pub(super) fn open_writer(path: &Path) -> Result<Connection, Error> {
    let mut connection = connect(path)?;
    let format = format_of(&connection)?;
    // SQLite gives a new companion the mode of the file itself.
    for file in with_companions(path).iter().filter(|file| file.exists()) {
        platform::make_private(file)?;
    }
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")?;
    if format < FORMAT {
        migrate(&mut connection, format)?;
    }
    connection.pragma_update(None, "foreign_keys", true)?;
    Ok(connection)
}

/// In one transaction, so that a kill or a full disk leaves the old format whole.
fn migrate(connection: &mut Connection, format: u32) -> rusqlite::Result<()> {
    // A migration may replace a table that others refer to.
    connection.pragma_update(None, "foreign_keys", false)?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for migration in MIGRATIONS.iter().skip(format as usize - 1) {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "user_version", FORMAT)?;
    transaction.commit()
}

/// Writes one consistent copy that needs no other file, whether or not a gateway is running.
pub fn back_up(path: &Path, copy: &Path) -> Result<(), Error> {
    let connection = connect(path)?;
    format_of(&connection)?;
    write_whole(copy, |draft| {
        connection.execute("VACUUM INTO ?", [draft.to_string_lossy()])?;
        verify(draft)
    })
}

/// Whether a file may be replaced by a backup of `ledger`: it is an earlier backup.
pub fn is_backup_of(ledger: &Path, file: &Path) -> bool {
    let real = |path| dunce::canonicalize(path).ok();
    let has_our_tables =
        |connection: Connection| connection.prepare("SELECT op_id FROM ops").is_ok();
    real(ledger) != real(file) && connect(file).is_ok_and(has_our_tables)
}
