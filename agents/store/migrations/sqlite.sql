-- What the migrations make of an empty SQLite database, so that a first launch need not load Alembic.
-- It names its revision, and any later migration runs after it.

CREATE TABLE alembic_version (
    version_num VARCHAR(32) NOT NULL,
    CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);

INSERT INTO "alembic_version" VALUES('0006');

CREATE TABLE blobs (
    digest VARCHAR NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (digest)
);

CREATE TABLE daily_handles (
    id VARCHAR NOT NULL,
    place VARCHAR NOT NULL,
    PRIMARY KEY (id)
);

CREATE TABLE daily_tasks (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    title VARCHAR NOT NULL,
    notes VARCHAR NOT NULL,
    project VARCHAR NOT NULL,
    priority VARCHAR NOT NULL,
    repeat VARCHAR NOT NULL,
    email VARCHAR NOT NULL,
    created VARCHAR NOT NULL,
    due VARCHAR,
    completed VARCHAR,
    minutes INTEGER,
    parent INTEGER,
    depends_on JSON NOT NULL
, remind VARCHAR, remind_at FLOAT);

CREATE TABLE deliveries (
    notice VARCHAR NOT NULL,
    channel VARCHAR NOT NULL,
    title VARCHAR NOT NULL,
    body VARCHAR NOT NULL,
    folder VARCHAR NOT NULL,
    holder VARCHAR NOT NULL,
    created FLOAT NOT NULL,
    expires FLOAT NOT NULL,
    due FLOAT,
    attempts INTEGER NOT NULL,
    PRIMARY KEY (notice, channel)
);

CREATE TABLE events (
    session VARCHAR NOT NULL,
    seq INTEGER NOT NULL,
    type VARCHAR NOT NULL,
    body VARCHAR NOT NULL,
    blobs VARCHAR NOT NULL,
    PRIMARY KEY (session, seq),
    FOREIGN KEY(session) REFERENCES sessions (id)
);

CREATE TABLE goal_findings (
    id VARCHAR NOT NULL,
    root VARCHAR NOT NULL,
    time FLOAT NOT NULL,
    body VARCHAR NOT NULL,
    PRIMARY KEY (id)
);

CREATE TABLE goal_questions (
    id VARCHAR NOT NULL,
    goal VARCHAR NOT NULL,
    decision VARCHAR NOT NULL,
    expires FLOAT NOT NULL,
    body VARCHAR NOT NULL,
    PRIMARY KEY (id)
);

CREATE TABLE goal_workers (
    holder VARCHAR NOT NULL,
    held_until FLOAT NOT NULL,
    PRIMARY KEY (holder)
);

CREATE TABLE goals (
    id VARCHAR NOT NULL,
    root VARCHAR NOT NULL,
    stage VARCHAR NOT NULL,
    project VARCHAR NOT NULL,
    place VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    body VARCHAR NOT NULL,
    paused BOOLEAN NOT NULL,
    priority INTEGER NOT NULL,
    created FLOAT NOT NULL,
    PRIMARY KEY (id)
);

CREATE TABLE mail_batches (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    summary VARCHAR NOT NULL,
    reversal JSON NOT NULL
);

CREATE TABLE mail_doubts (
    recipient VARCHAR NOT NULL,
    subject VARCHAR NOT NULL,
    PRIMARY KEY (recipient)
);

CREATE TABLE passages (
    session VARCHAR NOT NULL,
    seq INTEGER NOT NULL,
    by_user BOOLEAN NOT NULL,
    text VARCHAR NOT NULL,
    PRIMARY KEY (session, seq),
    FOREIGN KEY(session) REFERENCES sessions (id)
);

CREATE TABLE sessions (
    id VARCHAR NOT NULL,
    project VARCHAR NOT NULL,
    title VARCHAR NOT NULL,
    status VARCHAR NOT NULL,
    model VARCHAR NOT NULL,
    cost FLOAT NOT NULL,
    created FLOAT NOT NULL,
    updated FLOAT NOT NULL,
    resume_seq INTEGER NOT NULL,
    holder VARCHAR NOT NULL,
    held_until FLOAT NOT NULL, unproven BOOLEAN DEFAULT 0 NOT NULL,
    PRIMARY KEY (id)
);

CREATE INDEX sessions_by_project ON sessions (project, updated);

CREATE INDEX ix_daily_handles_place ON daily_handles (place);

CREATE INDEX ix_goals_root ON goals (root);

CREATE INDEX ix_goals_stage ON goals (stage);

CREATE INDEX ix_goal_questions_goal ON goal_questions (goal);

CREATE INDEX ix_goal_questions_decision ON goal_questions (decision);

CREATE INDEX ix_goal_findings_root ON goal_findings (root);

CREATE INDEX ix_daily_tasks_parent ON daily_tasks (parent);

CREATE INDEX ix_daily_tasks_remind_at ON daily_tasks (remind_at);

CREATE INDEX ix_deliveries_due ON deliveries (due);
