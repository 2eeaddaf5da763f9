-- Format 3. `stored/` has the JSON columns. Times are Unix milliseconds; money is in 10^-10 CNY.

CREATE TABLE meta (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;

CREATE TABLE sessions (
  no          INTEGER PRIMARY KEY,
  session_id  TEXT NOT NULL UNIQUE,
  parent_id   TEXT,
  is_subagent INTEGER NOT NULL,
  cwd         TEXT,
  title       TEXT,
  listed      INTEGER NOT NULL DEFAULT 1, -- dsh still has it
  active_at   INTEGER NOT NULL DEFAULT 0,
  mark_seq    INTEGER,                    -- the last event read
  mark_time   INTEGER,
  reading     TEXT,                       -- JSON: the reader's state at the mark
  forgotten_through INTEGER               -- no text from up to this time is kept
);
CREATE INDEX sessions_by_activity ON sessions (active_at) WHERE listed AND NOT is_subagent;

CREATE TABLE archived (session_id TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE ops (
  no         INTEGER PRIMARY KEY,
  op_id      TEXT NOT NULL UNIQUE,
  former_id  TEXT UNIQUE,                 -- its id before an import gave it DSHana's
  session_id TEXT,
  message_id TEXT UNIQUE,                 -- the prompt, once dsh has logged it
  cwd        TEXT,
  caller     TEXT NOT NULL,
  started_at INTEGER NOT NULL,
  status     TEXT NOT NULL,               -- follows from `state`, for the index
  state      TEXT NOT NULL,               -- JSON
  details    TEXT NOT NULL DEFAULT '{}',  -- JSON
  task       TEXT NOT NULL                -- last, so that reading the rest skips a long one
);
CREATE INDEX ops_by_time ON ops (started_at);
CREATE INDEX ops_by_status ON ops (status, started_at);
CREATE INDEX ops_by_session ON ops (session_id, started_at);
CREATE INDEX ops_by_caller ON ops (caller, started_at);

-- What a caller asked for when it delegated an op.
CREATE TABLE orders (
  op              INTEGER PRIMARY KEY REFERENCES ops,
  idempotency_key TEXT UNIQUE,
  request_digest  TEXT NOT NULL,
  terms           TEXT NOT NULL           -- JSON
);

-- Where a delegated op stands between its prompts.
CREATE TABLE rounds (op INTEGER PRIMARY KEY REFERENCES ops, record TEXT NOT NULL);
CREATE INDEX orders_by_parent ON orders (terms ->> 'parent') WHERE terms ->> 'parent' NOT NULL;

-- Full access that a session has, or had, for the sake of one op.
CREATE TABLE loans (
  session_id   TEXT NOT NULL,
  op           INTEGER REFERENCES ops,
  is_inherited INTEGER NOT NULL,          -- by a subagent or a fork, from its parent
  lent_at      INTEGER NOT NULL,
  returned_at  INTEGER,
  UNIQUE (session_id, op)
);
CREATE INDEX open_loans ON loans (session_id) WHERE returned_at IS NULL;

-- When the gateway kept an op's steps waiting, which does not count against its timeout.
CREATE TABLE holds (
  op    INTEGER NOT NULL REFERENCES ops,
  since INTEGER NOT NULL,
  until INTEGER NOT NULL,
  PRIMARY KEY (op, since)
) WITHOUT ROWID;

CREATE TABLE current_sessions (project TEXT PRIMARY KEY, session_id TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE turns (
  session_id TEXT NOT NULL,
  started_at INTEGER NOT NULL,
  number     INTEGER NOT NULL,
  op         INTEGER REFERENCES ops,
  ended_at   INTEGER,
  ending     TEXT,                        -- JSON
  PRIMARY KEY (session_id, started_at, number)
) WITHOUT ROWID;
CREATE INDEX turns_by_op ON turns (op);
CREATE INDEX open_turns ON turns (session_id) WHERE ended_at IS NULL;

-- From `since` on, a background subagent works for `op`.
CREATE TABLE delegations (
  child_id TEXT NOT NULL,
  since    INTEGER NOT NULL,
  op       INTEGER NOT NULL REFERENCES ops,
  heard_at INTEGER NOT NULL,              -- when its parent last had news of it
  PRIMARY KEY (child_id, since)
) WITHOUT ROWID;
CREATE INDEX delegations_by_op ON delegations (op);

-- Jobs, workflows and schedules. dsh uses a job's id again after a restart.
CREATE TABLE background (
  session_id TEXT NOT NULL,
  id         TEXT NOT NULL,
  call       TEXT NOT NULL,               -- the key of the entry that started it
  started_at INTEGER NOT NULL,
  op         INTEGER NOT NULL REFERENCES ops,
  kind       TEXT NOT NULL,
  ended      TEXT,                        -- 'itself', or 'stopped' by the gateway
  PRIMARY KEY (session_id, id, call)
) WITHOUT ROWID;
CREATE INDEX background_by_op ON background (op);
CREATE INDEX running_background ON background (op) WHERE ended IS NULL;

-- What an op changed. The checkpoints themselves are in a file of their own.
CREATE TABLE changes (
  op     INTEGER PRIMARY KEY REFERENCES ops,
  since  INTEGER NOT NULL,                -- when its recording began
  record TEXT                             -- JSON; null until it has ended
);
CREATE INDEX open_changes ON changes (op) WHERE record IS NULL;

CREATE TABLE folders (folder TEXT PRIMARY KEY, project TEXT NOT NULL) WITHOUT ROWID;

-- An op's own log.
CREATE TABLE entries (
  no         INTEGER PRIMARY KEY,
  op         INTEGER NOT NULL REFERENCES ops,
  session_id TEXT NOT NULL,
  key        TEXT NOT NULL,
  time       INTEGER NOT NULL,
  type       TEXT NOT NULL,
  tool_name  TEXT,
  brief      TEXT,
  failed     INTEGER,
  data       TEXT NOT NULL,               -- JSON
  exit_code  INTEGER,
  not_run    INTEGER NOT NULL DEFAULT 0,
  UNIQUE (session_id, key)
);
CREATE INDEX entries_by_op ON entries (op, type, time);

CREATE TABLE requests (
  no          INTEGER PRIMARY KEY,
  session_id  TEXT NOT NULL,              -- empty for one that no session made
  slot        TEXT NOT NULL,              -- names a request that never gets a message
  message_id  TEXT UNIQUE,
  op          INTEGER REFERENCES ops,
  by_subagent INTEGER NOT NULL,
  time        INTEGER NOT NULL,
  day         TEXT NOT NULL,              -- in Beijing
  provider    TEXT NOT NULL,
  model       TEXT NOT NULL,
  input       INTEGER,                    -- null if dsh reported no usage
  cache_read  INTEGER,
  cache_write INTEGER,
  output      INTEGER,
  reasoning   INTEGER,
  cost_hit    INTEGER,                    -- null if unpriced
  cost_miss   INTEGER,
  cost_output INTEGER,
  peak        INTEGER,
  cost_fee    INTEGER,
  purpose     TEXT NOT NULL DEFAULT 'turn',
  turn        INTEGER,                    -- dsh's number for it
  charge_id   TEXT,                       -- the guard's name for it; its slot too, until the log has it
  completion  TEXT,                       -- as the guard saw it: 'whole', 'cut' or 'free'
  cwd         TEXT,                       -- its session's, which the ledger may not know yet
  since       INTEGER,                    -- these two are set while only the log or only the guard
  until       INTEGER,                    -- has told of it, and say when that one saw it
  UNIQUE (session_id, slot)
);
CREATE INDEX requests_by_op ON requests (op);
CREATE UNIQUE INDEX requests_by_charge ON requests (charge_id) WHERE charge_id NOT NULL;
CREATE INDEX unpaired_requests ON requests (session_id, charge_id IS NULL, until) WHERE until NOT NULL;
CREATE INDEX uncounted_replies ON requests (session_id) WHERE completion = 'whole' AND input IS NULL;

-- Sums of `requests` for each way of grouping them, so that a report reads days and not requests.
CREATE TABLE spend (
  grouping    TEXT NOT NULL,
  key         TEXT NOT NULL,
  day         TEXT NOT NULL,
  requests    INTEGER NOT NULL,
  input       INTEGER NOT NULL,
  cache_read  INTEGER NOT NULL,
  cache_write INTEGER NOT NULL,
  output      INTEGER NOT NULL,
  reasoning   INTEGER NOT NULL,
  cost        INTEGER NOT NULL,
  unpriced    INTEGER NOT NULL,
  unmetered   INTEGER NOT NULL,
  PRIMARY KEY (grouping, key, day)
) WITHOUT ROWID;

CREATE TABLE approvals (
  approval_id  TEXT PRIMARY KEY,
  kind         TEXT NOT NULL,
  op           INTEGER REFERENCES ops,
  session_id   TEXT NOT NULL,
  call_id      TEXT,
  tool_name    TEXT,
  args         TEXT,                      -- JSON
  reason       TEXT,
  questions    TEXT,                      -- JSON
  requested_at INTEGER NOT NULL,
  ticket       TEXT UNIQUE,               -- null unless dsh put it to its clients
  expires_at   INTEGER,
  claim        TEXT,                      -- JSON: the decision that the gateway sent
  claimed_by   TEXT,
  outcome      TEXT,
  decided_at   INTEGER,
  decided_by   TEXT,
  granted_by   TEXT,                      -- who allowed it beforehand
  limits       TEXT                       -- JSON: what holds a typed op
);
CREATE INDEX budget_questions ON approvals (session_id) WHERE kind = 'budget';
CREATE INDEX open_approvals ON approvals (session_id) WHERE outcome IS NULL;
CREATE INDEX approvals_by_op ON approvals (op);

CREATE TABLE notices (
  seq       INTEGER PRIMARY KEY AUTOINCREMENT,
  notice_id TEXT NOT NULL UNIQUE,
  type      TEXT NOT NULL,
  subject   TEXT NOT NULL,                -- the approval's or the op's id
  time      INTEGER NOT NULL,
  data      TEXT NOT NULL                 -- JSON
);

CREATE TABLE outbox (
  target   TEXT NOT NULL,
  notice   INTEGER NOT NULL REFERENCES notices ON DELETE CASCADE,
  attempts INTEGER NOT NULL DEFAULT 0,
  due_at   INTEGER NOT NULL,
  PRIMARY KEY (target, notice)
) WITHOUT ROWID;

-- The delivered requests for decisions that are still pending.
CREATE TABLE sent_requests (
  target TEXT NOT NULL,
  notice INTEGER NOT NULL REFERENCES notices ON DELETE CASCADE,
  base   TEXT,                            -- the address in its link; null if it had no link
  PRIMARY KEY (target, notice)
) WITHOUT ROWID;

-- `no` is the session's number in the high bits and a counter in the low 24; counter 0 is the title.
CREATE TABLE texts (no INTEGER PRIMARY KEY, message_id TEXT, text TEXT NOT NULL);
CREATE UNIQUE INDEX texts_once_a_session ON texts (message_id, no >> 24);
CREATE VIRTUAL TABLE text_index USING fts5 (tokens, content = '', contentless_delete = 1, detail = none, tokenize = ascii);

CREATE TABLE devices (
  device_id    TEXT PRIMARY KEY,
  name         TEXT NOT NULL,
  secret_hash  TEXT NOT NULL UNIQUE,
  created_at   INTEGER NOT NULL,
  expires_at   INTEGER NOT NULL,
  is_local     INTEGER NOT NULL DEFAULT 0, -- it logged in at a loopback address
  last_used_at INTEGER                     -- null until its cookie is first used
) WITHOUT ROWID;

CREATE TABLE audit (
  no     INTEGER PRIMARY KEY,
  time   INTEGER NOT NULL,
  action TEXT NOT NULL,
  actor  TEXT NOT NULL,
  detail TEXT NOT NULL
);

-- Log entries that could not be read.
CREATE TABLE flagged (
  session_id TEXT NOT NULL,
  time       INTEGER NOT NULL,
  type       TEXT NOT NULL,
  PRIMARY KEY (session_id, time, type)
) WITHOUT ROWID;
