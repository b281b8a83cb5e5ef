-- No key or secret is stored here: they are derived from the directory's `api-key` file.

CREATE TABLE organizations (id TEXT PRIMARY KEY, parent TEXT);
INSERT INTO organizations VALUES ('default', NULL);

CREATE TABLE subscriptions (id TEXT PRIMARY KEY, record BLOB NOT NULL);

CREATE TABLE notifications (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    organization TEXT NOT NULL,
    notification_key TEXT,
    leased_until REAL, -- Set while an emitter has yet to finish delivering under this key.
    created REAL NOT NULL,
    content TEXT NOT NULL,
    UNIQUE (id, organization)
);
CREATE UNIQUE INDEX receipts ON notifications (organization, notification_key)
WHERE notification_key IS NOT NULL;

CREATE TABLE deliveries (
    seq INTEGER PRIMARY KEY,
    subscription TEXT NOT NULL,
    record BLOB NOT NULL
);
CREATE INDEX deliveries_by_subscription ON deliveries (subscription);
