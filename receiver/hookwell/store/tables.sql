-- Format 2. Times are microseconds since 1970. An attempt's id is its time of arrival, made unique,
-- and an event's seq is the id of its first attempt, so the primary keys serve as the time indexes.

CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    sender TEXT NOT NULL,
    verified INTEGER NOT NULL,
    state TEXT NOT NULL,
    reason TEXT, -- That of the latest attempt.
    attempts INTEGER NOT NULL DEFAULT 1,
    versions INTEGER NOT NULL DEFAULT 1,
    changed INTEGER NOT NULL DEFAULT 0,
    accepted_by INTEGER,
    pinned INTEGER NOT NULL DEFAULT 0,
    subscriptions TEXT NOT NULL, -- A sorted JSON array.
    data_path TEXT NOT NULL,
    charged INTEGER NOT NULL, -- Bytes that count toward the limit on unverified requests.
    worth INTEGER NOT NULL, -- At that limit, the events of least worth make room.
    -- The rest describes the first attempt's payload. `payloads` has the same for later ones.
    name TEXT NOT NULL,
    namespace TEXT NOT NULL,
    resource_type TEXT NOT NULL,
    resource_id TEXT NOT NULL,
    message TEXT NOT NULL,
    fingerprint TEXT, -- Worked out only once there is another payload to compare with.
    alphabet INTEGER NOT NULL,
    -- Large values go last, where reading the rest never touches them.
    excerpt TEXT,
    payload TEXT
);
-- `verified` is part of the identity, so that a forgery can neither claim nor join a genuine id.
CREATE UNIQUE INDEX events_by_id ON events (id, sender, verified);
CREATE INDEX events_by_group ON events (name, state, verified, subscriptions, changed);
CREATE INDEX events_by_resource ON events (resource_id);
CREATE INDEX events_pinned ON events (seq) WHERE pinned;
CREATE INDEX events_changed ON events (changed) WHERE changed = 1;
CREATE INDEX events_evictable ON events (worth)
WHERE NOT verified AND accepted_by IS NULL AND NOT pinned;

-- The payload of each later attempt whose text is not the first one's to the letter.
CREATE TABLE payloads (
    attempt INTEGER PRIMARY KEY,
    event INTEGER NOT NULL,
    version INTEGER NOT NULL, -- 1 if it differs only in spacing or in volatile fields.
    name TEXT NOT NULL,
    namespace TEXT NOT NULL,
    resource_type TEXT NOT NULL,
    resource_id TEXT NOT NULL,
    message TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    alphabet INTEGER NOT NULL,
    excerpt TEXT,
    payload TEXT
);
CREATE INDEX payloads_by_event ON payloads (event, fingerprint);

CREATE TABLE attempts (
    id INTEGER PRIMARY KEY,
    event INTEGER NOT NULL,
    state TEXT NOT NULL,
    duplicate INTEGER NOT NULL,
    -- These three make the recipient.
    path TEXT NOT NULL,
    subscription TEXT NOT NULL,
    secret TEXT NOT NULL, -- Its name, never its value.
    method TEXT NOT NULL,
    status INTEGER,
    outcome TEXT NOT NULL,
    duration REAL NOT NULL,
    step TEXT,
    refused INTEGER NOT NULL,
    imported INTEGER NOT NULL,
    whole INTEGER NOT NULL,
    checks TEXT NOT NULL,
    proof TEXT NOT NULL,
    reason TEXT,
    explanation TEXT,
    size INTEGER NOT NULL,
    reply BLOB, -- JSON, where the answer was more than its status implies.
    head BLOB NOT NULL,
    body BLOB -- NULL where the payload is the body to the byte.
);
CREATE INDEX attempts_by_event ON attempts (event);
CREATE INDEX attempts_accepting ON attempts (event, path)
WHERE (state = 'accepted' OR state = 'recovered') AND NOT duplicate;
CREATE INDEX attempts_stalling ON attempts (id) WHERE outcome = 'stalling';

-- Counts, kept by triggers, so that nothing has to count a million rows.
CREATE TABLE groups (
    name TEXT NOT NULL,
    state TEXT NOT NULL,
    subscriptions TEXT NOT NULL,
    sender TEXT NOT NULL,
    namespace TEXT NOT NULL,
    resource_type TEXT NOT NULL,
    verified INTEGER NOT NULL,
    changed INTEGER NOT NULL,
    total INTEGER NOT NULL,
    PRIMARY KEY (name, state, subscriptions, sender, namespace, resource_type, verified, changed)
) WITHOUT ROWID;

CREATE TABLE meta (unverified_bytes INTEGER NOT NULL);
INSERT INTO meta VALUES (0);

-- The routes of the receiver that runs, or that ran last. URLs have their credentials masked.
-- An empty one stands for the routes of a format 1 receiver, which did not store them.
CREATE TABLE routes (destination TEXT NOT NULL, filter TEXT NOT NULL, unverified INTEGER NOT NULL);

-- How many forwards wait, kept by triggers.
CREATE TABLE backlogs (
    destination TEXT NOT NULL,
    filter TEXT NOT NULL,
    waiting INTEGER NOT NULL,
    PRIMARY KEY (destination, filter)
) WITHOUT ROWID;

-- Accepted attempts that the routes have yet to see. Filled in the transaction that accepts an
-- attempt, so that no crash can come between the two.
CREATE TABLE unrouted (attempt INTEGER PRIMARY KEY);

CREATE TABLE forwards (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    event INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    kind TEXT NOT NULL,
    destination TEXT NOT NULL,
    url TEXT NOT NULL,
    filter TEXT NOT NULL DEFAULT '', -- Of the route that queued it.
    result TEXT NOT NULL DEFAULT 'waiting',
    latest INTEGER NOT NULL DEFAULT 1, -- No later one took this event to this URL.
    sent REAL,
    signed_afresh INTEGER NOT NULL DEFAULT 0,
    edited INTEGER NOT NULL DEFAULT 0,
    tries INTEGER NOT NULL DEFAULT 0,
    status INTEGER,
    error TEXT,
    duration REAL,
    headers TEXT NOT NULL DEFAULT '[]',
    request_head BLOB,
    body TEXT NOT NULL DEFAULT '',
    request_body BLOB -- NULL where it was the attempt's own.
);
CREATE INDEX forwards_by_event ON forwards (event);
CREATE INDEX forwards_by_result ON forwards (result, destination, attempt) WHERE latest;
