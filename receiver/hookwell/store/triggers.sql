-- Today's views and triggers. They are temporary, and made anew for each connection, so that they
-- are no part of the file's format and no migration has to copy them.

-- Each attempt with its own payload, under the names that `events` has. A filter that is run on
-- this sees an event as that one attempt presents it, which is what rules and routes need.
CREATE TEMP VIEW attempt_details AS SELECT
    a.id AS attempt, e.seq, e.id, e.sender, e.verified, e.state, a.reason, e.attempts, e.pinned,
    e.data_path, json_array(a.subscription) AS subscriptions, a.path, a.method, a.secret, a.head,
    a.duplicate, coalesce(p.version, 1) AS version, coalesce(p.version, 1) > 1 AS changed,
    coalesce(p.name, e.name) AS name,
    coalesce(p.namespace, e.namespace) AS namespace,
    coalesce(p.resource_type, e.resource_type) AS resource_type,
    coalesce(p.resource_id, e.resource_id) AS resource_id,
    coalesce(p.alphabet, e.alphabet) AS alphabet,
    iif(p.attempt, p.excerpt, e.excerpt) AS excerpt,
    iif(p.attempt, p.payload, e.payload) AS payload,
    coalesce(a.body, CAST(iif(p.attempt, p.payload, e.payload) AS BLOB)) AS body,
    a.reply
FROM attempts AS a CROSS JOIN events AS e ON e.seq = a.event
LEFT JOIN payloads AS p ON p.attempt = a.id;

-- Each recipient's first accepted attempt. Whatever it sends later is a duplicate.
CREATE TEMP VIEW acceptances AS SELECT id, event, path, subscription, secret FROM attempts
WHERE (state = 'accepted' OR state = 'recovered') AND NOT duplicate;

-- Inserting into one of the next five views is a procedure call: it runs the view's triggers.

CREATE TEMP VIEW new_attempts (
    id, state, status, outcome, duration, step, refused, imported, routable, charged, worth, reply,
    method, path, size, head, body,
    sender, event_id, verified, name, message, namespace, resource_type, resource_id, subscription,
    secret, whole, checks, proof, reason, explanation,
    data_path, volatile, fingerprint, alphabet, excerpt, payload
) AS SELECT
    0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
    0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0
WHERE 0;

CREATE TEMP VIEW late_answers (id, state, status, outcome, duration, reply, routable) AS
SELECT 0, 0, 0, 0, 0, 0, 0 WHERE 0;

CREATE TEMP VIEW answers (attempt, event, state) AS SELECT 0, 0, 0 WHERE 0;

CREATE TEMP VIEW routings (attempt, event, destination, url, filter, version, duplicate) AS
SELECT 0, 0, 0, 0, 0, 0, 0 WHERE 0;

CREATE TEMP VIEW supersessions (id, event, attempt, url, edited) AS SELECT 0, 0, 0, 0, 0 WHERE 0;

CREATE TEMP TRIGGER add_attempt INSTEAD OF INSERT ON new_attempts BEGIN
    INSERT OR IGNORE INTO unrouted SELECT new.id
    WHERE EXISTS (SELECT 1 FROM routes) AND new.routable
        AND (new.state = 'accepted' OR new.state = 'recovered');

    INSERT INTO events (
        seq, id, sender, verified, state, reason, accepted_by, subscriptions, data_path, charged,
        worth, name, namespace, resource_type, resource_id, message, fingerprint, alphabet,
        excerpt, payload
    ) VALUES (
        new.id, new.event_id, new.sender, new.verified, new.state, new.reason,
        iif(new.state = 'accepted' OR new.state = 'recovered', new.id, NULL),
        iif(new.subscription = '', '[]', json_array(new.subscription)), new.data_path, new.charged,
        new.worth, new.name, new.namespace, new.resource_type, new.resource_id, new.message,
        new.fingerprint, new.alphabet, new.excerpt, new.payload
    ) ON CONFLICT (id, sender, verified) DO NOTHING;
    INSERT INTO attempts SELECT
        new.id, new.id, new.state, 0, new.path, new.subscription, new.secret, new.method,
        new.status, new.outcome, new.duration, new.step, new.refused, new.imported, new.whole,
        new.checks, new.proof, new.reason, new.explanation, new.size, new.reply, new.head, new.body
    WHERE changes();
    -- For an event's first attempt that is all, and this returns.
    SELECT RAISE(IGNORE) WHERE changes();

    UPDATE events SET
        attempts = attempts + 1,
        reason = new.reason,
        charged = charged + new.charged,
        worth = max(worth, new.worth),
        fingerprint = coalesce(
            fingerprint, iif(payload IS new.payload, NULL, fingerprint(payload, new.volatile))
        ),
        -- Only a genuine attempt may lengthen the list.
        subscriptions = iif(
            NOT verified OR new.subscription = '' OR subscriptions = json_array(new.subscription),
            subscriptions,
            (SELECT json_group_array(value) FROM (
                SELECT value FROM json_each(subscriptions) UNION SELECT new.subscription ORDER BY 1
            ))
        )
    WHERE id = new.event_id AND sender = new.sender AND verified = new.verified;

    INSERT INTO payloads SELECT
        new.id, seq,
        CASE WHEN theirs = first THEN 1 ELSE coalesce(
            (SELECT version FROM payloads WHERE event = seq AND fingerprint = theirs), versions + 1
        ) END,
        new.name, new.namespace, new.resource_type, new.resource_id, new.message, theirs,
        new.alphabet, new.excerpt, new.payload
    FROM (
        SELECT seq, versions, fingerprint AS first,
            coalesce(new.fingerprint, fingerprint(new.payload, new.volatile)) AS theirs
        FROM events WHERE id = new.event_id AND sender = new.sender AND verified = new.verified
            AND NOT coalesce(payload = new.payload, fingerprint = new.fingerprint, 0)
        LIMIT 1 OFFSET 0 -- Or SQLite would copy the function's call to each place that uses it.
    );

    INSERT INTO attempts SELECT
        new.id, seq, new.state,
        new.state != 'rejected' AND EXISTS (
            SELECT 1 FROM acceptances WHERE event = seq
            AND path = new.path AND subscription = new.subscription AND secret = new.secret
        ),
        new.path, new.subscription, new.secret, new.method,
        new.status, new.outcome, new.duration, new.step, new.refused, new.imported, new.whole,
        new.checks, new.proof, new.reason, new.explanation, new.size, new.reply, new.head, new.body
    FROM events WHERE id = new.event_id AND sender = new.sender AND verified = new.verified;

    INSERT INTO answers SELECT id, event, state FROM attempts WHERE id = new.id;
END;

CREATE TEMP TRIGGER end_stall INSTEAD OF INSERT ON late_answers BEGIN
    UPDATE attempts SET
        state = iif(state = 'recovered', state, new.state),
        status = new.status, outcome = new.outcome, duration = new.duration, reply = new.reply,
        -- A retry may have been accepted while this one waited.
        duplicate = duplicate OR new.state = 'accepted' AND EXISTS (
            SELECT 1 FROM acceptances AS other
            WHERE other.event = attempts.event AND other.id != new.id AND other.path = attempts.path
                AND other.subscription = attempts.subscription AND other.secret = attempts.secret
        )
    WHERE id = new.id;
    INSERT INTO answers SELECT id, event, state FROM attempts WHERE id = new.id;
    INSERT OR IGNORE INTO unrouted SELECT id FROM attempts
    WHERE id = new.id AND state = 'accepted' AND new.routable AND EXISTS (SELECT 1 FROM routes);
END;

-- An event is in the best state that any of its attempts has reached.
CREATE TEMP TRIGGER apply_answer INSTEAD OF INSERT ON answers BEGIN
    UPDATE events SET
        state = new.state,
        accepted_by = coalesce(
            accepted_by, iif(new.state = 'accepted' OR new.state = 'recovered', new.attempt, NULL)
        )
    WHERE seq = new.event AND instr('rejected probe failing recovered accepted', new.state)
        > instr('rejected probe failing recovered accepted', state);
END;

CREATE TEMP TRIGGER count_version AFTER INSERT ON payloads WHEN new.version > 1 BEGIN
    UPDATE events SET versions = new.version, changed = 1
    WHERE seq = new.event AND versions < new.version;
END;

CREATE TEMP TRIGGER count_new AFTER INSERT ON events BEGIN
    INSERT INTO groups VALUES (
        new.name, new.state, new.subscriptions, new.sender, new.namespace, new.resource_type,
        new.verified, new.changed, 1
    ) ON CONFLICT (name, state, subscriptions, sender, namespace, resource_type, verified, changed)
    DO UPDATE SET total = total + 1;
    UPDATE meta SET unverified_bytes = unverified_bytes + new.charged WHERE new.charged;
END;

CREATE TEMP TRIGGER count_moved AFTER UPDATE OF state, subscriptions, changed ON events
WHEN new.state != old.state OR new.subscriptions != old.subscriptions OR new.changed != old.changed
BEGIN
    INSERT INTO groups VALUES (
        new.name, new.state, new.subscriptions, new.sender, new.namespace, new.resource_type,
        new.verified, new.changed, 1
    ), (
        old.name, old.state, old.subscriptions, old.sender, old.namespace, old.resource_type,
        old.verified, old.changed, -1
    ) ON CONFLICT (name, state, subscriptions, sender, namespace, resource_type, verified, changed)
    DO UPDATE SET total = total + excluded.total;
END;

CREATE TEMP TRIGGER count_charge AFTER UPDATE OF charged ON events
WHEN new.charged != old.charged BEGIN
    UPDATE meta SET unverified_bytes = unverified_bytes + new.charged - old.charged;
END;

CREATE TEMP TRIGGER forget_event AFTER DELETE ON events BEGIN
    UPDATE groups SET total = total - 1
    WHERE (name, state, subscriptions, sender, namespace, resource_type, verified, changed) = (
        old.name, old.state, old.subscriptions, old.sender, old.namespace, old.resource_type,
        old.verified, old.changed
    );
    UPDATE meta SET unverified_bytes = unverified_bytes - old.charged WHERE old.charged;
    DELETE FROM attempts WHERE event = old.seq;
    DELETE FROM payloads WHERE event = old.seq;
    DELETE FROM forwards WHERE event = old.seq;
END;

CREATE TEMP TRIGGER forget_group AFTER UPDATE ON groups WHEN new.total = 0 BEGIN
    DELETE FROM groups WHERE name = new.name AND state = new.state
        AND subscriptions = new.subscriptions AND total = 0;
END;

-- A forward's result hides earlier ones for the same URL and payload. An edited replay says nothing
-- about how the real event fares, so it hides only its like.
CREATE TEMP TRIGGER supersede INSTEAD OF INSERT ON supersessions BEGIN
    UPDATE forwards SET latest = 0
    WHERE event = new.event AND url = new.url AND id != new.id AND +latest
        AND +result != 'waiting' AND edited >= new.edited
        AND coalesce((SELECT version FROM payloads WHERE attempt = forwards.attempt), 1)
            = coalesce((SELECT version FROM payloads WHERE attempt = new.attempt), 1);
END;

CREATE TEMP TRIGGER supersede_by_new AFTER INSERT ON forwards BEGIN
    INSERT INTO supersessions VALUES (new.id, new.event, new.attempt, new.url, new.edited);
END;

CREATE TEMP TRIGGER supersede_by_sent AFTER UPDATE OF result ON forwards
WHEN new.result = 'ok' AND new.latest BEGIN
    INSERT INTO supersessions VALUES (new.id, new.event, new.attempt, new.url, new.edited);
END;

-- A URL gets each payload once, and a duplicate only if it came after a failure there.
CREATE TEMP TRIGGER queue_forward INSTEAD OF INSERT ON routings WHEN NOT EXISTS (
    SELECT 1 FROM forwards AS f LEFT JOIN payloads AS p USING (attempt)
    WHERE f.event = new.event AND url = new.url AND coalesce(p.version, 1) = new.version
        AND iif(new.duplicate, latest AND NOT edited, kind != 'replay')
        AND (+result != 'error' OR f.attempt = new.attempt AND kind = 'forward')
) AND (NOT new.duplicate OR EXISTS (
    SELECT 1 FROM forwards WHERE event = new.event AND url = new.url AND +latest AND NOT edited
        AND +result = 'error' AND (sent + coalesce(duration, 0)) * 1e6 < new.attempt
)) BEGIN
    INSERT INTO forwards (event, attempt, kind, destination, url, filter)
    VALUES (new.event, new.attempt, 'forward', new.destination, new.url, new.filter);
END;

CREATE TEMP TRIGGER count_queued AFTER INSERT ON forwards WHEN new.result = 'waiting' BEGIN
    INSERT INTO backlogs VALUES (new.destination, new.filter, 1)
    ON CONFLICT (destination, filter) DO UPDATE SET waiting = waiting + 1;
END;

CREATE TEMP TRIGGER count_sent AFTER UPDATE OF result, destination ON forwards
WHEN old.result = 'waiting' BEGIN
    INSERT INTO backlogs
    VALUES (old.destination, old.filter, -1), (new.destination, new.filter, new.result = 'waiting')
    ON CONFLICT (destination, filter) DO UPDATE SET waiting = waiting + excluded.waiting;
END;

CREATE TEMP TRIGGER count_deleted AFTER DELETE ON forwards WHEN old.result = 'waiting' BEGIN
    UPDATE backlogs SET waiting = waiting - 1
    WHERE destination = old.destination AND filter = old.filter;
END;
