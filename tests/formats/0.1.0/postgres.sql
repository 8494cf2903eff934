--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: libfx; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA libfx;


--
-- Name: pgqueuer_status; Type: TYPE; Schema: libfx; Owner: -
--

CREATE TYPE libfx.pgqueuer_status AS ENUM (
    'queued',
    'picked',
    'successful',
    'exception',
    'canceled',
    'deleted',
    'failed'
);


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: sessions; Type: TABLE; Schema: libfx; Owner: -
--

CREATE TABLE libfx.sessions (
    key bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    head bigint DEFAULT 0 NOT NULL,
    epoch bigint DEFAULT 0 NOT NULL,
    nonce bigint DEFAULT 0 NOT NULL,
    serial bigint DEFAULT 0 NOT NULL,
    held_until double precision,
    delivery text,
    due_at double precision,
    rank bigint DEFAULT 0 NOT NULL,
    revision bigint DEFAULT 0 NOT NULL,
    info text,
    agent text COLLATE pg_catalog."C",
    scope text COLLATE pg_catalog."C",
    parent text COLLATE pg_catalog."C",
    waiting_on text COLLATE pg_catalog."C",
    updated_at double precision
)
WITH (fillfactor='70');


--
-- Name: adopt(libfx.sessions, jsonb, double precision); Type: FUNCTION; Schema: libfx; Owner: -
--

CREATE FUNCTION libfx.adopt(s libfx.sessions, op jsonb, now double precision) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: append(libfx.sessions, jsonb); Type: FUNCTION; Schema: libfx; Owner: -
--

CREATE FUNCTION libfx.append(s libfx.sessions, op jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: apply(jsonb, double precision); Type: FUNCTION; Schema: libfx; Owner: -
--

CREATE FUNCTION libfx.apply(ops jsonb, given_now double precision) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: charge(jsonb); Type: FUNCTION; Schema: libfx; Owner: -
--

CREATE FUNCTION libfx.charge(charges jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: claim(libfx.sessions, jsonb, double precision); Type: FUNCTION; Schema: libfx; Owner: -
--

CREATE FUNCTION libfx.claim(s libfx.sessions, op jsonb, now double precision) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: erase(libfx.sessions); Type: FUNCTION; Schema: libfx; Owner: -
--

CREATE FUNCTION libfx.erase(s libfx.sessions) RETURNS void
    LANGUAGE sql
    AS $$
    DELETE FROM records WHERE session = s.key;
    DELETE FROM checkpoints WHERE session = s.key;
    DELETE FROM pgqueuer WHERE dedupe_key = s.id COLLATE "default" AND status IN ('queued', 'picked');
    UPDATE sessions SET
        head = 0, held_until = NULL, delivery = NULL, due_at = NULL, rank = 0, revision = revision + 1,
        info = NULL, agent = NULL, scope = NULL, parent = NULL, waiting_on = NULL, updated_at = NULL
    WHERE id = s.id;
    SELECT pg_notify(current_schema(), s.id || ' 0');
$$;


--
-- Name: extend(libfx.sessions, jsonb); Type: FUNCTION; Schema: libfx; Owner: -
--

CREATE FUNCTION libfx.extend(s libfx.sessions, op jsonb) RETURNS libfx.sessions
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: fn_pgqueuer_changed(); Type: FUNCTION; Schema: libfx; Owner: -
--

CREATE FUNCTION libfx.fn_pgqueuer_changed() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
DECLARE
    to_emit BOOLEAN := false;  -- Flag to decide whether to emit a notification
BEGIN
    -- Check operation type and set the emit flag accordingly
    IF TG_OP = 'UPDATE' AND OLD IS DISTINCT FROM NEW THEN
        to_emit := true;
    ELSIF TG_OP = 'DELETE' THEN
        to_emit := true;
    ELSIF TG_OP = 'INSERT' THEN
        to_emit := true;
    ELSIF TG_OP = 'TRUNCATE' THEN
        to_emit := true;
    END IF;

    -- Perform notification if the emit flag is set
    IF to_emit THEN
        PERFORM pg_notify(
            'ch_pgqueuer',
            json_build_object(
                'channel', 'ch_pgqueuer',
                'operation', lower(TG_OP),
                'sent_at', NOW(),
                'table', TG_TABLE_NAME,
                'type', 'table_changed_event'
            )::text
        );
    END IF;

    -- Return appropriate value based on the operation
    IF TG_OP IN ('INSERT', 'UPDATE') THEN
        RETURN NEW;
    ELSIF TG_OP = 'DELETE' THEN
        RETURN OLD;
    ELSE
        RETURN NULL; -- For TRUNCATE and other non-row-specific contexts
    END IF;

END;
$$;


--
-- Name: lighten_pick(); Type: FUNCTION; Schema: libfx; Owner: -
--

CREATE FUNCTION libfx.lighten_pick() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    RETURN NULL;
END $$;


--
-- Name: operate(jsonb, double precision); Type: FUNCTION; Schema: libfx; Owner: -
--

CREATE FUNCTION libfx.operate(op jsonb, given_now double precision) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: outdated(libfx.sessions); Type: FUNCTION; Schema: libfx; Owner: -
--

CREATE FUNCTION libfx.outdated(s libfx.sessions) RETURNS jsonb
    LANGUAGE sql
    AS $$
    SELECT jsonb_build_object('outcome', 'outdated', 'revision', s.revision, 'info', s.info)
$$;


--
-- Name: schedule(libfx.sessions, double precision, double precision); Type: FUNCTION; Schema: libfx; Owner: -
--

CREATE FUNCTION libfx.schedule(s libfx.sessions, now double precision, head_start double precision DEFAULT 0) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: submit(libfx.sessions, jsonb, double precision); Type: FUNCTION; Schema: libfx; Owner: -
--

CREATE FUNCTION libfx.submit(s libfx.sessions, op jsonb, now double precision) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: blobs; Type: TABLE; Schema: libfx; Owner: -
--

CREATE TABLE libfx.blobs (
    session text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);


--
-- Name: checkpoints; Type: TABLE; Schema: libfx; Owner: -
--

CREATE TABLE libfx.checkpoints (
    session bigint NOT NULL,
    "position" bigint NOT NULL,
    data bytea NOT NULL
);


--
-- Name: ledger; Type: TABLE; Schema: libfx; Owner: -
--

CREATE TABLE libfx.ledger (
    agent text NOT NULL COLLATE pg_catalog."C",
    minute bigint NOT NULL,
    model text NOT NULL COLLATE pg_catalog."C",
    writer bigint NOT NULL,
    requests bigint NOT NULL,
    unpriced bigint NOT NULL,
    estimated bigint NOT NULL,
    input_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    cache_read_tokens bigint NOT NULL,
    cache_write_tokens bigint NOT NULL,
    reasoning_tokens bigint NOT NULL,
    known_cost double precision NOT NULL
);


--
-- Name: libfx_format; Type: TABLE; Schema: libfx; Owner: -
--

CREATE TABLE libfx.libfx_format (
    version integer NOT NULL,
    pgqueuer text NOT NULL
);


--
-- Name: pgqueuer; Type: TABLE; Schema: libfx; Owner: -
--

CREATE TABLE libfx.pgqueuer (
    id bigint NOT NULL,
    priority integer NOT NULL,
    queue_manager_id uuid,
    created timestamp with time zone DEFAULT now() NOT NULL,
    updated timestamp with time zone DEFAULT now() NOT NULL,
    heartbeat timestamp with time zone DEFAULT now() NOT NULL,
    execute_after timestamp with time zone DEFAULT now() NOT NULL,
    status libfx.pgqueuer_status NOT NULL,
    entrypoint text NOT NULL,
    dedupe_key text,
    payload bytea,
    headers jsonb,
    attempts integer DEFAULT 0 NOT NULL,
    slot bigint
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='2000');


--
-- Name: pgqueuer_id_seq; Type: SEQUENCE; Schema: libfx; Owner: -
--

CREATE SEQUENCE libfx.pgqueuer_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: pgqueuer_id_seq; Type: SEQUENCE OWNED BY; Schema: libfx; Owner: -
--

ALTER SEQUENCE libfx.pgqueuer_id_seq OWNED BY libfx.pgqueuer.id;


--
-- Name: pgqueuer_log; Type: TABLE; Schema: libfx; Owner: -
--

CREATE TABLE libfx.pgqueuer_log (
    id bigint NOT NULL,
    created timestamp with time zone DEFAULT now() NOT NULL,
    job_id bigint NOT NULL,
    status libfx.pgqueuer_status NOT NULL,
    priority integer NOT NULL,
    entrypoint text NOT NULL,
    traceback jsonb,
    aggregated boolean DEFAULT false
);


--
-- Name: pgqueuer_log_id_seq; Type: SEQUENCE; Schema: libfx; Owner: -
--

ALTER TABLE libfx.pgqueuer_log ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME libfx.pgqueuer_log_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: pgqueuer_schedules; Type: TABLE; Schema: libfx; Owner: -
--

CREATE TABLE libfx.pgqueuer_schedules (
    id bigint NOT NULL,
    expression text NOT NULL,
    entrypoint text NOT NULL,
    heartbeat timestamp with time zone DEFAULT now() NOT NULL,
    created timestamp with time zone DEFAULT now() NOT NULL,
    updated timestamp with time zone DEFAULT now() NOT NULL,
    next_run timestamp with time zone DEFAULT now() NOT NULL,
    last_run timestamp with time zone,
    status libfx.pgqueuer_status DEFAULT 'queued'::libfx.pgqueuer_status
);


--
-- Name: pgqueuer_schedules_id_seq; Type: SEQUENCE; Schema: libfx; Owner: -
--

CREATE SEQUENCE libfx.pgqueuer_schedules_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: pgqueuer_schedules_id_seq; Type: SEQUENCE OWNED BY; Schema: libfx; Owner: -
--

ALTER SEQUENCE libfx.pgqueuer_schedules_id_seq OWNED BY libfx.pgqueuer_schedules.id;


--
-- Name: pgqueuer_statistics; Type: TABLE; Schema: libfx; Owner: -
--

CREATE TABLE libfx.pgqueuer_statistics (
    id bigint NOT NULL,
    created timestamp with time zone DEFAULT date_trunc('sec'::text, now()) NOT NULL,
    count bigint NOT NULL,
    priority integer NOT NULL,
    status libfx.pgqueuer_status NOT NULL,
    entrypoint text NOT NULL
);


--
-- Name: pgqueuer_statistics_id_seq; Type: SEQUENCE; Schema: libfx; Owner: -
--

CREATE SEQUENCE libfx.pgqueuer_statistics_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: pgqueuer_statistics_id_seq; Type: SEQUENCE OWNED BY; Schema: libfx; Owner: -
--

ALTER SEQUENCE libfx.pgqueuer_statistics_id_seq OWNED BY libfx.pgqueuer_statistics.id;


--
-- Name: records; Type: TABLE; Schema: libfx; Owner: -
--

CREATE TABLE libfx.records (
    session bigint NOT NULL,
    "position" bigint NOT NULL,
    epoch bigint NOT NULL,
    at double precision NOT NULL,
    checksum bigint NOT NULL,
    body text NOT NULL,
    input text COLLATE pg_catalog."C",
    turn text COLLATE pg_catalog."C"
);


--
-- Name: sessions_key_seq; Type: SEQUENCE; Schema: libfx; Owner: -
--

ALTER TABLE libfx.sessions ALTER COLUMN key ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME libfx.sessions_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: pgqueuer id; Type: DEFAULT; Schema: libfx; Owner: -
--

ALTER TABLE ONLY libfx.pgqueuer ALTER COLUMN id SET DEFAULT nextval('libfx.pgqueuer_id_seq'::regclass);


--
-- Name: pgqueuer_schedules id; Type: DEFAULT; Schema: libfx; Owner: -
--

ALTER TABLE ONLY libfx.pgqueuer_schedules ALTER COLUMN id SET DEFAULT nextval('libfx.pgqueuer_schedules_id_seq'::regclass);


--
-- Name: pgqueuer_statistics id; Type: DEFAULT; Schema: libfx; Owner: -
--

ALTER TABLE ONLY libfx.pgqueuer_statistics ALTER COLUMN id SET DEFAULT nextval('libfx.pgqueuer_statistics_id_seq'::regclass);


--
-- Data for Name: blobs; Type: TABLE DATA; Schema: libfx; Owner: -
--

COPY libfx.blobs (session, name, data) FROM stdin;
whole	70dbd5ecd3192fada20d405cd0ba1fa670710f663394aa4128c75a756a2da094	\\x89504e470d0a1a0a706978656c7320726573756c74
whole	c22bb21fdf21870bbad623578e4948ae0458f107b177f37da1043ea9b8b11548	\\x89504e470d0a1a0a706978656c732070726f6d7074
whole	f087dedda252a03f6258ef0d79c4639e4b06a60761321b820a2c24b16c28408a	\\x6c696e6520300a6c696e6520310a6c696e6520320a6c696e6520330a6c696e6520340a6c696e6520350a6c696e6520360a6c696e6520370a6c696e6520380a6c696e6520390a6c696e652031300a6c696e652031310a6c696e652031320a6c696e652031330a6c696e652031340a6c696e652031350a6c696e652031360a6c696e652031370a6c696e652031380a6c696e652031390a6c696e652032300a6c696e652032310a6c696e652032320a6c696e652032330a6c696e652032340a6c696e652032350a6c696e652032360a6c696e652032370a6c696e652032380a6c696e652032390a6c696e652033300a6c696e652033310a6c696e652033320a6c696e652033330a6c696e652033340a6c696e652033350a6c696e652033360a6c696e652033370a6c696e652033380a6c696e652033390a6c696e652034300a6c696e652034310a6c696e652034320a6c696e652034330a6c696e652034340a6c696e652034350a6c696e652034360a6c696e652034370a6c696e652034380a6c696e652034390a6c696e652035300a6c696e652035310a6c696e652035320a6c696e652035330a6c696e652035340a6c696e652035350a6c696e652035360a6c696e652035370a6c696e652035380a6c696e652035390a6c696e652036300a6c696e652036310a6c696e652036320a6c696e652036330a6c696e652036340a6c696e652036350a6c696e652036360a6c696e652036370a6c696e652036380a6c696e652036390a6c696e652037300a6c696e652037310a6c696e652037320a6c696e652037330a6c696e652037340a6c696e652037350a6c696e652037360a6c696e652037370a6c696e652037380a6c696e652037390a6c696e652038300a6c696e652038310a6c696e652038320a6c696e652038330a6c696e652038340a6c696e652038350a6c696e652038360a6c696e652038370a6c696e652038380a6c696e652038390a6c696e652039300a6c696e652039310a6c696e652039320a6c696e652039330a6c696e652039340a6c696e652039350a6c696e652039360a6c696e652039370a6c696e652039380a6c696e652039390a6c696e65203130300a6c696e65203130310a6c696e65203130320a6c696e65203130330a6c696e65203130340a6c696e65203130350a6c696e65203130360a6c696e65203130370a6c696e65203130380a6c696e65203130390a6c696e65203131300a6c696e65203131310a6c696e65203131320a6c696e65203131330a6c696e65203131340a6c696e65203131350a6c696e65203131360a6c696e65203131370a6c696e65203131380a6c696e65203131390a6c696e65203132300a6c696e65203132310a6c696e65203132320a6c696e65203132330a6c696e65203132340a6c696e65203132350a6c696e65203132360a6c696e65203132370a6c696e65203132380a6c696e65203132390a6c696e65203133300a6c696e65203133310a6c696e65203133320a6c696e65203133330a6c696e65203133340a6c696e65203133350a6c696e65203133360a6c696e65203133370a6c696e65203133380a6c696e65203133390a6c696e65203134300a6c696e65203134310a6c696e65203134320a6c696e65203134330a6c696e65203134340a6c696e65203134350a6c696e65203134360a6c696e65203134370a6c696e65203134380a6c696e65203134390a6c696e65203135300a6c696e65203135310a6c696e65203135320a6c696e65203135330a6c696e65203135340a6c696e65203135350a6c696e65203135360a6c696e65203135370a6c696e65203135380a6c696e65203135390a6c696e65203136300a6c696e65203136310a6c696e65203136320a6c696e65203136330a6c696e65203136340a6c696e65203136350a6c696e65203136360a6c696e65203136370a6c696e65203136380a6c696e65203136390a6c696e65203137300a6c696e65203137310a6c696e65203137320a6c696e65203137330a6c696e65203137340a6c696e65203137350a6c696e65203137360a6c696e65203137370a6c696e65203137380a6c696e65203137390a6c696e65203138300a6c696e65203138310a6c696e65203138320a6c696e65203138330a6c696e65203138340a6c696e65203138350a6c696e65203138360a6c696e65203138370a6c696e65203138380a6c696e65203138390a6c696e65203139300a6c696e65203139310a6c696e65203139320a6c696e65203139330a6c696e65203139340a6c696e65203139350a6c696e65203139360a6c696e65203139370a6c696e65203139380a6c696e65203139390a6c696e65203230300a6c696e65203230310a6c696e65203230320a6c696e65203230330a6c696e65203230340a6c696e65203230350a6c696e65203230360a6c696e65203230370a6c696e65203230380a6c696e65203230390a6c696e65203231300a6c696e65203231310a6c696e65203231320a6c696e65203231330a6c696e65203231340a6c696e65203231350a6c696e65203231360a6c696e65203231370a6c696e65203231380a6c696e65203231390a6c696e65203232300a6c696e65203232310a6c696e65203232320a6c696e65203232330a6c696e65203232340a6c696e65203232350a6c696e65203232360a6c696e65203232370a6c696e65203232380a6c696e65203232390a6c696e65203233300a6c696e65203233310a6c696e65203233320a6c696e65203233330a6c696e65203233340a6c696e65203233350a6c696e65203233360a6c696e65203233370a6c696e65203233380a6c696e65203233390a6c696e65203234300a6c696e65203234310a6c696e65203234320a6c696e65203234330a6c696e65203234340a6c696e65203234350a6c696e65203234360a6c696e65203234370a6c696e65203234380a6c696e65203234390a6c696e65203235300a6c696e65203235310a6c696e65203235320a6c696e65203235330a6c696e65203235340a6c696e65203235350a6c696e65203235360a6c696e65203235370a6c696e65203235380a6c696e65203235390a6c696e65203236300a6c696e65203236310a6c696e65203236320a6c696e65203236330a6c696e65203236340a6c696e65203236350a6c696e65203236360a6c696e65203236370a6c696e65203236380a6c696e65203236390a6c696e65203237300a6c696e65203237310a6c696e65203237320a6c696e65203237330a6c696e65203237340a6c696e65203237350a6c696e65203237360a6c696e65203237370a6c696e65203237380a6c696e65203237390a6c696e65203238300a6c696e65203238310a6c696e65203238320a6c696e65203238330a6c696e65203238340a6c696e65203238350a6c696e65203238360a6c696e65203238370a6c696e65203238380a6c696e65203238390a6c696e65203239300a6c696e65203239310a6c696e65203239320a6c696e65203239330a6c696e65203239340a6c696e65203239350a6c696e65203239360a6c696e65203239370a6c696e65203239380a6c696e65203239390a
copy	70dbd5ecd3192fada20d405cd0ba1fa670710f663394aa4128c75a756a2da094	\\x89504e470d0a1a0a706978656c7320726573756c74
copy	c22bb21fdf21870bbad623578e4948ae0458f107b177f37da1043ea9b8b11548	\\x89504e470d0a1a0a706978656c732070726f6d7074
copy	f087dedda252a03f6258ef0d79c4639e4b06a60761321b820a2c24b16c28408a	\\x6c696e6520300a6c696e6520310a6c696e6520320a6c696e6520330a6c696e6520340a6c696e6520350a6c696e6520360a6c696e6520370a6c696e6520380a6c696e6520390a6c696e652031300a6c696e652031310a6c696e652031320a6c696e652031330a6c696e652031340a6c696e652031350a6c696e652031360a6c696e652031370a6c696e652031380a6c696e652031390a6c696e652032300a6c696e652032310a6c696e652032320a6c696e652032330a6c696e652032340a6c696e652032350a6c696e652032360a6c696e652032370a6c696e652032380a6c696e652032390a6c696e652033300a6c696e652033310a6c696e652033320a6c696e652033330a6c696e652033340a6c696e652033350a6c696e652033360a6c696e652033370a6c696e652033380a6c696e652033390a6c696e652034300a6c696e652034310a6c696e652034320a6c696e652034330a6c696e652034340a6c696e652034350a6c696e652034360a6c696e652034370a6c696e652034380a6c696e652034390a6c696e652035300a6c696e652035310a6c696e652035320a6c696e652035330a6c696e652035340a6c696e652035350a6c696e652035360a6c696e652035370a6c696e652035380a6c696e652035390a6c696e652036300a6c696e652036310a6c696e652036320a6c696e652036330a6c696e652036340a6c696e652036350a6c696e652036360a6c696e652036370a6c696e652036380a6c696e652036390a6c696e652037300a6c696e652037310a6c696e652037320a6c696e652037330a6c696e652037340a6c696e652037350a6c696e652037360a6c696e652037370a6c696e652037380a6c696e652037390a6c696e652038300a6c696e652038310a6c696e652038320a6c696e652038330a6c696e652038340a6c696e652038350a6c696e652038360a6c696e652038370a6c696e652038380a6c696e652038390a6c696e652039300a6c696e652039310a6c696e652039320a6c696e652039330a6c696e652039340a6c696e652039350a6c696e652039360a6c696e652039370a6c696e652039380a6c696e652039390a6c696e65203130300a6c696e65203130310a6c696e65203130320a6c696e65203130330a6c696e65203130340a6c696e65203130350a6c696e65203130360a6c696e65203130370a6c696e65203130380a6c696e65203130390a6c696e65203131300a6c696e65203131310a6c696e65203131320a6c696e65203131330a6c696e65203131340a6c696e65203131350a6c696e65203131360a6c696e65203131370a6c696e65203131380a6c696e65203131390a6c696e65203132300a6c696e65203132310a6c696e65203132320a6c696e65203132330a6c696e65203132340a6c696e65203132350a6c696e65203132360a6c696e65203132370a6c696e65203132380a6c696e65203132390a6c696e65203133300a6c696e65203133310a6c696e65203133320a6c696e65203133330a6c696e65203133340a6c696e65203133350a6c696e65203133360a6c696e65203133370a6c696e65203133380a6c696e65203133390a6c696e65203134300a6c696e65203134310a6c696e65203134320a6c696e65203134330a6c696e65203134340a6c696e65203134350a6c696e65203134360a6c696e65203134370a6c696e65203134380a6c696e65203134390a6c696e65203135300a6c696e65203135310a6c696e65203135320a6c696e65203135330a6c696e65203135340a6c696e65203135350a6c696e65203135360a6c696e65203135370a6c696e65203135380a6c696e65203135390a6c696e65203136300a6c696e65203136310a6c696e65203136320a6c696e65203136330a6c696e65203136340a6c696e65203136350a6c696e65203136360a6c696e65203136370a6c696e65203136380a6c696e65203136390a6c696e65203137300a6c696e65203137310a6c696e65203137320a6c696e65203137330a6c696e65203137340a6c696e65203137350a6c696e65203137360a6c696e65203137370a6c696e65203137380a6c696e65203137390a6c696e65203138300a6c696e65203138310a6c696e65203138320a6c696e65203138330a6c696e65203138340a6c696e65203138350a6c696e65203138360a6c696e65203138370a6c696e65203138380a6c696e65203138390a6c696e65203139300a6c696e65203139310a6c696e65203139320a6c696e65203139330a6c696e65203139340a6c696e65203139350a6c696e65203139360a6c696e65203139370a6c696e65203139380a6c696e65203139390a6c696e65203230300a6c696e65203230310a6c696e65203230320a6c696e65203230330a6c696e65203230340a6c696e65203230350a6c696e65203230360a6c696e65203230370a6c696e65203230380a6c696e65203230390a6c696e65203231300a6c696e65203231310a6c696e65203231320a6c696e65203231330a6c696e65203231340a6c696e65203231350a6c696e65203231360a6c696e65203231370a6c696e65203231380a6c696e65203231390a6c696e65203232300a6c696e65203232310a6c696e65203232320a6c696e65203232330a6c696e65203232340a6c696e65203232350a6c696e65203232360a6c696e65203232370a6c696e65203232380a6c696e65203232390a6c696e65203233300a6c696e65203233310a6c696e65203233320a6c696e65203233330a6c696e65203233340a6c696e65203233350a6c696e65203233360a6c696e65203233370a6c696e65203233380a6c696e65203233390a6c696e65203234300a6c696e65203234310a6c696e65203234320a6c696e65203234330a6c696e65203234340a6c696e65203234350a6c696e65203234360a6c696e65203234370a6c696e65203234380a6c696e65203234390a6c696e65203235300a6c696e65203235310a6c696e65203235320a6c696e65203235330a6c696e65203235340a6c696e65203235350a6c696e65203235360a6c696e65203235370a6c696e65203235380a6c696e65203235390a6c696e65203236300a6c696e65203236310a6c696e65203236320a6c696e65203236330a6c696e65203236340a6c696e65203236350a6c696e65203236360a6c696e65203236370a6c696e65203236380a6c696e65203236390a6c696e65203237300a6c696e65203237310a6c696e65203237320a6c696e65203237330a6c696e65203237340a6c696e65203237350a6c696e65203237360a6c696e65203237370a6c696e65203237380a6c696e65203237390a6c696e65203238300a6c696e65203238310a6c696e65203238320a6c696e65203238330a6c696e65203238340a6c696e65203238350a6c696e65203238360a6c696e65203238370a6c696e65203238380a6c696e65203238390a6c696e65203239300a6c696e65203239310a6c696e65203239320a6c696e65203239330a6c696e65203239340a6c696e65203239350a6c696e65203239360a6c696e65203239370a6c696e65203239380a6c696e65203239390a
compacted	70dbd5ecd3192fada20d405cd0ba1fa670710f663394aa4128c75a756a2da094	\\x89504e470d0a1a0a706978656c7320726573756c74
compacted	f087dedda252a03f6258ef0d79c4639e4b06a60761321b820a2c24b16c28408a	\\x6c696e6520300a6c696e6520310a6c696e6520320a6c696e6520330a6c696e6520340a6c696e6520350a6c696e6520360a6c696e6520370a6c696e6520380a6c696e6520390a6c696e652031300a6c696e652031310a6c696e652031320a6c696e652031330a6c696e652031340a6c696e652031350a6c696e652031360a6c696e652031370a6c696e652031380a6c696e652031390a6c696e652032300a6c696e652032310a6c696e652032320a6c696e652032330a6c696e652032340a6c696e652032350a6c696e652032360a6c696e652032370a6c696e652032380a6c696e652032390a6c696e652033300a6c696e652033310a6c696e652033320a6c696e652033330a6c696e652033340a6c696e652033350a6c696e652033360a6c696e652033370a6c696e652033380a6c696e652033390a6c696e652034300a6c696e652034310a6c696e652034320a6c696e652034330a6c696e652034340a6c696e652034350a6c696e652034360a6c696e652034370a6c696e652034380a6c696e652034390a6c696e652035300a6c696e652035310a6c696e652035320a6c696e652035330a6c696e652035340a6c696e652035350a6c696e652035360a6c696e652035370a6c696e652035380a6c696e652035390a6c696e652036300a6c696e652036310a6c696e652036320a6c696e652036330a6c696e652036340a6c696e652036350a6c696e652036360a6c696e652036370a6c696e652036380a6c696e652036390a6c696e652037300a6c696e652037310a6c696e652037320a6c696e652037330a6c696e652037340a6c696e652037350a6c696e652037360a6c696e652037370a6c696e652037380a6c696e652037390a6c696e652038300a6c696e652038310a6c696e652038320a6c696e652038330a6c696e652038340a6c696e652038350a6c696e652038360a6c696e652038370a6c696e652038380a6c696e652038390a6c696e652039300a6c696e652039310a6c696e652039320a6c696e652039330a6c696e652039340a6c696e652039350a6c696e652039360a6c696e652039370a6c696e652039380a6c696e652039390a6c696e65203130300a6c696e65203130310a6c696e65203130320a6c696e65203130330a6c696e65203130340a6c696e65203130350a6c696e65203130360a6c696e65203130370a6c696e65203130380a6c696e65203130390a6c696e65203131300a6c696e65203131310a6c696e65203131320a6c696e65203131330a6c696e65203131340a6c696e65203131350a6c696e65203131360a6c696e65203131370a6c696e65203131380a6c696e65203131390a6c696e65203132300a6c696e65203132310a6c696e65203132320a6c696e65203132330a6c696e65203132340a6c696e65203132350a6c696e65203132360a6c696e65203132370a6c696e65203132380a6c696e65203132390a6c696e65203133300a6c696e65203133310a6c696e65203133320a6c696e65203133330a6c696e65203133340a6c696e65203133350a6c696e65203133360a6c696e65203133370a6c696e65203133380a6c696e65203133390a6c696e65203134300a6c696e65203134310a6c696e65203134320a6c696e65203134330a6c696e65203134340a6c696e65203134350a6c696e65203134360a6c696e65203134370a6c696e65203134380a6c696e65203134390a6c696e65203135300a6c696e65203135310a6c696e65203135320a6c696e65203135330a6c696e65203135340a6c696e65203135350a6c696e65203135360a6c696e65203135370a6c696e65203135380a6c696e65203135390a6c696e65203136300a6c696e65203136310a6c696e65203136320a6c696e65203136330a6c696e65203136340a6c696e65203136350a6c696e65203136360a6c696e65203136370a6c696e65203136380a6c696e65203136390a6c696e65203137300a6c696e65203137310a6c696e65203137320a6c696e65203137330a6c696e65203137340a6c696e65203137350a6c696e65203137360a6c696e65203137370a6c696e65203137380a6c696e65203137390a6c696e65203138300a6c696e65203138310a6c696e65203138320a6c696e65203138330a6c696e65203138340a6c696e65203138350a6c696e65203138360a6c696e65203138370a6c696e65203138380a6c696e65203138390a6c696e65203139300a6c696e65203139310a6c696e65203139320a6c696e65203139330a6c696e65203139340a6c696e65203139350a6c696e65203139360a6c696e65203139370a6c696e65203139380a6c696e65203139390a6c696e65203230300a6c696e65203230310a6c696e65203230320a6c696e65203230330a6c696e65203230340a6c696e65203230350a6c696e65203230360a6c696e65203230370a6c696e65203230380a6c696e65203230390a6c696e65203231300a6c696e65203231310a6c696e65203231320a6c696e65203231330a6c696e65203231340a6c696e65203231350a6c696e65203231360a6c696e65203231370a6c696e65203231380a6c696e65203231390a6c696e65203232300a6c696e65203232310a6c696e65203232320a6c696e65203232330a6c696e65203232340a6c696e65203232350a6c696e65203232360a6c696e65203232370a6c696e65203232380a6c696e65203232390a6c696e65203233300a6c696e65203233310a6c696e65203233320a6c696e65203233330a6c696e65203233340a6c696e65203233350a6c696e65203233360a6c696e65203233370a6c696e65203233380a6c696e65203233390a6c696e65203234300a6c696e65203234310a6c696e65203234320a6c696e65203234330a6c696e65203234340a6c696e65203234350a6c696e65203234360a6c696e65203234370a6c696e65203234380a6c696e65203234390a6c696e65203235300a6c696e65203235310a6c696e65203235320a6c696e65203235330a6c696e65203235340a6c696e65203235350a6c696e65203235360a6c696e65203235370a6c696e65203235380a6c696e65203235390a6c696e65203236300a6c696e65203236310a6c696e65203236320a6c696e65203236330a6c696e65203236340a6c696e65203236350a6c696e65203236360a6c696e65203236370a6c696e65203236380a6c696e65203236390a6c696e65203237300a6c696e65203237310a6c696e65203237320a6c696e65203237330a6c696e65203237340a6c696e65203237350a6c696e65203237360a6c696e65203237370a6c696e65203237380a6c696e65203237390a6c696e65203238300a6c696e65203238310a6c696e65203238320a6c696e65203238330a6c696e65203238340a6c696e65203238350a6c696e65203238360a6c696e65203238370a6c696e65203238380a6c696e65203238390a6c696e65203239300a6c696e65203239310a6c696e65203239320a6c696e65203239330a6c696e65203239340a6c696e65203239350a6c696e65203239360a6c696e65203239370a6c696e65203239380a6c696e65203239390a
\.


--
-- Data for Name: checkpoints; Type: TABLE DATA; Schema: libfx; Owner: -
--

COPY libfx.checkpoints (session, "position", data) FROM stdin;
2	39	\\x78013d90518f82301084ffcb3e13236a54f815f76e0c59ed6a1a4bcbb55b3c43f8ef3785dcbd403ab3d3fda6133d42ec59a9ad2beaf92591da894689c9064f2d6d37f5664bb082118773ba473ba818481a824bd45e88d3abcb09c98a4c8e7c73d2bdd92a8e2e84177e037ff08dc2a62ba12e4acaaef8ef6855a09990e83a579494550ac01092d58560df54b4e09d9af371b76f4efbcdf17c6876f5a9a2ef2c19e3972b607204aecfce954529f7822df0139aadeae0181313dcd1aee5d0b82ccc28417c573b0a90146d4aab89eec1ab78e4e96be1ff9f1dc41beb9f3417e46764af2500885e7a146927c85c5e00cfb4e8cb4d3fdadd3e2af09bfa5091444ec59f483f034afc09c83ed8ba1ca1ade0867b7eae57cdf32f59e78fc2
\.


--
-- Data for Name: ledger; Type: TABLE DATA; Schema: libfx; Owner: -
--

COPY libfx.ledger (agent, minute, model, writer, requests, unpriced, estimated, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, reasoning_tokens, known_cost) FROM stdin;
default	29977066		-763766223	13	13	0	7	3	2	0	0	0
default	29977066	scripted	-763766223	3	3	0	0	0	0	0	0	0
\.


--
-- Data for Name: libfx_format; Type: TABLE DATA; Schema: libfx; Owner: -
--

COPY libfx.libfx_format (version, pgqueuer) FROM stdin;
1	1.6.0
\.


--
-- Data for Name: pgqueuer; Type: TABLE DATA; Schema: libfx; Owner: -
--

COPY libfx.pgqueuer (id, priority, queue_manager_id, created, updated, heartbeat, execute_after, status, entrypoint, dedupe_key, payload, headers, attempts, slot) FROM stdin;
1	0	\N	2026-12-30 09:46:14.305428+00	2026-12-30 09:46:14.305428+00	2026-12-30 09:46:14.305428+00	2026-12-30 09:46:13.629812+00	queued	default	cut	\\x637574	\N	0	\N
\.


--
-- Data for Name: pgqueuer_log; Type: TABLE DATA; Schema: libfx; Owner: -
--

COPY libfx.pgqueuer_log (id, created, job_id, status, priority, entrypoint, traceback, aggregated) FROM stdin;
\.


--
-- Data for Name: pgqueuer_schedules; Type: TABLE DATA; Schema: libfx; Owner: -
--

COPY libfx.pgqueuer_schedules (id, expression, entrypoint, heartbeat, created, updated, next_run, last_run, status) FROM stdin;
\.


--
-- Data for Name: pgqueuer_statistics; Type: TABLE DATA; Schema: libfx; Owner: -
--

COPY libfx.pgqueuer_statistics (id, created, count, priority, status, entrypoint) FROM stdin;
\.


--
-- Data for Name: records; Type: TABLE DATA; Schema: libfx; Owner: -
--

COPY libfx.records (session, "position", epoch, at, checksum, body, input, turn) FROM stdin;
1	1	0	1798623973.6188576	3225981887	{"type":"created","agent":"default"}	\N	\N
1	2	0	1798623973.6191869	3582762746	{"type":"prompt","id":"m1","content":[{"type":"text","text":"Go."}],"settings":{}}	m1	\N
1	3	1	1798623973.621514	1049778426	{"type":"claimed"}	\N	\N
1	4	1	1798623973.621514	4026508759	{"type":"turn_started","turn":"m1"}	\N	m1
1	5	1	1798623973.6222875	2856007062	{"type":"call_requested","call":"call_34e12130fa174a66bb92","name":"pay","arguments":"{\\"cents\\":1}","effect":"non_idempotent_write","writes":true}	\N	\N
1	6	1	1798623973.6222875	1878247527	{"type":"replied","usage":{}}	\N	\N
1	7	1	1798623973.624773	61457520	{"type":"call_started","call":"call_34e12130fa174a66bb92","effect":"non_idempotent_write"}	\N	\N
2	1	0	1798623973.656335	2688648196	{"type":"created","agent":"default"}	\N	\N
2	2	0	1798623973.6566637	688441804	{"type":"prompt","id":"m1","content":[{"type":"text","text":"Look: é 🙂"},{"type":"resource","uri":"file:///a.log","text":"log"},{"type":"image","sha256":"c22bb21fdf21870bbad623578e4948ae0458f107b177f37da1043ea9b8b11548","mime_type":"image/png","size_bytes":21,"uri":"sha256/c22bb21fdf21870bbad623578e4948ae0458f107b177f37da1043ea9b8b11548"}],"context":{"user":"ada"},"settings":{"instructions":"Be brief."},"scope":"shop"}	m1	\N
2	3	1	1798623973.659491	3468895569	{"type":"claimed"}	\N	\N
2	4	1	1798623973.659491	1174985442	{"type":"turn_started","turn":"m1"}	\N	m1
2	5	1	1798623973.6606734	788734075	{"type":"model_failed","error":{"name":"ModelError","message":"Busy.","code":"FX_MODEL_FAILED"},"attempt_limit":3,"delay":0.0,"spent":0.0005042552947998047}	\N	\N
2	6	1	1798623973.661168	3054931403	{"type":"wrote","text":"Looking."}	\N	\N
2	7	1	1798623973.661168	368571330	{"type":"call_requested","call":"call_acefd2acb907739a43b2","name":"look","arguments":"{}"}	\N	\N
2	8	1	1798623973.661168	2490305582	{"type":"call_requested","call":"call_bad47044e6f58c3b733f","name":"write_todos","arguments":"{\\"todos\\":[{\\"content\\":\\"Pay\\",\\"status\\":\\"pending\\"}]}","effect":"idempotent_write","writes":true}	\N	\N
2	9	1	1798623973.661168	2307341071	{"type":"replied","usage":{"input_tokens":7,"output_tokens":3,"cache_read_tokens":2}}	\N	\N
2	10	1	1798623973.6644797	3521953108	{"type":"call_started","call":"call_acefd2acb907739a43b2"}	\N	\N
2	11	1	1798623973.6644797	996040785	{"type":"call_printed","call":"call_acefd2acb907739a43b2","text":"looking"}	\N	\N
2	12	1	1798623973.6644797	4099665581	{"type":"call_ended","call":"call_acefd2acb907739a43b2","name":"look","content":"line 0\\nline 1\\nline 2\\nline 3\\nline 4\\nline 5\\nline 6\\nline 7\\nline 8\\nline 9\\nline 10\\nline 11\\nline 12\\nline 13\\nline 14\\nline 15\\nline 16\\n[... 2339 bytes left out ...]\\nline 286\\nline 287\\nline 288\\nline 289\\nline 290\\nline 291\\nline 292\\nline 293\\nline 294\\nline 295\\nline 296\\nline 297\\nline 298\\nline 299\\n\\n[This result has 2590 bytes. To search or read it, call read_tool_result with handle \\"result-f087dedda252\\".]","detail":{"lines":300},"images":[{"type":"image","sha256":"70dbd5ecd3192fada20d405cd0ba1fa670710f663394aa4128c75a756a2da094","mime_type":"image/png","size_bytes":21,"uri":"sha256/70dbd5ecd3192fada20d405cd0ba1fa670710f663394aa4128c75a756a2da094"}]}	\N	\N
2	13	1	1798623973.6649497	1070743352	{"type":"call_started","call":"call_bad47044e6f58c3b733f","effect":"idempotent_write"}	\N	\N
2	14	1	1798623973.6663625	4215873188	{"type":"plan_changed","plan":{"revision":1,"status":"active","tasks":[{"content":"Pay","status":"pending"}]}}	\N	\N
2	15	1	1798623973.6663625	3017738951	{"type":"call_ended","call":"call_bad47044e6f58c3b733f","name":"write_todos","content":"The plan is saved: revision 1, active."}	\N	\N
2	16	1	1798623973.6669786	3234203960	{"type":"call_requested","call":"call_0e61116c848b53c40bbb","name":"ask_user","arguments":"{\\"question\\":\\"Which?\\",\\"choices\\":[\\"a\\",\\"b\\"]}","effect":"idempotent_write","writes":true}	\N	\N
2	17	1	1798623973.6669786	3996203053	{"type":"replied","usage":{}}	\N	\N
2	18	1	1798623973.6674306	134759147	{"type":"call_started","call":"call_0e61116c848b53c40bbb","effect":"idempotent_write"}	\N	\N
2	19	1	1798623973.6682222	701881374	{"type":"wait_began","call":"call_0e61116c848b53c40bbb","id":"a308c4f3f588198c8c47","kind":"question","name":"ask_user","text":"Which?","choices":["a","b"]}	\N	\N
2	20	0	1798623973.6714146	3402901235	{"type":"answer","id":"answer:a308c4f3f588198c8c47","wait":"a308c4f3f588198c8c47","verdict":"answered","text":"a"}	answer:a308c4f3f588198c8c47	\N
2	21	2	1798623973.6733882	992208505	{"type":"claimed"}	\N	\N
2	22	2	1798623973.6736472	178288126	{"type":"wait_ended","call":"call_0e61116c848b53c40bbb","id":"a308c4f3f588198c8c47","kind":"question","verdict":"answered","text":"a"}	\N	\N
2	23	2	1798623973.6745787	257824368	{"type":"call_started","call":"call_0e61116c848b53c40bbb","effect":"idempotent_write"}	\N	\N
2	24	2	1798623973.6756258	2461150340	{"type":"call_ended","call":"call_0e61116c848b53c40bbb","name":"ask_user","content":"a"}	\N	\N
2	25	2	1798623973.6763651	296183941	{"type":"call_requested","call":"call_8fae6b823fe5e48d0a1a","name":"durable_wait","arguments":"{\\"duration_seconds\\":600,\\"reason\\":\\"Later.\\"}","effect":"idempotent_write","writes":true}	\N	\N
2	26	2	1798623973.6763651	520207531	{"type":"replied","usage":{}}	\N	\N
2	27	2	1798623973.676779	156046024	{"type":"call_started","call":"call_8fae6b823fe5e48d0a1a","effect":"idempotent_write"}	\N	\N
2	28	2	1798623973.6776323	3742396183	{"type":"wait_began","call":"call_8fae6b823fe5e48d0a1a","id":"2cc90ac36e152f71cd4a","kind":"timer","until":1798624573.677541,"text":"Later."}	\N	\N
2	29	0	1798623973.6785727	1480904400	{"type":"prompt","id":"m2","content":[{"type":"text","text":"Never."}],"context":{"user":"ada"},"settings":{"instructions":"Be brief."},"scope":"shop"}	m2	\N
2	30	0	1798623973.6796293	274280537	{"type":"cancel","id":"f9c37d1452fcc7402901","turn":"m2"}	f9c37d1452fcc7402901	\N
2	31	3	1798623973.680602	2080595419	{"type":"claimed"}	\N	\N
2	32	0	1798623973.680649	3134783142	{"type":"steer","id":"bcc10b6668d2d72f292a","content":[{"type":"text","text":"Stop waiting."}],"context":{"user":"ada"},"settings":{"instructions":"Be brief."},"scope":"shop"}	bcc10b6668d2d72f292a	\N
2	33	3	1798623973.6818378	2261082693	{"type":"turn_ended","turn":"m2","stop_reason":"cancelled"}	\N	\N
2	34	3	1798623973.6827793	3104703723	{"type":"wait_ended","call":"call_8fae6b823fe5e48d0a1a","id":"2cc90ac36e152f71cd4a","kind":"timer","verdict":"steered"}	\N	\N
2	35	3	1798623973.6835802	29913302	{"type":"call_ended","call":"call_8fae6b823fe5e48d0a1a","name":"durable_wait","content":"{\\"error\\":{\\"type\\":\\"rejected\\",\\"tool_name\\":\\"durable_wait\\",\\"message\\":\\"The user sent a new message while this call was waiting, so it went no further.\\",\\"reason\\":\\"steered\\",\\"suggestion\\":\\"Read that message, and send this call again only if it is still wanted.\\"}}","status":"rejected"}	\N	\N
2	36	3	1798623973.6838253	4041428676	{"type":"steer_placed","steer":"bcc10b6668d2d72f292a"}	\N	\N
2	37	3	1798623973.6846392	3103761878	{"type":"wrote","text":"Looked."}	\N	\N
2	38	3	1798623973.6846392	1274888412	{"type":"replied","usage":{}}	\N	\N
2	39	3	1798623973.6849217	4088490722	{"type":"turn_ended","turn":"m1","stop_reason":"end_turn","usage":{"input_tokens":7,"output_tokens":3,"cache_read_tokens":2}}	\N	\N
2	40	0	1798623973.6866887	915130994	{"type":"prompt","id":"9185a62d70325da2ed2d","content":[{"type":"text","text":"A number?"}],"context":{"user":"ada"},"settings":{"instructions":"Be brief."},"scope":"shop","output_schema":{"type":"object","properties":{"answer":{"type":"integer"}},"required":["answer"],"additionalProperties":false}}	9185a62d70325da2ed2d	\N
2	41	3	1798623973.6876945	1907976925	{"type":"turn_started","turn":"9185a62d70325da2ed2d"}	\N	9185a62d70325da2ed2d
2	42	3	1798623973.688228	3606678804	{"type":"wrote","text":"No type."}	\N	\N
2	43	3	1798623973.688228	983087478	{"type":"replied","usage":{}}	\N	\N
2	44	3	1798623973.688495	3235145033	{"type":"reminded","text":"[Give your answer by calling final_output.]"}	\N	\N
2	45	3	1798623973.688861	481671144	{"type":"call_requested","call":"call_4633e5bcef8e13981ff5","name":"final_output","arguments":"{\\"answer\\":7}"}	\N	\N
2	46	3	1798623973.688861	3855720713	{"type":"replied","usage":{}}	\N	\N
2	47	3	1798623973.689363	4240768511	{"type":"call_started","call":"call_4633e5bcef8e13981ff5"}	\N	\N
2	48	3	1798623973.689363	1783163586	{"type":"call_ended","call":"call_4633e5bcef8e13981ff5","name":"final_output","content":"Accepted."}	\N	\N
2	49	3	1798623973.6896148	4244608587	{"type":"turn_ended","turn":"9185a62d70325da2ed2d","stop_reason":"end_turn","usage":{}}	\N	\N
2	50	0	1798623973.6906948	4214478885	{"type":"memo","kind":"note","data":{"kept":true},"id":"c4e3759ec880ef3ae035"}	c4e3759ec880ef3ae035	\N
2	51	4	1798623973.6920836	786858573	{"type":"claimed"}	\N	\N
2	52	0	1798623973.6924176	2514085186	{"type":"resume","id":"ecf0d785b69246d64b07","context":{"user":"ada"}}	ecf0d785b69246d64b07	\N
2	53	4	1798623973.6939747	4245311394	{"type":"nothing_to_resume","request":"ecf0d785b69246d64b07"}	\N	\N
3	1	0	1798623973.6944575	3321069995	{"type":"created","agent":"default"}	\N	\N
3	2	0	1798623973.6944978	2859947111	{"type":"prompt","id":"m1","content":[{"type":"text","text":"Go."}],"settings":{}}	m1	\N
3	3	1	1798623973.6959732	4254950416	{"type":"claimed"}	\N	\N
3	4	1	1798623973.6959732	2829291030	{"type":"turn_started","turn":"m1"}	\N	m1
3	5	1	1798623973.696496	1733339385	{"type":"call_requested","call":"call_eb0c7347a03c81a97fe6","name":"pay","arguments":"{\\"cents\\":500}","effect":"non_idempotent_write","writes":true}	\N	\N
3	6	1	1798623973.696496	2881315890	{"type":"replied","usage":{}}	\N	\N
3	7	1	1798623973.6969187	1236449538	{"type":"wait_began","call":"call_eb0c7347a03c81a97fe6","id":"fee36db418207fd6c6fc","kind":"approval","name":"pay","input":{"cents":500}}	\N	\N
4	1	0	1798623973.7073405	3683083352	{"type":"created","agent":"default"}	\N	\N
4	2	0	1798623973.7073405	2767583963	{"type":"copied","message":{"type":"user","text":"Look: é 🙂\\n\\n<resource uri=\\"file:///a.log\\">\\nlog\\n</resource>","images":[{"type":"image","sha256":"c22bb21fdf21870bbad623578e4948ae0458f107b177f37da1043ea9b8b11548","mime_type":"image/png","size_bytes":21,"uri":"sha256/c22bb21fdf21870bbad623578e4948ae0458f107b177f37da1043ea9b8b11548"}]}}	\N	\N
4	3	0	1798623973.7073405	2282228273	{"type":"copied","message":{"type":"assistant","text":"Looking.","calls":[{"name":"look","arguments":"{}","id":"call_acefd2acb907739a43b2"},{"name":"write_todos","arguments":"{\\"todos\\":[{\\"content\\":\\"Pay\\",\\"status\\":\\"pending\\"}]}","id":"call_bad47044e6f58c3b733f"}]}}	\N	\N
4	4	0	1798623973.7073405	1274865972	{"type":"copied","message":{"type":"tool","text":"line 0\\nline 1\\nline 2\\nline 3\\nline 4\\nline 5\\nline 6\\nline 7\\nline 8\\nline 9\\nline 10\\nline 11\\nline 12\\nline 13\\nline 14\\nline 15\\nline 16\\n[... 2339 bytes left out ...]\\nline 286\\nline 287\\nline 288\\nline 289\\nline 290\\nline 291\\nline 292\\nline 293\\nline 294\\nline 295\\nline 296\\nline 297\\nline 298\\nline 299\\n\\n[This result has 2590 bytes. To search or read it, call read_tool_result with handle \\"result-f087dedda252\\".]","call_id":"call_acefd2acb907739a43b2","name":"look","detail":{"lines":300},"images":[{"type":"image","sha256":"70dbd5ecd3192fada20d405cd0ba1fa670710f663394aa4128c75a756a2da094","mime_type":"image/png","size_bytes":21,"uri":"sha256/70dbd5ecd3192fada20d405cd0ba1fa670710f663394aa4128c75a756a2da094"}]}}	\N	\N
4	5	0	1798623973.7073405	1260233878	{"type":"copied","message":{"type":"tool","text":"The plan is saved: revision 1, active.","call_id":"call_bad47044e6f58c3b733f","name":"write_todos"}}	\N	\N
4	6	0	1798623973.7073405	2306723819	{"type":"copied","message":{"type":"assistant","text":"","calls":[{"name":"ask_user","arguments":"{\\"question\\":\\"Which?\\",\\"choices\\":[\\"a\\",\\"b\\"]}","id":"call_0e61116c848b53c40bbb"}]}}	\N	\N
4	7	0	1798623973.7073405	2040800570	{"type":"copied","message":{"type":"tool","text":"a","call_id":"call_0e61116c848b53c40bbb","name":"ask_user"}}	\N	\N
4	8	0	1798623973.7073405	3524719820	{"type":"copied","message":{"type":"assistant","text":"","calls":[{"name":"durable_wait","arguments":"{\\"duration_seconds\\":600,\\"reason\\":\\"Later.\\"}","id":"call_8fae6b823fe5e48d0a1a"}]}}	\N	\N
4	9	0	1798623973.7073405	2881227722	{"type":"copied","message":{"type":"tool","text":"{\\"error\\":{\\"type\\":\\"rejected\\",\\"tool_name\\":\\"durable_wait\\",\\"message\\":\\"The user sent a new message while this call was waiting, so it went no further.\\",\\"reason\\":\\"steered\\",\\"suggestion\\":\\"Read that message, and send this call again only if it is still wanted.\\"}}","call_id":"call_8fae6b823fe5e48d0a1a","name":"durable_wait","status":"rejected"}}	\N	\N
4	10	0	1798623973.7073405	3424123598	{"type":"copied","message":{"type":"user","text":"Stop waiting."}}	\N	\N
4	11	0	1798623973.7073405	2857133385	{"type":"copied","message":{"type":"assistant","text":"Looked."}}	\N	\N
4	12	0	1798623973.7073405	2339671517	{"type":"copied","message":{"type":"user","text":"A number?"}}	\N	\N
4	13	0	1798623973.7073405	904661143	{"type":"copied","message":{"type":"assistant","text":"No type."}}	\N	\N
4	14	0	1798623973.7073405	928750917	{"type":"copied","message":{"type":"user","text":"[Give your answer by calling final_output.]"}}	\N	\N
4	15	0	1798623973.7073405	3951027148	{"type":"copied","message":{"type":"assistant","text":"","calls":[{"name":"final_output","arguments":"{\\"answer\\":7}","id":"call_4633e5bcef8e13981ff5"}]}}	\N	\N
4	16	0	1798623973.7073405	2546034741	{"type":"copied","message":{"type":"tool","text":"Accepted.","call_id":"call_4633e5bcef8e13981ff5","name":"final_output"}}	\N	\N
4	17	0	1798623973.7073405	1966562874	{"type":"plan_changed","plan":{"revision":1,"status":"active","tasks":[{"content":"Pay","status":"pending"}]}}	\N	\N
4	18	0	1798623973.7075975	629417021	{"type":"prompt","id":"m1","content":[{"type":"text","text":"Go."}],"settings":{}}	m1	\N
4	19	1	1798623973.7096303	563437363	{"type":"claimed"}	\N	\N
4	20	1	1798623973.7096303	1063121123	{"type":"turn_started","turn":"m1"}	\N	m1
4	21	1	1798623973.710664	470945975	{"type":"wrote","text":"Copied."}	\N	\N
4	22	1	1798623973.710664	3914382721	{"type":"replied","usage":{}}	\N	\N
4	23	1	1798623973.7110322	3288136278	{"type":"turn_ended","turn":"m1","stop_reason":"end_turn","usage":{}}	\N	\N
5	1	0	1798623973.7183695	897211608	{"type":"created","agent":"default"}	\N	\N
5	2	0	1798623973.7184803	530960026	{"type":"prompt","id":"b369f3203e37d49f3396","content":[{"type":"text","text":"[Erased: it was older than the session keeps.]"}],"settings":{}}	b369f3203e37d49f3396	\N
5	3	1	1798623973.7204518	3062522770	{"type":"claimed"}	\N	\N
5	4	1	1798623973.7204518	1284990334	{"type":"turn_started","turn":"b369f3203e37d49f3396"}	\N	b369f3203e37d49f3396
5	5	1	1798623973.721052	4263657350	{"type":"call_requested","call":"call_24574234adb506cc02ec","name":"look","arguments":"{}"}	\N	\N
5	6	1	1798623973.721052	1972432732	{"type":"replied","usage":{}}	\N	\N
5	7	1	1798623973.7224178	1101420325	{"type":"call_started","call":"call_24574234adb506cc02ec"}	\N	\N
5	8	1	1798623973.7224178	2269473950	{"type":"call_printed","call":"call_24574234adb506cc02ec","text":""}	\N	\N
5	9	1	1798623973.7224178	3059589924	{"type":"call_ended","call":"call_24574234adb506cc02ec","name":"look","content":"[Erased: it was older than the session keeps.]"}	\N	\N
5	10	1	1798623973.722985	2274580746	{"type":"wrote","text":"Looked."}	\N	\N
5	11	1	1798623973.722985	2808823690	{"type":"replied","usage":{}}	\N	\N
5	12	1	1798623973.7232738	172550949	{"type":"turn_ended","turn":"b369f3203e37d49f3396","stop_reason":"end_turn","usage":{}}	\N	\N
5	13	0	1798623973.7243412	168043666	{"type":"prompt","id":"0654ad62df5bf5d6b18e","content":[{"type":"text","text":""}],"settings":{},"compacts":true}	0654ad62df5bf5d6b18e	\N
5	14	2	1798623973.7257106	4067545834	{"type":"claimed"}	\N	\N
5	15	2	1798623973.7257106	1337990449	{"type":"turn_started","turn":"0654ad62df5bf5d6b18e","compacts":true}	\N	0654ad62df5bf5d6b18e
5	16	2	1798623973.7273424	796134901	{"type":"consulted","call":"","model":"scripted","usage":{}}	\N	\N
5	17	2	1798623973.7273424	1610521095	{"type":"compaction_failed","error":{"name":"ModelError","message":"The model wrote an empty summary.","code":"FX_SUMMARY_EMPTY"}}	\N	\N
5	18	2	1798623973.7276685	3456874923	{"type":"turn_ended","turn":"0654ad62df5bf5d6b18e","stop_reason":"error","usage":{},"error":{"name":"ModelError","message":"The model wrote an empty summary.","code":"FX_SUMMARY_EMPTY"},"compacts":true}	\N	\N
5	19	0	1798623973.7285292	331824495	{"type":"prompt","id":"ca95c2699bb4a9d0873f","content":[{"type":"text","text":"the lines"}],"settings":{},"compacts":true}	ca95c2699bb4a9d0873f	\N
5	20	3	1798623973.729855	252189432	{"type":"claimed"}	\N	\N
5	21	3	1798623973.729855	2348794618	{"type":"turn_started","turn":"ca95c2699bb4a9d0873f","compacts":true}	\N	ca95c2699bb4a9d0873f
5	22	3	1798623973.7305734	2604696953	{"type":"consulted","call":"","model":"scripted","usage":{}}	\N	\N
5	23	3	1798623973.7305734	3235191	{"type":"compacted","summary":"I looked.","through":9,"kept":[{"number":1,"message":{"type":"user","text":"Look."}}],"turns":1,"calls":1,"is_readable":true,"context_bytes":335,"tokens_before":2502,"tokens_after":947}	\N	\N
5	24	3	1798623973.7319503	2995176677	{"type":"turn_ended","turn":"ca95c2699bb4a9d0873f","stop_reason":"end_turn","usage":{},"compacts":true}	\N	\N
5	25	0	1798623973.7329695	2761266872	{"type":"prompt","id":"e16d643d8b1fe0afd280","content":[{"type":"text","text":"Again."}],"settings":{}}	e16d643d8b1fe0afd280	\N
5	26	4	1798623973.7379632	1316835460	{"type":"claimed"}	\N	\N
5	27	4	1798623973.7379632	979335391	{"type":"turn_started","turn":"e16d643d8b1fe0afd280"}	\N	e16d643d8b1fe0afd280
5	28	4	1798623973.7386413	608126835	{"type":"call_requested","call":"call_a3e0eafb96f6f766d8f3","name":"look","arguments":"{}"}	\N	\N
5	29	4	1798623973.7386413	1628111671	{"type":"replied","usage":{}}	\N	\N
5	30	4	1798623973.73977	2021396027	{"type":"call_started","call":"call_a3e0eafb96f6f766d8f3"}	\N	\N
5	31	4	1798623973.73977	3769638881	{"type":"call_printed","call":"call_a3e0eafb96f6f766d8f3","text":"looking"}	\N	\N
5	32	4	1798623973.73977	806420229	{"type":"call_ended","call":"call_a3e0eafb96f6f766d8f3","name":"look","content":"line 0\\nline 1\\nline 2\\nline 3\\nline 4\\nline 5\\nline 6\\nline 7\\nline 8\\nline 9\\nline 10\\nline 11\\nline 12\\nline 13\\nline 14\\nline 15\\nline 16\\n[... 2339 bytes left out ...]\\nline 286\\nline 287\\nline 288\\nline 289\\nline 290\\nline 291\\nline 292\\nline 293\\nline 294\\nline 295\\nline 296\\nline 297\\nline 298\\nline 299\\n\\n[This result has 2590 bytes. To search or read it, call read_tool_result with handle \\"result-f087dedda252\\".]","detail":{"lines":300},"images":[{"type":"image","sha256":"70dbd5ecd3192fada20d405cd0ba1fa670710f663394aa4128c75a756a2da094","mime_type":"image/png","size_bytes":21,"uri":"sha256/70dbd5ecd3192fada20d405cd0ba1fa670710f663394aa4128c75a756a2da094"}]}	\N	\N
5	33	4	1798623973.7402675	3077166338	{"type":"wrote","text":"Looked again."}	\N	\N
5	34	4	1798623973.7402675	1881500893	{"type":"replied","usage":{}}	\N	\N
5	35	4	1798623973.7405286	145914306	{"type":"turn_ended","turn":"e16d643d8b1fe0afd280","stop_reason":"end_turn","usage":{}}	\N	\N
5	36	0	1798623973.7417865	758805510	{"type":"prompt","id":"977d610702bd0fd28416","content":[{"type":"text","text":""}],"settings":{},"compacts":true}	977d610702bd0fd28416	\N
5	37	5	1798623973.7434094	736000114	{"type":"claimed"}	\N	\N
5	38	5	1798623973.7434094	1869992398	{"type":"turn_started","turn":"977d610702bd0fd28416","compacts":true}	\N	977d610702bd0fd28416
5	39	5	1798623973.7441692	4136865811	{"type":"consulted","call":"","model":"scripted","usage":{}}	\N	\N
5	40	5	1798623973.7441692	3686024901	{"type":"compacted","summary":"I looked twice.","through":32,"kept":[{"number":1,"message":{"type":"user","text":"Look."}},{"number":2,"message":{"type":"user","text":"Again."}}],"turns":2,"calls":2,"count":2,"is_readable":true,"context_bytes":362,"tokens_before":2663,"tokens_after":972}	\N	\N
5	41	5	1798623973.7462962	2336009308	{"type":"erased","through":11}	\N	\N
5	42	5	1798623973.7465148	1117246416	{"type":"turn_ended","turn":"977d610702bd0fd28416","stop_reason":"end_turn","usage":{},"compacts":true}	\N	\N
\.


--
-- Data for Name: sessions; Type: TABLE DATA; Schema: libfx; Owner: -
--

COPY libfx.sessions (key, id, head, epoch, nonce, serial, held_until, delivery, due_at, rank, revision, info, agent, scope, parent, waiting_on, updated_at) FROM stdin;
1	cut	7	1	0	0	\N	\N	1798623973.6298122	0	1	{"id":"cut","agent":"default","parent":null,"created_at":1798623973.6187432,"updated_at":1798623973.621514,"title":"Go.","preview":"Go.","scope":null,"first_scope":null,"turns":1,"unfinished":1,"waits":{},"stop_reason":null,"usage":{},"failure":null}	default	\N	\N	\N	1798623973.621514
2	whole	53	4	0	0	\N	\N	\N	0	1	{"id":"whole","agent":"default","parent":null,"created_at":1798623973.656203,"updated_at":1798623973.6896148,"title":"Look: é 🙂","preview":"A number?","scope":"shop","first_scope":"shop","turns":2,"unfinished":0,"waits":{},"stop_reason":"end_turn","usage":{"input_tokens":7,"output_tokens":3,"cache_read_tokens":2},"failure":null}	default	8d9001d32c6a703d95921a77115050f33dd823d3f1730bd35215dcbecad6dc20	\N	user_message	1798623973.6896148
3	waiting	7	1	0	0	\N	\N	\N	0	1	{"id":"waiting","agent":"default","parent":null,"created_at":1798623973.6944244,"updated_at":1798623973.6969187,"title":"Go.","preview":"Go.","scope":null,"first_scope":null,"turns":1,"unfinished":1,"waits":{"call_eb0c7347a03c81a97fe6":"approval"},"stop_reason":null,"usage":{},"failure":null}	default	\N	\N	approval	1798623973.6969187
4	copy	23	1	0	0	\N	\N	\N	0	1	{"id":"copy","agent":"default","parent":null,"created_at":1798623973.707212,"updated_at":1798623973.7110322,"title":"Go.","preview":"Go.","scope":null,"first_scope":null,"turns":1,"unfinished":0,"waits":{},"stop_reason":"end_turn","usage":{},"failure":null}	default	\N	\N	user_message	1798623973.7110322
5	compacted	42	5	0	0	\N	\N	\N	0	1	{"id":"compacted","agent":"default","parent":null,"created_at":1798623973.7182717,"updated_at":1798623973.7465148,"title":"Look.","preview":"Again.","scope":null,"first_scope":null,"turns":2,"unfinished":0,"waits":{},"stop_reason":"end_turn","usage":{},"failure":null}	default	\N	\N	user_message	1798623973.7465148
\.


--
-- Name: pgqueuer_id_seq; Type: SEQUENCE SET; Schema: libfx; Owner: -
--

SELECT pg_catalog.setval('libfx.pgqueuer_id_seq', 1, true);


--
-- Name: pgqueuer_log_id_seq; Type: SEQUENCE SET; Schema: libfx; Owner: -
--

SELECT pg_catalog.setval('libfx.pgqueuer_log_id_seq', 1, false);


--
-- Name: pgqueuer_schedules_id_seq; Type: SEQUENCE SET; Schema: libfx; Owner: -
--

SELECT pg_catalog.setval('libfx.pgqueuer_schedules_id_seq', 1, false);


--
-- Name: pgqueuer_statistics_id_seq; Type: SEQUENCE SET; Schema: libfx; Owner: -
--

SELECT pg_catalog.setval('libfx.pgqueuer_statistics_id_seq', 1, false);


--
-- Name: sessions_key_seq; Type: SEQUENCE SET; Schema: libfx; Owner: -
--

SELECT pg_catalog.setval('libfx.sessions_key_seq', 5, true);


--
-- Name: blobs blobs_pkey; Type: CONSTRAINT; Schema: libfx; Owner: -
--

ALTER TABLE ONLY libfx.blobs
    ADD CONSTRAINT blobs_pkey PRIMARY KEY (session, name);


--
-- Name: checkpoints checkpoints_pkey; Type: CONSTRAINT; Schema: libfx; Owner: -
--

ALTER TABLE ONLY libfx.checkpoints
    ADD CONSTRAINT checkpoints_pkey PRIMARY KEY (session);


--
-- Name: ledger ledger_pkey; Type: CONSTRAINT; Schema: libfx; Owner: -
--

ALTER TABLE ONLY libfx.ledger
    ADD CONSTRAINT ledger_pkey PRIMARY KEY (agent, minute, model, writer);


--
-- Name: pgqueuer_log pgqueuer_log_pkey; Type: CONSTRAINT; Schema: libfx; Owner: -
--

ALTER TABLE ONLY libfx.pgqueuer_log
    ADD CONSTRAINT pgqueuer_log_pkey PRIMARY KEY (id);


--
-- Name: pgqueuer pgqueuer_pkey; Type: CONSTRAINT; Schema: libfx; Owner: -
--

ALTER TABLE ONLY libfx.pgqueuer
    ADD CONSTRAINT pgqueuer_pkey PRIMARY KEY (id);


--
-- Name: pgqueuer_schedules pgqueuer_schedules_expression_entrypoint_key; Type: CONSTRAINT; Schema: libfx; Owner: -
--

ALTER TABLE ONLY libfx.pgqueuer_schedules
    ADD CONSTRAINT pgqueuer_schedules_expression_entrypoint_key UNIQUE (expression, entrypoint);


--
-- Name: pgqueuer_schedules pgqueuer_schedules_pkey; Type: CONSTRAINT; Schema: libfx; Owner: -
--

ALTER TABLE ONLY libfx.pgqueuer_schedules
    ADD CONSTRAINT pgqueuer_schedules_pkey PRIMARY KEY (id);


--
-- Name: pgqueuer_statistics pgqueuer_statistics_pkey; Type: CONSTRAINT; Schema: libfx; Owner: -
--

ALTER TABLE ONLY libfx.pgqueuer_statistics
    ADD CONSTRAINT pgqueuer_statistics_pkey PRIMARY KEY (id);


--
-- Name: records records_pkey; Type: CONSTRAINT; Schema: libfx; Owner: -
--

ALTER TABLE ONLY libfx.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (session, "position");


--
-- Name: sessions sessions_pkey; Type: CONSTRAINT; Schema: libfx; Owner: -
--

ALTER TABLE ONLY libfx.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (id);


--
-- Name: pgqueuer_ep_ea_idx; Type: INDEX; Schema: libfx; Owner: -
--

CREATE INDEX pgqueuer_ep_ea_idx ON libfx.pgqueuer USING btree (entrypoint, execute_after) WHERE (status = 'queued'::libfx.pgqueuer_status);


--
-- Name: pgqueuer_log_created; Type: INDEX; Schema: libfx; Owner: -
--

CREATE INDEX pgqueuer_log_created ON libfx.pgqueuer_log USING btree (created);


--
-- Name: pgqueuer_log_job_id_status; Type: INDEX; Schema: libfx; Owner: -
--

CREATE INDEX pgqueuer_log_job_id_status ON libfx.pgqueuer_log USING btree (job_id, created DESC);


--
-- Name: pgqueuer_log_not_aggregated; Type: INDEX; Schema: libfx; Owner: -
--

CREATE INDEX pgqueuer_log_not_aggregated ON libfx.pgqueuer_log USING btree ((1)) WHERE (NOT aggregated);


--
-- Name: pgqueuer_log_status; Type: INDEX; Schema: libfx; Owner: -
--

CREATE INDEX pgqueuer_log_status ON libfx.pgqueuer_log USING btree (status);


--
-- Name: pgqueuer_picked_heartbeat_idx; Type: INDEX; Schema: libfx; Owner: -
--

CREATE INDEX pgqueuer_picked_heartbeat_idx ON libfx.pgqueuer USING btree (heartbeat) WHERE (status = 'picked'::libfx.pgqueuer_status);


--
-- Name: pgqueuer_picked_slot_idx; Type: INDEX; Schema: libfx; Owner: -
--

CREATE UNIQUE INDEX pgqueuer_picked_slot_idx ON libfx.pgqueuer USING btree (entrypoint, slot) WHERE ((status = 'picked'::libfx.pgqueuer_status) AND (slot IS NOT NULL));


--
-- Name: pgqueuer_queue_manager_id_idx; Type: INDEX; Schema: libfx; Owner: -
--

CREATE INDEX pgqueuer_queue_manager_id_idx ON libfx.pgqueuer USING btree (queue_manager_id) WHERE (queue_manager_id IS NOT NULL);


--
-- Name: pgqueuer_statistics_unique_count; Type: INDEX; Schema: libfx; Owner: -
--

CREATE UNIQUE INDEX pgqueuer_statistics_unique_count ON libfx.pgqueuer_statistics USING btree (priority, date_trunc('sec'::text, timezone('UTC'::text, created)), status, entrypoint);


--
-- Name: pgqueuer_unique_dedupe_key; Type: INDEX; Schema: libfx; Owner: -
--

CREATE UNIQUE INDEX pgqueuer_unique_dedupe_key ON libfx.pgqueuer USING btree (dedupe_key) WHERE ((status = ANY (ARRAY['queued'::libfx.pgqueuer_status, 'picked'::libfx.pgqueuer_status])) AND (dedupe_key IS NOT NULL));


--
-- Name: pgqueuer_updated_id_id1_idx; Type: INDEX; Schema: libfx; Owner: -
--

CREATE INDEX pgqueuer_updated_id_id1_idx ON libfx.pgqueuer USING btree (updated, id DESC) INCLUDE (id) WHERE (status = 'picked'::libfx.pgqueuer_status);


--
-- Name: records_by_input; Type: INDEX; Schema: libfx; Owner: -
--

CREATE UNIQUE INDEX records_by_input ON libfx.records USING btree (session, input) WHERE (input IS NOT NULL);


--
-- Name: records_by_turn; Type: INDEX; Schema: libfx; Owner: -
--

CREATE INDEX records_by_turn ON libfx.records USING btree (session, "position") WHERE (turn IS NOT NULL);


--
-- Name: sessions_by_parent; Type: INDEX; Schema: libfx; Owner: -
--

CREATE INDEX sessions_by_parent ON libfx.sessions USING btree (parent, updated_at, id) WHERE (parent IS NOT NULL);


--
-- Name: sessions_by_scope; Type: INDEX; Schema: libfx; Owner: -
--

CREATE INDEX sessions_by_scope ON libfx.sessions USING btree (scope, updated_at, id) WHERE (scope IS NOT NULL);


--
-- Name: sessions_by_time; Type: INDEX; Schema: libfx; Owner: -
--

CREATE INDEX sessions_by_time ON libfx.sessions USING btree (updated_at, id);


--
-- Name: sessions_by_wait; Type: INDEX; Schema: libfx; Owner: -
--

CREATE INDEX sessions_by_wait ON libfx.sessions USING btree (waiting_on, updated_at, id) WHERE (waiting_on IS NOT NULL);


--
-- Name: pgqueuer_log lighten_pick; Type: TRIGGER; Schema: libfx; Owner: -
--

CREATE TRIGGER lighten_pick BEFORE INSERT ON libfx.pgqueuer_log FOR EACH ROW EXECUTE FUNCTION libfx.lighten_pick();


--
-- PostgreSQL database dump complete
--


