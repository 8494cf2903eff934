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
2	39	\\x78013d90518f82301084ffcb3e13831e51e157dcbb3164b5ab692c2db65b3d43f8ef3785dcbd403ab3d3fda613dd421c58a9db5634f043227513bd24261b3c75546fb69b9a6005230ee7748d76543190340497a83b11a7479f139215991cf9e2a47fb3551c5d080ffc46fee01b854d5f427d94945df1dfd1aa403321d179ae2829ab14803124ab0bc1575bd18277688ffbddb1adf79ba6ddd54d7ba8e8992563fc74064c8ec0f5d9b9b228e541b0057e42b3551d1d636282fbb26b39342e0b334a105fd5be04488a36a5d544d7e0553cf2f4bdf0ffcf8ee28df5779a0bf23db2d71200c420038a7413642e2f80675af4e5a61fed2f1f15f8edb6a94822a7e24fa49f1125fe04646f6c5d8ed05670c303dfd7abe6f91758e38fc1
\.


--
-- Data for Name: ledger; Type: TABLE DATA; Schema: libfx; Owner: -
--

COPY libfx.ledger (agent, minute, model, writer, requests, unpriced, estimated, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, reasoning_tokens, known_cost) FROM stdin;
default	29977148		-1906419958	13	13	0	7	3	2	0	0	0
default	29977148	scripted	-1906419958	3	3	0	0	0	0	0	0	0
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
1	0	\N	2026-12-30 11:08:27.388328+00	2026-12-30 11:08:27.388328+00	2026-12-30 11:08:27.388328+00	2026-12-30 11:08:26.424242+00	queued	default	cut	\\x637574	\N	0	\N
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
1	1	0	1798628906.4106762	2679476156	{"type":"created","agent":"default"}	\N	\N
1	2	0	1798628906.4110017	2595891284	{"type":"prompt","id":"m1","content":[{"type":"text","text":"Go."}],"settings":{}}	m1	\N
1	3	1	1798628906.4141214	971786612	{"type":"claimed"}	\N	\N
1	4	1	1798628906.4141214	3539620287	{"type":"turn_started","turn":"m1"}	\N	m1
1	5	1	1798628906.415062	94698276	{"type":"call_requested","call":"call_765938dc8e94d14cf8c0","name":"pay","arguments":"{\\"cents\\":1}","effect":"non_idempotent_write","writes":true}	\N	\N
1	6	1	1798628906.415062	3381611378	{"type":"replied","usage":{}}	\N	\N
1	7	1	1798628906.4191718	2349491170	{"type":"call_started","call":"call_765938dc8e94d14cf8c0","effect":"non_idempotent_write"}	\N	\N
2	1	0	1798628906.453941	1589750492	{"type":"created","agent":"default"}	\N	\N
2	2	0	1798628906.4543447	1765908848	{"type":"prompt","id":"m1","content":[{"type":"text","text":"Look: é 🙂"},{"type":"resource","uri":"file:///a.log","text":"log"},{"type":"image","sha256":"c22bb21fdf21870bbad623578e4948ae0458f107b177f37da1043ea9b8b11548","mime_type":"image/png","size_bytes":21,"uri":"sha256/c22bb21fdf21870bbad623578e4948ae0458f107b177f37da1043ea9b8b11548"}],"context":{"user":"ada"},"settings":{"instructions":"Be brief."},"scope":"shop"}	m1	\N
2	3	1	1798628906.4583948	4029671223	{"type":"claimed"}	\N	\N
2	4	1	1798628906.4583948	1325074689	{"type":"turn_started","turn":"m1"}	\N	m1
2	5	1	1798628906.4598973	1519845164	{"type":"model_failed","error":{"name":"ModelError","message":"Busy.","code":"FX_MODEL_FAILED"},"attempt_limit":3,"delay":0.0,"spent":0.0006847381591796875}	\N	\N
2	6	1	1798628906.4604661	2769653318	{"type":"wrote","text":"Looking."}	\N	\N
2	7	1	1798628906.4604661	2604685345	{"type":"call_requested","call":"call_a1d6d60cfab154ea44ff","name":"look","arguments":"{}"}	\N	\N
2	8	1	1798628906.4604661	1992336074	{"type":"call_requested","call":"call_20da090552cb228f07b4","name":"write_todos","arguments":"{\\"todos\\":[{\\"content\\":\\"Pay\\",\\"status\\":\\"pending\\"}]}","effect":"idempotent_write","writes":true}	\N	\N
2	9	1	1798628906.4604661	2748787031	{"type":"replied","usage":{"input_tokens":7,"output_tokens":3,"cache_read_tokens":2}}	\N	\N
2	10	1	1798628906.4645932	1630868131	{"type":"call_started","call":"call_a1d6d60cfab154ea44ff"}	\N	\N
2	11	1	1798628906.4645932	2652192898	{"type":"call_printed","call":"call_a1d6d60cfab154ea44ff","text":"looking"}	\N	\N
2	12	1	1798628906.4645932	1271844973	{"type":"call_ended","call":"call_a1d6d60cfab154ea44ff","name":"look","content":"line 0\\nline 1\\nline 2\\nline 3\\nline 4\\nline 5\\nline 6\\nline 7\\nline 8\\nline 9\\nline 10\\nline 11\\nline 12\\nline 13\\nline 14\\nline 15\\nline 16\\n[... 2339 bytes left out ...]\\nline 286\\nline 287\\nline 288\\nline 289\\nline 290\\nline 291\\nline 292\\nline 293\\nline 294\\nline 295\\nline 296\\nline 297\\nline 298\\nline 299\\n\\n[This result has 2590 bytes. To search or read it, call read_tool_result with handle \\"result-f087dedda252\\".]","detail":{"lines":300},"images":[{"type":"image","sha256":"70dbd5ecd3192fada20d405cd0ba1fa670710f663394aa4128c75a756a2da094","mime_type":"image/png","size_bytes":21,"uri":"sha256/70dbd5ecd3192fada20d405cd0ba1fa670710f663394aa4128c75a756a2da094"}]}	\N	\N
2	13	1	1798628906.4653056	4136843287	{"type":"call_started","call":"call_20da090552cb228f07b4","effect":"idempotent_write"}	\N	\N
2	14	1	1798628906.467134	3330768072	{"type":"plan_changed","plan":{"revision":1,"status":"active","tasks":[{"content":"Pay","status":"pending"}]}}	\N	\N
2	15	1	1798628906.467134	389663736	{"type":"call_ended","call":"call_20da090552cb228f07b4","name":"write_todos","content":"The plan is saved: revision 1, active."}	\N	\N
2	16	1	1798628906.467922	1642814097	{"type":"call_requested","call":"call_1220e1f875991822eef9","name":"ask_user","arguments":"{\\"question\\":\\"Which?\\",\\"choices\\":[\\"a\\",\\"b\\"]}","effect":"idempotent_write","writes":true}	\N	\N
2	17	1	1798628906.467922	4191554056	{"type":"replied","usage":{}}	\N	\N
2	18	1	1798628906.4684706	3095490281	{"type":"call_started","call":"call_1220e1f875991822eef9","effect":"idempotent_write"}	\N	\N
2	19	1	1798628906.4693947	3563134478	{"type":"wait_began","call":"call_1220e1f875991822eef9","id":"a5378ad8d1fb5e1b9d62","kind":"question","name":"ask_user","text":"Which?","choices":["a","b"]}	\N	\N
2	20	0	1798628906.475667	2237626693	{"type":"answer","id":"answer:a5378ad8d1fb5e1b9d62","wait":"a5378ad8d1fb5e1b9d62","verdict":"answered","text":"a"}	answer:a5378ad8d1fb5e1b9d62	\N
2	21	2	1798628906.4784071	3728974631	{"type":"claimed"}	\N	\N
2	22	2	1798628906.4787188	1162407290	{"type":"wait_ended","call":"call_1220e1f875991822eef9","id":"a5378ad8d1fb5e1b9d62","kind":"question","verdict":"answered","text":"a"}	\N	\N
2	23	2	1798628906.4798522	3155236774	{"type":"call_started","call":"call_1220e1f875991822eef9","effect":"idempotent_write"}	\N	\N
2	24	2	1798628906.4812477	3506097174	{"type":"call_ended","call":"call_1220e1f875991822eef9","name":"ask_user","content":"a"}	\N	\N
2	25	2	1798628906.482142	3412511234	{"type":"call_requested","call":"call_ba3ad4cdff6d66299248","name":"durable_wait","arguments":"{\\"duration_seconds\\":600,\\"reason\\":\\"Later.\\"}","effect":"idempotent_write","writes":true}	\N	\N
2	26	2	1798628906.482142	1598991462	{"type":"replied","usage":{}}	\N	\N
2	27	2	1798628906.4826303	1384429999	{"type":"call_started","call":"call_ba3ad4cdff6d66299248","effect":"idempotent_write"}	\N	\N
2	28	2	1798628906.4834578	805484848	{"type":"wait_began","call":"call_ba3ad4cdff6d66299248","id":"f93604fe3d74c20fd879","kind":"timer","until":1798629506.4833536,"text":"Later."}	\N	\N
2	29	0	1798628906.484645	974518144	{"type":"prompt","id":"m2","content":[{"type":"text","text":"Never."}],"context":{"user":"ada"},"settings":{"instructions":"Be brief."},"scope":"shop"}	m2	\N
2	30	0	1798628906.4856403	3941232022	{"type":"cancel","id":"07ef2777213b22b2f04e","turn":"m2"}	07ef2777213b22b2f04e	\N
2	31	0	1798628906.48671	3628161748	{"type":"steer","id":"0966c17751f9717f732a","content":[{"type":"text","text":"Stop waiting."}],"context":{"user":"ada"},"settings":{"instructions":"Be brief."},"scope":"shop"}	0966c17751f9717f732a	\N
2	32	3	1798628906.4878747	2303210350	{"type":"claimed"}	\N	\N
2	33	3	1798628906.4886198	91868566	{"type":"turn_ended","turn":"m2","stop_reason":"cancelled"}	\N	\N
2	34	3	1798628906.4894824	1581816000	{"type":"wait_ended","call":"call_ba3ad4cdff6d66299248","id":"f93604fe3d74c20fd879","kind":"timer","verdict":"steered"}	\N	\N
2	35	3	1798628906.490473	2714536235	{"type":"call_ended","call":"call_ba3ad4cdff6d66299248","name":"durable_wait","content":"{\\"error\\":{\\"type\\":\\"rejected\\",\\"tool_name\\":\\"durable_wait\\",\\"message\\":\\"The user sent a new message while this call was waiting, so it went no further.\\",\\"reason\\":\\"steered\\",\\"suggestion\\":\\"Read that message, and send this call again only if it is still wanted.\\"}}","status":"rejected"}	\N	\N
2	36	3	1798628906.4907546	3246032722	{"type":"steer_placed","steer":"0966c17751f9717f732a"}	\N	\N
2	37	3	1798628906.4917269	3334428032	{"type":"wrote","text":"Looked."}	\N	\N
2	38	3	1798628906.4917269	599961090	{"type":"replied","usage":{}}	\N	\N
2	39	3	1798628906.4920497	2408028970	{"type":"turn_ended","turn":"m1","stop_reason":"end_turn","usage":{"input_tokens":7,"output_tokens":3,"cache_read_tokens":2}}	\N	\N
2	40	0	1798628906.49558	1606144745	{"type":"prompt","id":"d05de4a26e65e864898f","content":[{"type":"text","text":"A number?"}],"context":{"user":"ada"},"settings":{"instructions":"Be brief."},"scope":"shop","output_schema":{"type":"object","properties":{"answer":{"type":"integer"}},"required":["answer"],"additionalProperties":false}}	d05de4a26e65e864898f	\N
2	41	3	1798628906.4970505	2049064290	{"type":"turn_started","turn":"d05de4a26e65e864898f"}	\N	d05de4a26e65e864898f
2	42	3	1798628906.4977648	1518690089	{"type":"wrote","text":"No type."}	\N	\N
2	43	3	1798628906.4977648	3045130748	{"type":"replied","usage":{}}	\N	\N
2	44	3	1798628906.4981086	764400084	{"type":"reminded","text":"[Give your answer by calling final_output.]"}	\N	\N
2	45	3	1798628906.498563	3477956887	{"type":"call_requested","call":"call_d91b7674ee8b87ff1a1e","name":"final_output","arguments":"{\\"answer\\":7}"}	\N	\N
2	46	3	1798628906.498563	633131173	{"type":"replied","usage":{}}	\N	\N
2	47	3	1798628906.499135	741985342	{"type":"call_started","call":"call_d91b7674ee8b87ff1a1e"}	\N	\N
2	48	3	1798628906.499135	1311157817	{"type":"call_ended","call":"call_d91b7674ee8b87ff1a1e","name":"final_output","content":"Accepted."}	\N	\N
2	49	3	1798628906.4994364	3654994035	{"type":"turn_ended","turn":"d05de4a26e65e864898f","stop_reason":"end_turn","usage":{}}	\N	\N
2	50	0	1798628906.5007534	4275723308	{"type":"memo","kind":"note","data":{"kept":true},"id":"3fb152cf93ff9dd7ba84"}	3fb152cf93ff9dd7ba84	\N
2	51	0	1798628906.502619	612254422	{"type":"resume","id":"744efa8d49734c305c4a","context":{"user":"ada"}}	744efa8d49734c305c4a	\N
2	52	4	1798628906.5036275	4104646218	{"type":"claimed"}	\N	\N
2	53	4	1798628906.5041611	3725429152	{"type":"nothing_to_resume","request":"744efa8d49734c305c4a"}	\N	\N
3	1	0	1798628906.504713	4136817648	{"type":"created","agent":"default"}	\N	\N
3	2	0	1798628906.5047553	2072630045	{"type":"prompt","id":"m1","content":[{"type":"text","text":"Go."}],"settings":{}}	m1	\N
3	3	1	1798628906.5064666	3059370355	{"type":"claimed"}	\N	\N
3	4	1	1798628906.5064666	2270557048	{"type":"turn_started","turn":"m1"}	\N	m1
3	5	1	1798628906.5071073	1833456507	{"type":"call_requested","call":"call_ad69e6ba28347bc52093","name":"pay","arguments":"{\\"cents\\":500}","effect":"non_idempotent_write","writes":true}	\N	\N
3	6	1	1798628906.5071073	1521446849	{"type":"replied","usage":{}}	\N	\N
3	7	1	1798628906.5076938	1699655975	{"type":"wait_began","call":"call_ad69e6ba28347bc52093","id":"b191e950a47b5f110f94","kind":"approval","name":"pay","input":{"cents":500}}	\N	\N
4	1	0	1798628906.5258756	207103860	{"type":"created","agent":"default"}	\N	\N
4	2	0	1798628906.5258756	1486752064	{"type":"copied","message":{"type":"user","text":"Look: é 🙂\\n\\n<resource uri=\\"file:///a.log\\">\\nlog\\n</resource>","images":[{"type":"image","sha256":"c22bb21fdf21870bbad623578e4948ae0458f107b177f37da1043ea9b8b11548","mime_type":"image/png","size_bytes":21,"uri":"sha256/c22bb21fdf21870bbad623578e4948ae0458f107b177f37da1043ea9b8b11548"}]}}	\N	\N
4	3	0	1798628906.5258756	419413449	{"type":"copied","message":{"type":"assistant","text":"Looking.","calls":[{"name":"look","arguments":"{}","id":"call_a1d6d60cfab154ea44ff"},{"name":"write_todos","arguments":"{\\"todos\\":[{\\"content\\":\\"Pay\\",\\"status\\":\\"pending\\"}]}","id":"call_20da090552cb228f07b4"}]}}	\N	\N
4	4	0	1798628906.5258756	2551764242	{"type":"copied","message":{"type":"tool","text":"line 0\\nline 1\\nline 2\\nline 3\\nline 4\\nline 5\\nline 6\\nline 7\\nline 8\\nline 9\\nline 10\\nline 11\\nline 12\\nline 13\\nline 14\\nline 15\\nline 16\\n[... 2339 bytes left out ...]\\nline 286\\nline 287\\nline 288\\nline 289\\nline 290\\nline 291\\nline 292\\nline 293\\nline 294\\nline 295\\nline 296\\nline 297\\nline 298\\nline 299\\n\\n[This result has 2590 bytes. To search or read it, call read_tool_result with handle \\"result-f087dedda252\\".]","call_id":"call_a1d6d60cfab154ea44ff","name":"look","detail":{"lines":300},"images":[{"type":"image","sha256":"70dbd5ecd3192fada20d405cd0ba1fa670710f663394aa4128c75a756a2da094","mime_type":"image/png","size_bytes":21,"uri":"sha256/70dbd5ecd3192fada20d405cd0ba1fa670710f663394aa4128c75a756a2da094"}]}}	\N	\N
4	5	0	1798628906.5258756	1769937873	{"type":"copied","message":{"type":"tool","text":"The plan is saved: revision 1, active.","call_id":"call_20da090552cb228f07b4","name":"write_todos"}}	\N	\N
4	6	0	1798628906.5258756	1949282584	{"type":"copied","message":{"type":"assistant","text":"","calls":[{"name":"ask_user","arguments":"{\\"question\\":\\"Which?\\",\\"choices\\":[\\"a\\",\\"b\\"]}","id":"call_1220e1f875991822eef9"}]}}	\N	\N
4	7	0	1798628906.5258756	295092431	{"type":"copied","message":{"type":"tool","text":"a","call_id":"call_1220e1f875991822eef9","name":"ask_user"}}	\N	\N
4	8	0	1798628906.5258756	2901871845	{"type":"copied","message":{"type":"assistant","text":"","calls":[{"name":"durable_wait","arguments":"{\\"duration_seconds\\":600,\\"reason\\":\\"Later.\\"}","id":"call_ba3ad4cdff6d66299248"}]}}	\N	\N
4	9	0	1798628906.5258756	1582431168	{"type":"copied","message":{"type":"tool","text":"{\\"error\\":{\\"type\\":\\"rejected\\",\\"tool_name\\":\\"durable_wait\\",\\"message\\":\\"The user sent a new message while this call was waiting, so it went no further.\\",\\"reason\\":\\"steered\\",\\"suggestion\\":\\"Read that message, and send this call again only if it is still wanted.\\"}}","call_id":"call_ba3ad4cdff6d66299248","name":"durable_wait","status":"rejected"}}	\N	\N
4	10	0	1798628906.5258756	584011862	{"type":"copied","message":{"type":"user","text":"Stop waiting."}}	\N	\N
4	11	0	1798628906.5258756	2089275723	{"type":"copied","message":{"type":"assistant","text":"Looked."}}	\N	\N
4	12	0	1798628906.5258756	2069030205	{"type":"copied","message":{"type":"user","text":"A number?"}}	\N	\N
4	13	0	1798628906.5258756	3677659663	{"type":"copied","message":{"type":"assistant","text":"No type."}}	\N	\N
4	14	0	1798628906.5258756	1120244666	{"type":"copied","message":{"type":"user","text":"[Give your answer by calling final_output.]"}}	\N	\N
4	15	0	1798628906.5258756	3317400889	{"type":"copied","message":{"type":"assistant","text":"","calls":[{"name":"final_output","arguments":"{\\"answer\\":7}","id":"call_d91b7674ee8b87ff1a1e"}]}}	\N	\N
4	16	0	1798628906.5258756	3275118509	{"type":"copied","message":{"type":"tool","text":"Accepted.","call_id":"call_d91b7674ee8b87ff1a1e","name":"final_output"}}	\N	\N
4	17	0	1798628906.5258756	3133281640	{"type":"plan_changed","plan":{"revision":1,"status":"active","tasks":[{"content":"Pay","status":"pending"}]}}	\N	\N
4	18	0	1798628906.526152	91502785	{"type":"prompt","id":"m1","content":[{"type":"text","text":"Go."}],"settings":{}}	m1	\N
4	19	1	1798628906.5288622	1761604684	{"type":"claimed"}	\N	\N
4	20	1	1798628906.5288622	1185710133	{"type":"turn_started","turn":"m1"}	\N	m1
4	21	1	1798628906.5302856	3289484946	{"type":"wrote","text":"Copied."}	\N	\N
4	22	1	1798628906.5302856	433998032	{"type":"replied","usage":{}}	\N	\N
4	23	1	1798628906.530723	2152091889	{"type":"turn_ended","turn":"m1","stop_reason":"end_turn","usage":{}}	\N	\N
5	1	0	1798628906.5367677	3537616745	{"type":"created","agent":"default"}	\N	\N
5	2	0	1798628906.5369065	4062523333	{"type":"prompt","id":"3489edf3686ae2852317","content":[{"type":"text","text":"[Erased: it was older than the session keeps.]"}],"settings":{}}	3489edf3686ae2852317	\N
5	3	1	1798628906.5398347	3546419610	{"type":"claimed"}	\N	\N
5	4	1	1798628906.5398347	1394772416	{"type":"turn_started","turn":"3489edf3686ae2852317"}	\N	3489edf3686ae2852317
5	5	1	1798628906.5406475	3847685377	{"type":"call_requested","call":"call_caa3619f3d63ef047efc","name":"look","arguments":"{}"}	\N	\N
5	6	1	1798628906.5406475	797858744	{"type":"replied","usage":{}}	\N	\N
5	7	1	1798628906.542528	3977745027	{"type":"call_started","call":"call_caa3619f3d63ef047efc"}	\N	\N
5	8	1	1798628906.542528	1258569516	{"type":"call_printed","call":"call_caa3619f3d63ef047efc","text":""}	\N	\N
5	9	1	1798628906.542528	2812708065	{"type":"call_ended","call":"call_caa3619f3d63ef047efc","name":"look","content":"[Erased: it was older than the session keeps.]"}	\N	\N
5	10	1	1798628906.543333	1768867011	{"type":"wrote","text":"Looked."}	\N	\N
5	11	1	1798628906.543333	3050853807	{"type":"replied","usage":{}}	\N	\N
5	12	1	1798628906.5436661	3710157935	{"type":"turn_ended","turn":"3489edf3686ae2852317","stop_reason":"end_turn","usage":{}}	\N	\N
5	13	0	1798628906.5453138	3060346991	{"type":"prompt","id":"57ec48cae6a8c65950c1","content":[{"type":"text","text":""}],"settings":{},"compacts":true}	57ec48cae6a8c65950c1	\N
5	14	2	1798628906.547166	3768957214	{"type":"claimed"}	\N	\N
5	15	2	1798628906.547166	3718029656	{"type":"turn_started","turn":"57ec48cae6a8c65950c1","compacts":true}	\N	57ec48cae6a8c65950c1
5	16	2	1798628906.5540712	3405774573	{"type":"consulted","call":"","model":"scripted","usage":{}}	\N	\N
5	17	2	1798628906.5540712	6399337	{"type":"compaction_failed","error":{"name":"ModelError","message":"The model wrote an empty summary.","code":"FX_SUMMARY_EMPTY"}}	\N	\N
5	18	2	1798628906.5546525	2690937354	{"type":"turn_ended","turn":"57ec48cae6a8c65950c1","stop_reason":"error","usage":{},"error":{"name":"ModelError","message":"The model wrote an empty summary.","code":"FX_SUMMARY_EMPTY"},"compacts":true}	\N	\N
5	19	0	1798628906.5560985	2136921632	{"type":"prompt","id":"cadadc55a4db3f2fd62c","content":[{"type":"text","text":"the lines"}],"settings":{},"compacts":true}	cadadc55a4db3f2fd62c	\N
5	20	3	1798628906.5583313	3186396781	{"type":"claimed"}	\N	\N
5	21	3	1798628906.5583313	127348036	{"type":"turn_started","turn":"cadadc55a4db3f2fd62c","compacts":true}	\N	cadadc55a4db3f2fd62c
5	22	3	1798628906.5593598	3321941567	{"type":"consulted","call":"","model":"scripted","usage":{}}	\N	\N
5	23	3	1798628906.5593598	2681283312	{"type":"compacted","summary":"I looked.","through":9,"kept":[{"number":1,"message":{"type":"user","text":"Look."}}],"turns":1,"calls":1,"is_readable":true,"context_bytes":335,"tokens_before":2502,"tokens_after":947}	\N	\N
5	24	3	1798628906.5618489	1146286992	{"type":"turn_ended","turn":"cadadc55a4db3f2fd62c","stop_reason":"end_turn","usage":{},"compacts":true}	\N	\N
5	25	0	1798628906.5631769	1915461565	{"type":"prompt","id":"765901713b18e38c60e4","content":[{"type":"text","text":"Again."}],"settings":{}}	765901713b18e38c60e4	\N
5	26	4	1798628906.5650513	2643084031	{"type":"claimed"}	\N	\N
5	27	4	1798628906.5650513	3223847958	{"type":"turn_started","turn":"765901713b18e38c60e4"}	\N	765901713b18e38c60e4
5	28	4	1798628906.5659566	185610734	{"type":"call_requested","call":"call_b75c501f55dceba66688","name":"look","arguments":"{}"}	\N	\N
5	29	4	1798628906.5659566	2143490805	{"type":"replied","usage":{}}	\N	\N
5	30	4	1798628906.5675442	4086478388	{"type":"call_started","call":"call_b75c501f55dceba66688"}	\N	\N
5	31	4	1798628906.5675442	3578094158	{"type":"call_printed","call":"call_b75c501f55dceba66688","text":"looking"}	\N	\N
5	32	4	1798628906.5675442	3982024593	{"type":"call_ended","call":"call_b75c501f55dceba66688","name":"look","content":"line 0\\nline 1\\nline 2\\nline 3\\nline 4\\nline 5\\nline 6\\nline 7\\nline 8\\nline 9\\nline 10\\nline 11\\nline 12\\nline 13\\nline 14\\nline 15\\nline 16\\n[... 2339 bytes left out ...]\\nline 286\\nline 287\\nline 288\\nline 289\\nline 290\\nline 291\\nline 292\\nline 293\\nline 294\\nline 295\\nline 296\\nline 297\\nline 298\\nline 299\\n\\n[This result has 2590 bytes. To search or read it, call read_tool_result with handle \\"result-f087dedda252\\".]","detail":{"lines":300},"images":[{"type":"image","sha256":"70dbd5ecd3192fada20d405cd0ba1fa670710f663394aa4128c75a756a2da094","mime_type":"image/png","size_bytes":21,"uri":"sha256/70dbd5ecd3192fada20d405cd0ba1fa670710f663394aa4128c75a756a2da094"}]}	\N	\N
5	33	4	1798628906.5682669	1279027298	{"type":"wrote","text":"Looked again."}	\N	\N
5	34	4	1798628906.5682669	1657778398	{"type":"replied","usage":{}}	\N	\N
5	35	4	1798628906.5686183	1891528582	{"type":"turn_ended","turn":"765901713b18e38c60e4","stop_reason":"end_turn","usage":{}}	\N	\N
5	36	0	1798628906.5701282	2041193913	{"type":"prompt","id":"0ea826bed21cde3e6b99","content":[{"type":"text","text":""}],"settings":{},"compacts":true}	0ea826bed21cde3e6b99	\N
5	37	5	1798628906.5724714	1167216512	{"type":"claimed"}	\N	\N
5	38	5	1798628906.5724714	3653461087	{"type":"turn_started","turn":"0ea826bed21cde3e6b99","compacts":true}	\N	0ea826bed21cde3e6b99
5	39	5	1798628906.573559	3020889155	{"type":"consulted","call":"","model":"scripted","usage":{}}	\N	\N
5	40	5	1798628906.573559	2623416438	{"type":"compacted","summary":"I looked twice.","through":32,"kept":[{"number":1,"message":{"type":"user","text":"Look."}},{"number":2,"message":{"type":"user","text":"Again."}}],"turns":2,"calls":2,"count":2,"is_readable":true,"context_bytes":362,"tokens_before":2663,"tokens_after":972}	\N	\N
5	41	5	1798628906.5763113	2671388639	{"type":"erased","through":11}	\N	\N
5	42	5	1798628906.5765827	3721302000	{"type":"turn_ended","turn":"0ea826bed21cde3e6b99","stop_reason":"end_turn","usage":{},"compacts":true}	\N	\N
\.


--
-- Data for Name: sessions; Type: TABLE DATA; Schema: libfx; Owner: -
--

COPY libfx.sessions (key, id, head, epoch, nonce, serial, held_until, delivery, due_at, rank, revision, info, agent, scope, parent, waiting_on, updated_at) FROM stdin;
1	cut	7	1	0	0	\N	\N	1798628906.4242418	0	1	{"id":"cut","agent":"default","parent":null,"created_at":1798628906.4105458,"updated_at":1798628906.4141214,"title":"Go.","preview":"Go.","scope":null,"first_scope":null,"turns":1,"unfinished":1,"waits":{},"stop_reason":null,"usage":{},"failure":null}	default	\N	\N	\N	1798628906.4141214
2	whole	53	4	0	0	\N	\N	\N	0	1	{"id":"whole","agent":"default","parent":null,"created_at":1798628906.453799,"updated_at":1798628906.4994364,"title":"Look: é 🙂","preview":"A number?","scope":"shop","first_scope":"shop","turns":2,"unfinished":0,"waits":{},"stop_reason":"end_turn","usage":{"input_tokens":7,"output_tokens":3,"cache_read_tokens":2},"failure":null}	default	8d9001d32c6a703d95921a77115050f33dd823d3f1730bd35215dcbecad6dc20	\N	user_message	1798628906.4994364
3	waiting	7	1	0	0	\N	\N	\N	0	1	{"id":"waiting","agent":"default","parent":null,"created_at":1798628906.5046737,"updated_at":1798628906.5076938,"title":"Go.","preview":"Go.","scope":null,"first_scope":null,"turns":1,"unfinished":1,"waits":{"call_ad69e6ba28347bc52093":"approval"},"stop_reason":null,"usage":{},"failure":null}	default	\N	\N	approval	1798628906.5076938
4	copy	23	1	0	0	\N	\N	\N	0	1	{"id":"copy","agent":"default","parent":null,"created_at":1798628906.5257478,"updated_at":1798628906.530723,"title":"Go.","preview":"Go.","scope":null,"first_scope":null,"turns":1,"unfinished":0,"waits":{},"stop_reason":"end_turn","usage":{},"failure":null}	default	\N	\N	user_message	1798628906.530723
5	compacted	42	5	0	0	\N	\N	\N	0	1	{"id":"compacted","agent":"default","parent":null,"created_at":1798628906.5366426,"updated_at":1798628906.5765827,"title":"Look.","preview":"Again.","scope":null,"first_scope":null,"turns":2,"unfinished":0,"waits":{},"stop_reason":"end_turn","usage":{},"failure":null}	default	\N	\N	user_message	1798628906.5765827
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


