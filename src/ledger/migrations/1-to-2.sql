-- An op's state and its order each become one JSON column.

-- So that the other tables go on referring to `ops`, and not to the renamed table.
PRAGMA legacy_alter_table = ON;
ALTER TABLE ops RENAME TO ops_1;
ALTER TABLE orders RENAME TO orders_1;
PRAGMA legacy_alter_table = OFF;
DROP INDEX ops_by_time;
DROP INDEX ops_by_status;
DROP INDEX ops_by_session;
DROP INDEX ops_by_caller;
DROP INDEX elevated_orders;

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
  elevated        INTEGER NOT NULL,       -- its session still has the full access that it was given
  terms           TEXT NOT NULL           -- JSON
);
CREATE INDEX elevated_orders ON orders (op) WHERE elevated;

INSERT INTO ops
SELECT no, op_id, former_id, session_id, message_id, cwd, caller, started_at, status,
  CASE
    WHEN status = 'running' AND op IS NOT NULL AND sent_at IS NULL THEN json_object('is', 'queued')
    WHEN status = 'running' AND stopping IS NULL
      THEN json_object('is', 'running', 'since', coalesce(sent_at, started_at))
    WHEN status = 'running' THEN json_object(
      'is', 'stopping', 'since', coalesce(sent_at, started_at),
      'cause', stopping, 'why', coalesce(stopping_why, ''))
    WHEN imported AND message_id IS NULL THEN json_object(
      'is', 'imported', 'status', status, 'stopReason', stop_reason, 'error', error, 'at', ended_at)
    WHEN status = 'ok'
      THEN json_object('is', iif(stop_reason = 'max_tokens', 'maxTokens', 'completed'), 'at', ended_at)
    WHEN status = 'interrupted'
      THEN json_object('is', 'interrupted', 'at', ended_at, 'why', coalesce(error, ''))
    ELSE json_object(
      'is', iif(stopping IS stop_reason OR op IS NOT NULL AND sent_at IS NULL, 'stopped', 'failed'),
      'at', ended_at, 'cause', coalesce(stop_reason, 'error'), 'why', coalesce(error, ''))
  END,
  json_object('model', model, 'contextTokens', context_tokens, 'summary', json(summary)),
  task
FROM ops_1 LEFT JOIN orders_1 ON op = no;

INSERT INTO orders
SELECT op, idempotency_key, request_digest, elevated,
  json_object(
    'selection', json(selection), 'permissionMode', permission_mode, 'timeoutMs', timeout_ms,
    'approvalTimeoutMs', approval_timeout_ms, 'maxCost', max_cost)
FROM orders_1;

DROP TABLE orders_1;
DROP TABLE ops_1;

ALTER TABLE sessions ADD COLUMN forgotten_through INTEGER;
ALTER TABLE sessions ADD COLUMN is_lent INTEGER NOT NULL DEFAULT 0;
CREATE INDEX lent_sessions ON sessions (session_id) WHERE is_lent;
ALTER TABLE entries ADD COLUMN exit_code INTEGER;
ALTER TABLE entries ADD COLUMN not_run INTEGER NOT NULL DEFAULT 0;
ALTER TABLE approvals ADD COLUMN granted_by TEXT;

-- What an op changed. The snapshots themselves are in `changes/`.
CREATE TABLE changes (
  op     INTEGER PRIMARY KEY REFERENCES ops,
  since  INTEGER NOT NULL,                -- when the first snapshot was taken
  record TEXT                             -- JSON; null until the second is
);
CREATE INDEX open_changes ON changes (op) WHERE record IS NULL;

CREATE TABLE folders (folder TEXT PRIMARY KEY, project TEXT NOT NULL) WITHOUT ROWID;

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

-- Format 1 did not keep the Host of a login, so the address that it came from stands for that.
ALTER TABLE devices ADD COLUMN is_local INTEGER NOT NULL DEFAULT 0;
UPDATE devices SET is_local = EXISTS (
    SELECT 1 FROM audit
    WHERE action = 'login' AND instr(actor, device_id) AND detail IN ('from 127.0.0.1', 'from ::1'));
