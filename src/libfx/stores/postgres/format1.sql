-- Format 1. A released file never changes.
-- Times are seconds since the epoch: held_until and due_at by the database's clock, the rest by their writer's.

-- A row with a head of 0 has been removed, and keeps only its fences.
CREATE TABLE sessions (
    key bigint GENERATED ALWAYS AS IDENTITY,
    id text COLLATE "C" PRIMARY KEY,
    head bigint NOT NULL DEFAULT 0,
    epoch bigint NOT NULL DEFAULT 0,
    nonce bigint NOT NULL DEFAULT 0, -- Of the last claim. See `apply`.
    serial bigint NOT NULL DEFAULT 0, -- Of the holder's last append, so that one sent twice is stored once.
    held_until float8,
    delivery text,
    due_at float8,
    rank bigint NOT NULL DEFAULT 0,
    revision bigint NOT NULL DEFAULT 0, -- Of the summary, which writers work out from the one before.
    info text,
    agent text COLLATE "C",
    scope text COLLATE "C", -- A digest, since an index takes only short text.
    parent text COLLATE "C",
    waiting_on text COLLATE "C",
    updated_at float8
) WITH (fillfactor = 70);
CREATE INDEX sessions_by_time ON sessions (updated_at, id);
CREATE INDEX sessions_by_scope ON sessions (scope, updated_at, id) WHERE scope IS NOT NULL;
CREATE INDEX sessions_by_parent ON sessions (parent, updated_at, id) WHERE parent IS NOT NULL;
CREATE INDEX sessions_by_wait ON sessions (waiting_on, updated_at, id) WHERE waiting_on IS NOT NULL;

CREATE TABLE records (
    session bigint,
    position bigint,
    epoch bigint NOT NULL,
    at float8 NOT NULL,
    checksum bigint NOT NULL,
    body text NOT NULL,
    input text COLLATE "C",
    turn text COLLATE "C",
    PRIMARY KEY (session, position)
);
CREATE UNIQUE INDEX records_by_input ON records (session, input) WHERE input IS NOT NULL;
CREATE INDEX records_by_turn ON records (session, position) WHERE turn IS NOT NULL;

CREATE TABLE checkpoints (session bigint PRIMARY KEY, position bigint NOT NULL, data bytea NOT NULL);
CREATE TABLE blobs (session text COLLATE "C", name text COLLATE "C", data bytea NOT NULL, PRIMARY KEY (session, name));

-- Each connection sums into rows of its own, so that no writer waits for another.
CREATE TABLE ledger (
    agent text COLLATE "C",
    minute bigint,
    model text COLLATE "C",
    writer bigint,
    requests bigint NOT NULL,
    unpriced bigint NOT NULL,
    estimated bigint NOT NULL,
    input_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    cache_read_tokens bigint NOT NULL,
    cache_write_tokens bigint NOT NULL,
    reasoning_tokens bigint NOT NULL,
    known_cost float8 NOT NULL,
    PRIMARY KEY (agent, minute, model, writer)
);

CREATE FUNCTION charge(charges jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    c ledger;
BEGIN
    FOR c IN SELECT * FROM jsonb_populate_recordset(NULL::ledger, charges) LOOP
        c.writer := pg_backend_pid();
        INSERT INTO ledger AS l VALUES (c.*) ON CONFLICT (agent, minute, model, writer) DO UPDATE SET
            requests = l.requests + c.requests,
            unpriced = l.unpriced + c.unpriced,
            estimated = l.estimated + c.estimated,
            input_tokens = l.input_tokens + c.input_tokens,
            output_tokens = l.output_tokens + c.output_tokens,
            cache_read_tokens = l.cache_read_tokens + c.cache_read_tokens,
            cache_write_tokens = l.cache_write_tokens + c.cache_write_tokens,
            reasoning_tokens = l.reasoning_tokens + c.reasoning_tokens,
            known_cost = l.known_cost + c.known_cost;
    END LOOP;
END $$;

-- Puts a session's one job in PgQueuer's table at the time of its next look: its lease's end, or when it is due.
CREATE FUNCTION schedule(s sessions, now float8, head_start float8 DEFAULT 0) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    held boolean := coalesce(s.held_until > now, false);
    look float8 := CASE WHEN held THEN s.held_until ELSE s.due_at + head_start END;
BEGIN
    IF look IS NULL THEN
        DELETE FROM pgqueuer WHERE dedupe_key = s.id COLLATE "default" AND status IN ('queued', 'picked');
        RETURN;
    END IF;
    INSERT INTO pgqueuer AS job (priority, status, entrypoint, dedupe_key, payload, execute_after)
    VALUES (0, 'queued', s.agent, s.id, convert_to(s.id, 'UTF8'), to_timestamp(least(look, 1e11)))
    ON CONFLICT (dedupe_key) WHERE status IN ('queued', 'picked') AND dedupe_key IS NOT NULL
    DO UPDATE SET status = 'queued', queue_manager_id = NULL, execute_after = excluded.execute_after
    WHERE job.status = 'picked' OR job.execute_after != excluded.execute_after;
    IF NOT held AND look < now + 2 THEN -- Workers look for later ones by themselves.
        PERFORM pg_notify(current_schema(), '@' || s.agent || ' 0');
    END IF;
END $$;

-- Only a worker's pick writes to PgQueuer's log. The journal makes that log needless, and a pick need not wait for
-- the disk, since one that a crash undoes is only made again.
CREATE FUNCTION lighten_pick() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    RETURN NULL;
END $$;
CREATE TRIGGER lighten_pick BEFORE INSERT ON pgqueuer_log FOR EACH ROW EXECUTE FUNCTION lighten_pick();

-- Stores an operation's records and summary, and the session's row as the caller has changed it.
CREATE FUNCTION extend(s sessions, op jsonb) RETURNS sessions LANGUAGE plpgsql AS $$
DECLARE
    summary jsonb := op->'summary';
BEGIN
    INSERT INTO records
    SELECT s.key, s.head + n, (r->>0)::bigint, (r->>1)::float8, (r->>2)::bigint, r->>3, r->>4, r->>5
    FROM jsonb_array_elements(op->'records') WITH ORDINALITY AS given (r, n) WHERE r != 'null';
    s.head := s.head + jsonb_array_length(op->'records');
    IF summary IS NULL THEN
        UPDATE sessions SET head = s.head, serial = s.serial, due_at = s.due_at WHERE id = s.id;
    ELSE
        UPDATE sessions SET
            head = s.head, serial = s.serial, due_at = s.due_at, epoch = s.epoch, revision = revision + 1,
            info = summary->>'info', agent = summary->>'agent', scope = summary->>'scope', parent = summary->>'parent',
            waiting_on = summary->>'waiting_on', updated_at = (summary->>'updated_at')::float8
        WHERE id = s.id RETURNING * INTO s;
    END IF;
    PERFORM pg_notify(current_schema(), s.id || ' ' || s.head);
    RETURN s;
END $$;

CREATE FUNCTION outdated(s sessions) RETURNS jsonb LANGUAGE sql AS $$
    SELECT jsonb_build_object('outcome', 'outdated', 'revision', s.revision, 'info', s.info)
$$;

CREATE FUNCTION submit(s sessions, op jsonb, now float8) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    IF s.head > 0 AND EXISTS (SELECT FROM records WHERE session = s.key AND input = op->>'input') THEN
        RETURN outdated(s) || '{"outcome": "repeated"}';
    ELSIF (CASE WHEN s.head > 0 THEN s.revision ELSE 0 END) != (op->>'revision')::bigint OR NOT op ? 'records' THEN
        RETURN outdated(s);
    END IF;
    s.due_at := least(s.due_at, now);
    s := extend(s, op);
    PERFORM schedule(s, now, (op->>'head_start')::float8);
    RETURN jsonb_build_object('head', s.head, 'revision', s.revision);
END $$;

-- Queues no wake: the copy does that once the session's subagents are here too.
CREATE FUNCTION adopt(s sessions, op jsonb, now float8) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    IF s.head > 0 THEN
        RETURN '{"outcome": "repeated"}';
    END IF;
    s.epoch := greatest(s.epoch, (op->>'last_epoch')::bigint);
    s.due_at := now + (op->>'seconds')::float8;
    PERFORM extend(s, op);
    INSERT INTO checkpoints SELECT s.key, (op->>'position')::bigint, decode(op->>'data', 'base64') WHERE op ? 'data';
    RETURN '{}';
END $$;

CREATE FUNCTION claim(s sessions, op jsonb, now float8) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    own boolean := s.nonce = (op->>'nonce')::bigint OR coalesce(s.delivery = op->>'delivery', false);
    held boolean := coalesce(s.held_until > now, false) AND NOT own;
BEGIN
    IF s.head IS NULL OR s.head = 0 THEN
        RETURN '{"outcome": "later"}';
    ELSIF held OR ((op->>'due_only')::boolean AND NOT coalesce(s.due_at <= now, false)) THEN
        PERFORM schedule(s, now);
        RETURN jsonb_build_object(
            'outcome', CASE WHEN held THEN 'held' ELSE 'later' END, 'epoch', s.epoch, 'rank', s.rank,
            'seconds', CASE WHEN held THEN s.held_until ELSE s.due_at END - now
        );
    END IF;
    UPDATE sessions SET
        epoch = epoch + 1, nonce = (op->>'nonce')::bigint, serial = 0, rank = 0,
        held_until = now + (op->>'seconds')::float8, delivery = op->>'delivery'
    WHERE id = s.id RETURNING * INTO s;
    PERFORM schedule(s, now);
    RETURN jsonb_build_object('epoch', s.epoch, 'revision', s.revision, 'info', s.info);
END $$;

CREATE FUNCTION append(s sessions, op jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    IF NOT op ? 'records' OR s.serial >= (op->>'serial')::bigint THEN
        RETURN jsonb_build_object('outcome', 'repeated', 'head', s.head);
    ELSIF (op->>'revision')::bigint != s.revision THEN
        RETURN outdated(s);
    END IF;
    s.serial := op->>'serial';
    s := extend(s, op);
    IF op ? 'charges' THEN
        PERFORM charge(op->'charges');
    END IF;
    RETURN jsonb_build_object('head', s.head, 'revision', s.revision);
END $$;

CREATE FUNCTION erase(s sessions) RETURNS void LANGUAGE sql AS $$
    DELETE FROM records WHERE session = s.key;
    DELETE FROM checkpoints WHERE session = s.key;
    DELETE FROM pgqueuer WHERE dedupe_key = s.id COLLATE "default" AND status IN ('queued', 'picked');
    UPDATE sessions SET
        head = 0, held_until = NULL, delivery = NULL, due_at = NULL, rank = 0, revision = revision + 1,
        info = NULL, agent = NULL, scope = NULL, parent = NULL, waiting_on = NULL, updated_at = NULL
    WHERE id = s.id;
    SELECT pg_notify(current_schema(), s.id || ' 0');
$$;

-- One operation, with its session's row locked. One that names an `epoch` is a holder's, and is fenced.
CREATE FUNCTION operate(op jsonb, given_now float8) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    s sessions;
    now float8;
BEGIN
    SELECT * INTO s FROM sessions WHERE id = op->>'session' FOR UPDATE;
    IF NOT FOUND AND op ? 'creates' THEN
        INSERT INTO sessions (id) VALUES (op->>'session') ON CONFLICT DO NOTHING;
        SELECT * INTO s FROM sessions WHERE id = op->>'session' FOR UPDATE;
    END IF;
    IF op ? 'epoch'
        AND (s.held_until IS NULL OR s.epoch != (op->>'epoch')::bigint OR s.nonce != (op->>'nonce')::bigint) THEN
        RETURN '{"outcome": "fenced"}';
    END IF;
    now := coalesce(given_now, date_part('epoch', clock_timestamp()));
    CASE op->>'do'
    WHEN 'append' THEN
        RETURN append(s, op);
    WHEN 'submit' THEN
        RETURN submit(s, op, now);
    WHEN 'claim' THEN
        RETURN claim(s, op, now);
    WHEN 'release' THEN
        IF s.head > (op->>'after')::bigint THEN
            RETURN '{"outcome": "outdated"}';
        END IF;
        UPDATE sessions SET held_until = NULL, rank = 0, due_at = now + (op->>'seconds')::float8
        WHERE id = s.id RETURNING * INTO s;
        PERFORM schedule(s, now);
    WHEN 'renew' THEN
        UPDATE sessions SET held_until = now + (op->>'seconds')::float8 WHERE id = s.id RETURNING * INTO s;
        PERFORM schedule(s, now);
    WHEN 'hasten' THEN
        PERFORM schedule(s, now);
    WHEN 'note_wake' THEN
        UPDATE sessions SET rank = greatest(rank, (op->>'rank')::bigint)
        WHERE id = s.id AND epoch = (op->>'as_of')::bigint;
    WHEN 'save_checkpoint' THEN
        INSERT INTO checkpoints VALUES (s.key, (op->>'position')::bigint, decode(op->>'data', 'base64'))
        ON CONFLICT (session) DO UPDATE SET position = excluded.position, data = excluded.data;
    WHEN 'rewrite' THEN
        UPDATE records SET epoch = (r->>0)::bigint, at = (r->>1)::float8, checksum = (r->>2)::bigint, body = r->>3
        FROM jsonb_each(op->'records') AS given (n, r) WHERE session = s.key AND position = n::bigint AND r != 'null';
        DELETE FROM blobs WHERE session = s.id AND name ^@ ANY (ARRAY(SELECT jsonb_array_elements_text(op->'blobs')));
    WHEN 'remove' THEN
        DELETE FROM blobs WHERE session = op->>'session';
        PERFORM erase(s) WHERE s.head > 0;
    WHEN 'adopt' THEN
        RETURN adopt(s, op, now);
    END CASE;
    RETURN '{}';
END $$;

-- A process's writes, in one statement: so a client that freezes can never be holding a lock.
-- They come ordered by session, so that two batches cannot deadlock.
-- Claims alone do not wait for the disk, since a holder does nothing until its first append, which does. If a crash
-- undoes a claim, its epoch is given out again, and the nonce fences the first holder.
CREATE FUNCTION apply(ops jsonb, given_now float8) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    op jsonb;
    replies jsonb[] := '{}';
    only_claims boolean := true;
BEGIN
    FOR op IN SELECT jsonb_array_elements(ops) LOOP
        replies := array_append(replies, operate(op, given_now));
        only_claims := only_claims AND op->>'do' = 'claim';
    END LOOP;
    IF only_claims THEN
        PERFORM set_config('synchronous_commit', 'off', true);
    END IF;
    RETURN to_jsonb(replies);
END $$;
