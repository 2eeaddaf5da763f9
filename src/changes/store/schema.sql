-- Paths are bytes, since a name need not be Unicode. Times are Unix milliseconds.

-- The contents of files, and the targets of links.
CREATE TABLE blobs (
  no   INTEGER PRIMARY KEY AUTOINCREMENT,
  hash BLOB NOT NULL UNIQUE,              -- SHA-256
  data BLOB                               -- LZ4; null for a large one, which is made of pieces
);

CREATE TABLE pieces (
  blob     INTEGER NOT NULL REFERENCES blobs ON DELETE CASCADE,
  position INTEGER NOT NULL,
  piece    INTEGER NOT NULL,              -- a blob
  PRIMARY KEY (blob, position)
) WITHOUT ROWID;

-- Each project as it was at its last scan.
CREATE TABLE trees (no INTEGER PRIMARY KEY, root BLOB NOT NULL UNIQUE, used_at INTEGER NOT NULL);

CREATE TABLE entries (
  tree  INTEGER NOT NULL REFERENCES trees ON DELETE CASCADE,
  path  BLOB NOT NULL,                    -- from the root
  entry TEXT NOT NULL,                    -- JSON
  PRIMARY KEY (tree, path)
) WITHOUT ROWID;

-- What a worktree had when it was made, or last applied.
CREATE TABLE bases (
  worktree BLOB NOT NULL,
  path     BLOB NOT NULL,                 -- from its root
  version  TEXT NOT NULL,                 -- JSON
  PRIMARY KEY (worktree, path)
) WITHOUT ROWID;

CREATE TABLE worktrees (root BLOB PRIMARY KEY, record TEXT NOT NULL) WITHOUT ROWID;

-- Work that a worktree began with because another had it, until either brings it into the project.
CREATE TABLE inherited (
  heir    BLOB NOT NULL,
  origin  BLOB NOT NULL,
  path    BLOB NOT NULL,
  version TEXT NOT NULL,                  -- JSON
  PRIMARY KEY (heir, origin, path)
) WITHOUT ROWID;

-- The ops whose work left a worktree together, and is moved as one from then on.
CREATE TABLE units (op_id TEXT PRIMARY KEY, unit INTEGER NOT NULL) WITHOUT ROWID;
CREATE INDEX ops_of_unit ON units (unit);

-- A tool call that could write, a job, an undo or an apply.
CREATE TABLE writers (
  id      INTEGER PRIMARY KEY,
  op_id   TEXT,                           -- null until the ledger has said whose turn it was
  at      INTEGER NOT NULL,
  is_open INTEGER NOT NULL,               -- what it did up to its end is not recorded yet
  is_new  INTEGER NOT NULL,               -- the ledger's record of its op may lack some of it
  writer  TEXT NOT NULL                   -- JSON
);
CREATE INDEX writers_by_op ON writers (op_id, at);
CREATE INDEX new_writers ON writers (at) WHERE is_new;

CREATE TABLE edits (
  no          INTEGER PRIMARY KEY AUTOINCREMENT,
  writer      INTEGER NOT NULL REFERENCES writers ON DELETE CASCADE,
  path        BLOB NOT NULL,              -- absolute
  is_reversed INTEGER NOT NULL DEFAULT 0,
  edit        TEXT NOT NULL               -- JSON
);
CREATE INDEX edits_by_writer ON edits (writer);

-- What was undone or applied, and a session's agent has yet to hear of.
CREATE TABLE news (
  session_id TEXT NOT NULL,
  path       TEXT NOT NULL,
  is_undone  INTEGER NOT NULL,
  PRIMARY KEY (session_id, path)
) WITHOUT ROWID;
