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

INSERT INTO loans
SELECT session_id, op, 0, started_at, iif(elevated, NULL, coalesce(state ->> 'at', started_at))
FROM orders JOIN ops ON no = op
WHERE session_id NOT NULL
  AND (elevated OR status <> 'running' AND terms ->> 'permissionMode' = 'danger-full-access');

INSERT INTO loans
SELECT session_id, NULL, 1, 0, NULL FROM sessions
WHERE is_lent AND session_id NOT IN (SELECT session_id FROM loans WHERE returned_at IS NULL);

DROP INDEX lent_sessions;
ALTER TABLE sessions DROP COLUMN is_lent;
DROP INDEX elevated_orders;
ALTER TABLE orders DROP COLUMN elevated;

-- When the gateway kept an op's steps waiting, which does not count against its timeout.
CREATE TABLE holds (
  op    INTEGER NOT NULL REFERENCES ops,
  since INTEGER NOT NULL,
  until INTEGER NOT NULL,
  PRIMARY KEY (op, since)
) WITHOUT ROWID;

ALTER TABLE requests ADD cost_fee INTEGER;
ALTER TABLE requests ADD purpose TEXT NOT NULL DEFAULT 'turn';
ALTER TABLE requests ADD turn INTEGER;
ALTER TABLE requests ADD charge_id TEXT;
ALTER TABLE requests ADD completion TEXT;
ALTER TABLE requests ADD cwd TEXT;
ALTER TABLE requests ADD since INTEGER;
ALTER TABLE requests ADD until INTEGER;
CREATE UNIQUE INDEX requests_by_charge ON requests (charge_id) WHERE charge_id NOT NULL;
CREATE INDEX unpaired_requests ON requests (session_id, charge_id IS NULL, until) WHERE until NOT NULL;
CREATE INDEX uncounted_replies ON requests (session_id) WHERE completion = 'whole' AND input IS NULL;

-- Of the requests outside a turn's steps, only a compaction had usage.
UPDATE requests SET purpose = 'search' WHERE slot GLOB '*:search[0-9]*' OR slot GLOB 'web/*';
UPDATE requests SET purpose = iif(input IS NULL, 'title', 'compaction')
WHERE purpose = 'turn' AND slot = message_id;

-- So that `spend` is summed again, by purpose too.
DELETE FROM meta WHERE key = 'tariffs';

ALTER TABLE approvals ADD limits TEXT;
CREATE INDEX budget_questions ON approvals (session_id) WHERE kind = 'budget';

CREATE TABLE rounds (op INTEGER PRIMARY KEY REFERENCES ops, record TEXT NOT NULL);
CREATE INDEX orders_by_parent ON orders (terms ->> 'parent') WHERE terms ->> 'parent' NOT NULL;

ALTER TABLE devices ADD last_used_at INTEGER;
UPDATE devices SET last_used_at = created_at;

-- A spent link named a device, and now names a cookie. A device's id is no cookie's hash, so those
-- links stay spent.
UPDATE meta
SET value = (
  SELECT json_group_array(json_array(link.value ->> 0, link.value ->> 1, link.value ->> 3))
  FROM json_each(meta.value) link
)
WHERE key = 'login_links';

CREATE TABLE sent_requests (
  target TEXT NOT NULL,
  notice INTEGER NOT NULL REFERENCES notices ON DELETE CASCADE,
  base   TEXT,
  PRIMARY KEY (target, notice)
) WITHOUT ROWID;
