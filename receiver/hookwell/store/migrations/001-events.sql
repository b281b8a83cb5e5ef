-- Times are microseconds since 1970. An attempt's id is its time of arrival, made unique, and an
-- event's seq is the id of its first attempt, so the primary keys serve as the time indexes.

CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    sender TEXT NOT NULL,
    verified INTEGER NOT NULL,
    name TEXT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT,
    attempts INTEGER NOT NULL DEFAULT 1,
    accepted_by INTEGER,
    pinned INTEGER NOT NULL DEFAULT 0,
    subscriptions TEXT NOT NULL, -- A sorted JSON array.
    namespace TEXT NOT NULL,
    resource_type TEXT NOT NULL,
    resource_id TEXT NOT NULL,
    message TEXT NOT NULL,
    -- Large values go last, where reading the rest never touches them.
    searchable TEXT,
    payload TEXT
);
-- `verified` is part of the identity, so that a forgery can neither claim nor join a genuine id.
CREATE UNIQUE INDEX events_by_id ON events (id, sender, verified);
CREATE INDEX events_by_group ON events (name, state, verified, subscriptions);
CREATE INDEX events_by_resource ON events (resource_id);
CREATE INDEX events_pinned ON events (seq) WHERE pinned;

CREATE TABLE attempts (
    id INTEGER PRIMARY KEY,
    event INTEGER NOT NULL,
    subscription TEXT NOT NULL,
    genuine INTEGER NOT NULL,
    reason TEXT,
    explanation TEXT,
    step TEXT,
    status INTEGER,
    outcome TEXT NOT NULL,
    duration REAL NOT NULL,
    duplicate INTEGER NOT NULL,
    recovered INTEGER NOT NULL,
    imported INTEGER NOT NULL,
    reply BLOB, -- JSON, where the answer was more than its status implies.
    head BLOB NOT NULL,
    body BLOB NOT NULL
);
CREATE INDEX attempts_by_event ON attempts (event);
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
    total INTEGER NOT NULL,
    PRIMARY KEY (name, state, subscriptions, sender, namespace, resource_type, verified)
) WITHOUT ROWID;

CREATE TABLE meta (
    unverified_bytes INTEGER NOT NULL,
    forwarding INTEGER NOT NULL -- The last receiver to run had routes.
);
INSERT INTO meta VALUES (0, 0);

-- Genuine events that the routes have yet to see. Filled in the transaction that accepts an
-- event, so that no crash can come between the two.
CREATE TABLE unrouted (event INTEGER PRIMARY KEY);

CREATE TABLE forwards (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    event INTEGER NOT NULL,
    kind TEXT NOT NULL,
    destination TEXT NOT NULL,
    result TEXT NOT NULL DEFAULT 'waiting',
    latest INTEGER NOT NULL DEFAULT 1, -- No later one took this event to this destination.
    sent REAL,
    signed_afresh INTEGER NOT NULL DEFAULT 0,
    status INTEGER,
    error TEXT,
    duration REAL,
    body TEXT NOT NULL DEFAULT ''
);
CREATE INDEX forwards_by_event ON forwards (event);
CREATE INDEX forwards_by_result ON forwards (result, destination) WHERE latest;

-- Inserting here files an attempt under its event. A whole batch is then one statement.
CREATE VIEW arrivals (
    id, state, status, outcome, duration, step, imported, reply, head, body,
    sender, event_id, verified, name, message, namespace, resource_type, resource_id,
    subscription, reason, explanation, searchable, payload
) AS SELECT 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 WHERE 0;

CREATE TRIGGER file_arrival INSTEAD OF INSERT ON arrivals BEGIN
    INSERT INTO events (
        seq, id, sender, verified, name, state, reason, accepted_by, subscriptions,
        namespace, resource_type, resource_id, message, searchable, payload
    ) VALUES (
        new.id, new.event_id, new.sender, new.verified, new.name, new.state, new.reason,
        iif(new.state = 'accepted' OR new.state = 'recovered', new.id, NULL),
        iif(new.subscription = '', '[]', json_array(new.subscription)),
        new.namespace, new.resource_type, new.resource_id, new.message, new.searchable, new.payload
    ) ON CONFLICT (id, sender, verified) DO UPDATE SET
        attempts = attempts + 1,
        reason = excluded.reason,
        accepted_by = coalesce(accepted_by, excluded.accepted_by),
        state = iif(
            excluded.state = 'accepted' OR (accepted_by IS NULL AND excluded.state != 'rejected'),
            excluded.state,
            state
        ),
        -- Only a genuine attempt may lengthen the list.
        subscriptions = iif(subscriptions = excluded.subscriptions OR NOT verified, subscriptions, (
            SELECT json_group_array(value) FROM (
                SELECT value FROM json_each(events.subscriptions)
                UNION SELECT value FROM json_each(excluded.subscriptions) ORDER BY value
            )
        ));

    INSERT INTO attempts SELECT
        new.id, seq, new.subscription, verified, new.reason, new.explanation, new.step, new.status,
        new.outcome, new.duration, coalesce(accepted_by, new.id) != new.id AND new.state != 'rejected',
        new.state = 'recovered', new.imported, new.reply, new.head, new.body
    FROM events WHERE id = new.event_id AND sender = new.sender AND verified = new.verified;

    -- The 1000 stands for the rest of the two rows and their index entries.
    UPDATE meta SET unverified_bytes = unverified_bytes + length(new.head) + length(new.body) + 1000
    WHERE NOT new.verified;
END;

CREATE TRIGGER accept_late AFTER UPDATE OF status ON attempts
WHEN new.status BETWEEN 200 AND 299 BEGIN
    UPDATE events SET state = 'accepted', accepted_by = coalesce(accepted_by, new.id)
    WHERE seq = new.event AND state IN ('failing', 'recovered');
END;

CREATE TRIGGER count_new AFTER INSERT ON events BEGIN
    INSERT INTO groups VALUES (
        new.name, new.state, new.subscriptions, new.sender, new.namespace, new.resource_type,
        new.verified, 1
    ) ON CONFLICT DO UPDATE SET total = total + 1;
    INSERT INTO unrouted SELECT new.seq FROM meta
    WHERE forwarding AND new.verified AND new.accepted_by IS NOT NULL;
    -- A small compressed body can hold a large payload.
    UPDATE meta SET unverified_bytes = unverified_bytes
        + length(CAST(coalesce(new.payload, '') || coalesce(new.searchable, '') AS BLOB))
    WHERE NOT new.verified;
END;

CREATE TRIGGER count_changed AFTER UPDATE OF state, subscriptions ON events
WHEN new.state != old.state OR new.subscriptions != old.subscriptions BEGIN
    INSERT INTO groups VALUES (
        new.name, new.state, new.subscriptions, new.sender, new.namespace, new.resource_type,
        new.verified, 1
    ), (
        old.name, old.state, old.subscriptions, old.sender, old.namespace, old.resource_type,
        old.verified, -1
    ) ON CONFLICT DO UPDATE SET total = total + excluded.total;
    INSERT INTO unrouted SELECT new.seq FROM meta
    WHERE forwarding AND new.verified AND new.accepted_by IS NOT NULL AND old.accepted_by IS NULL;
END;

CREATE TRIGGER forget_event AFTER DELETE ON events BEGIN
    INSERT INTO groups VALUES (
        old.name, old.state, old.subscriptions, old.sender, old.namespace, old.resource_type,
        old.verified, -1
    ) ON CONFLICT DO UPDATE SET total = total + excluded.total;
    UPDATE meta SET unverified_bytes = unverified_bytes - (
        SELECT total(length(head) + length(body) + 1000) FROM attempts WHERE event = old.seq
    ) - length(CAST(coalesce(old.payload, '') || coalesce(old.searchable, '') AS BLOB))
    WHERE NOT old.verified;
    DELETE FROM attempts WHERE event = old.seq;
    DELETE FROM forwards WHERE event = old.seq;
    DELETE FROM unrouted WHERE event = old.seq;
END;

CREATE TRIGGER forget_group AFTER UPDATE ON groups WHEN new.total = 0 BEGIN
    DELETE FROM groups WHERE name = new.name AND state = new.state
        AND subscriptions = new.subscriptions AND total = 0;
END;

CREATE TRIGGER supersede_forward AFTER INSERT ON forwards WHEN new.result != 'waiting' BEGIN
    UPDATE forwards SET latest = 0
    WHERE event = new.event AND destination = new.destination AND id < new.id
        AND result != 'waiting';
END;
