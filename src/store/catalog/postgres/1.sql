-- Version 1 of a cluster's catalog. A released script never changes: add the next beside it.
--
-- Each change is one call of a function, so a node that stalls holds no lock. The top bits of an id,
-- from bit 36, are the number of the node that gave it. A file is a segment's id, or a block's with
-- bit 63 set.

DO $$ BEGIN
    IF to_regnamespace('pyrometer') IS NULL THEN CREATE SCHEMA pyrometer; END IF;
END $$;

CREATE TABLE pyrometer.versions (version integer PRIMARY KEY);

CREATE TABLE pyrometer.cluster (
    id text NOT NULL,            -- the bucket's mark has it too
    has_bucket boolean NOT NULL, -- that mark has been written
    generation bigint NOT NULL   -- counts the calls of replace_bundles
);
INSERT INTO pyrometer.cluster VALUES (gen_random_uuid(), false, 0);

-- One row for each start of a node. Its files up to these ids can no longer be committed.
CREATE TABLE pyrometer.fences (
    node bigint GENERATED ALWAYS AS IDENTITY (MAXVALUE 134217727) PRIMARY KEY,
    segment bigint NOT NULL DEFAULT 0,
    block bigint NOT NULL DEFAULT 0
);

CREATE TABLE pyrometer.nodes (
    node bigint PRIMARY KEY,
    seen timestamptz NOT NULL,
    generation bigint NOT NULL, -- none of its queries reads an earlier one
    duties text[] NOT NULL
);

CREATE TABLE pyrometer.leases (
    duty text,
    shard integer,
    node bigint NOT NULL REFERENCES pyrometer.nodes ON DELETE CASCADE,
    PRIMARY KEY (duty, shard)
);

CREATE TABLE pyrometer.bundles (
    id bigint PRIMARY KEY,
    tenant text COLLATE "C" NOT NULL,
    service text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    first_ms bigint NOT NULL,
    last_ms bigint NOT NULL,
    written_ms bigint NOT NULL,
    kept_until_ms bigint NOT NULL,
    size bigint NOT NULL DEFAULT 0,
    index_len bigint NOT NULL DEFAULT 0,
    weight bigint NOT NULL DEFAULT 0,
    is_thinned boolean NOT NULL DEFAULT false,
    is_sealed boolean NOT NULL,
    parts bigint NOT NULL DEFAULT 0,
    shard integer NOT NULL GENERATED ALWAYS AS (hashtext(tenant || '/' || service) & 63) STORED
) WITH (fillfactor = 80);
CREATE INDEX ON pyrometer.bundles (tenant, service);
CREATE INDEX ON pyrometer.bundles (id) WHERE NOT is_sealed;

CREATE TABLE pyrometer.segments (id bigint PRIMARY KEY, size bigint NOT NULL, parts bigint NOT NULL);

CREATE TABLE pyrometer.parts (
    bundle bigint,
    segment bigint,
    part bytea NOT NULL,
    PRIMARY KEY (bundle, segment)
);

CREATE TABLE pyrometer.uploads (
    time_ns bigint,
    hash_low bigint,
    hash_high bigint,
    written_ms bigint NOT NULL,
    PRIMARY KEY (time_ns, hash_low, hash_high)
);

-- Files that are in no generation from this one on, and have yet to be removed.
CREATE TABLE pyrometer.doomed (file bigint PRIMARY KEY, generation bigint NOT NULL);

CREATE TABLE pyrometer.documents (
    tenant text COLLATE "C",
    kind text COLLATE "C",
    name text COLLATE "C",
    value bytea NOT NULL,
    time_ms bigint NOT NULL,
    blob bigint NOT NULL,
    blob_len bigint NOT NULL,
    serial bigint GENERATED ALWAYS AS IDENTITY,
    PRIMARY KEY (tenant, kind, name)
);

-- How far `admin migrate` has come with each store, and what state that was in.
CREATE TABLE pyrometer.imports (
    store text PRIMARY KEY,
    state text NOT NULL,
    done bigint NOT NULL,
    skipped bigint[] NOT NULL DEFAULT '{}' -- blocks that were damaged, and may yet be restored
);

CREATE FUNCTION pyrometer.block_file(id bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
AS 'SELECT id | (1::bigint << 63)';

CREATE FUNCTION pyrometer.require(condition boolean, otherwise text) RETURNS void
LANGUAGE plpgsql AS $$ BEGIN
    IF condition IS NOT TRUE THEN
        RAISE EXCEPTION USING ERRCODE = 'serialization_failure', MESSAGE = otherwise;
    END IF;
END $$;

CREATE FUNCTION pyrometer.be_durable() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
END $$;

CREATE FUNCTION pyrometer.commit_segment(
    new_segment bigint, new_size bigint, now_ms bigint, retries_since_ms bigint,
    ids bigint[], tenants text[], services text[], names text[],
    firsts bigint[], lasts bigint[], kept_untils bigint[], earlier_parts bigint[], new_parts bytea[],
    times bigint[], lows bigint[], highs bigint[]
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    done bigint;
BEGIN
    PERFORM pyrometer.be_durable();
    UPDATE pyrometer.fences SET segment = new_segment
    WHERE node = new_segment >> 36 AND segment < new_segment;
    PERFORM pyrometer.require(FOUND, 'the segment came too late');

    INSERT INTO pyrometer.uploads AS known
    SELECT DISTINCT *, now_ms FROM unnest(times, lows, highs) ORDER BY 1, 2, 3
    ON CONFLICT (time_ns, hash_low, hash_high)
    DO UPDATE SET written_ms = now_ms WHERE known.written_ms < retries_since_ms;
    GET DIAGNOSTICS done = ROW_COUNT;
    PERFORM pyrometer.require(
        done = (SELECT count(*) FROM (SELECT DISTINCT * FROM unnest(times, lows, highs)) AS keys),
        'another node stored one of the uploads');

    -- An epoch that has gone comes back here as a new row, with the wrong number of parts.
    WITH written AS (
        INSERT INTO pyrometer.bundles AS known
            (id, tenant, service, name, first_ms, last_ms, kept_until_ms, written_ms, is_sealed, parts)
        SELECT *, now_ms, false, 1
        FROM unnest(ids, tenants, services, names, firsts, lasts, kept_untils) ORDER BY 1
        ON CONFLICT (id) DO UPDATE SET
            first_ms = least(known.first_ms, excluded.first_ms),
            last_ms = greatest(known.last_ms, excluded.last_ms),
            kept_until_ms = greatest(known.kept_until_ms, excluded.kept_until_ms),
            written_ms = now_ms,
            parts = known.parts + 1
        WHERE NOT known.is_sealed
        RETURNING id, parts
    )
    SELECT count(*) INTO done FROM written JOIN unnest(ids, earlier_parts) AS sent (id, earlier)
    ON written.id = sent.id AND written.parts = sent.earlier + 1;
    PERFORM pyrometer.require(done = cardinality(ids), 'another node ended one of the epochs');

    INSERT INTO pyrometer.segments VALUES (new_segment, new_size, cardinality(ids));
    INSERT INTO pyrometer.parts (segment, bundle, part)
    SELECT new_segment, * FROM unnest(ids, new_parts);
END $$;

-- It locks in the order that commit_segment does.
CREATE FUNCTION pyrometer.seal(ids bigint[]) RETURNS void LANGUAGE sql AS $$
    UPDATE pyrometer.bundles SET is_sealed = true
    WHERE id IN (SELECT id FROM pyrometer.bundles WHERE id = ANY (ids) ORDER BY id FOR UPDATE)
$$;

CREATE FUNCTION pyrometer.replace_bundles(
    removed bigint[], ids bigint[], tenants text[], services text[], names text[],
    firsts bigint[], lasts bigint[], kept_untils bigint[], writtens bigint[],
    sizes bigint[], index_lens bigint[], weights bigint[], thinned bigint[]
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    new_generation bigint;
    done bigint;
BEGIN
    PERFORM pyrometer.be_durable();
    -- This also makes the calls take turns.
    UPDATE pyrometer.cluster SET generation = generation + 1 RETURNING generation INTO new_generation;
    IF cardinality(ids) > 0 THEN
        UPDATE pyrometer.fences SET block = (SELECT max(id) FROM unnest(ids) AS id)
        WHERE node = ids[1] >> 36 AND block < ALL (ids);
        PERFORM pyrometer.require(FOUND, 'the block came too late');
    END IF;

    WITH gone AS (
        DELETE FROM pyrometer.bundles WHERE id = ANY (removed) AND is_sealed RETURNING id, size
    ), doomed AS (
        INSERT INTO pyrometer.doomed
        SELECT pyrometer.block_file(id), new_generation FROM gone WHERE size > 0
    )
    SELECT count(*) INTO done FROM gone;
    PERFORM pyrometer.require(done = cardinality(removed), 'another node replaced one of the bundles');

    WITH gone AS (
        DELETE FROM pyrometer.parts WHERE bundle = ANY (removed) RETURNING segment
    ), losses AS (
        SELECT segment, count(*) AS lost FROM gone GROUP BY segment
    ), thinned_out AS (
        UPDATE pyrometer.segments SET parts = parts - lost FROM losses
        WHERE id = segment AND parts > lost
    ), emptied AS (
        DELETE FROM pyrometer.segments USING losses WHERE id = segment AND parts = lost RETURNING id
    )
    INSERT INTO pyrometer.doomed SELECT id, new_generation FROM emptied;

    INSERT INTO pyrometer.bundles (id, tenant, service, name, first_ms, last_ms, kept_until_ms,
                                   written_ms, size, index_len, weight, is_thinned, is_sealed)
    SELECT *, true FROM unnest(ids, tenants, services, names, firsts, lasts, kept_untils, writtens,
                               sizes, index_lens, weights, thinned::integer[]::boolean[]);
END $$;

-- Dooms those of a listing's files that the catalog lacks and never can have. A node that is alive
-- may be about to commit those beyond its fence, and the fence of any other is moved past them.
CREATE FUNCTION pyrometer.doom_strays(segment_ids bigint[], block_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    present bigint;
BEGIN
    PERFORM pyrometer.be_durable();
    SELECT generation INTO present FROM pyrometer.cluster FOR UPDATE;
    UPDATE pyrometer.fences AS fence
    SET segment = greatest(fence.segment, seen.segment), block = greatest(fence.block, seen.block)
    FROM (
        SELECT node, max(segment) AS segment, max(block) AS block FROM (
            SELECT id >> 36 AS node, id AS segment, 0 AS block FROM unnest(segment_ids) AS id
            UNION ALL SELECT id >> 36, 0, id FROM unnest(block_ids) AS id
        ) AS files GROUP BY node
    ) AS seen
    WHERE fence.node = seen.node AND (seen.segment > fence.segment OR seen.block > fence.block)
        AND NOT EXISTS (SELECT FROM pyrometer.nodes WHERE node = fence.node);

    INSERT INTO pyrometer.doomed
    SELECT file, present FROM unnest(segment_ids) AS file
    JOIN pyrometer.fences ON node = file >> 36 AND file <= segment
    WHERE NOT EXISTS (SELECT FROM pyrometer.segments WHERE id = file)
    UNION ALL
    SELECT pyrometer.block_file(file), present FROM unnest(block_ids) AS file
    JOIN pyrometer.fences ON node = file >> 36 AND file <= block
    WHERE NOT EXISTS (SELECT FROM pyrometer.bundles WHERE id = file)
    ON CONFLICT DO NOTHING;
END $$;

-- Gives the generation, and then for each duty the shards that the node may work on, as bits. Each
-- shard is meant for the node that hashes highest with it, so few move when one comes or goes. It
-- moves once its holder has said that it no longer uses it, or has been silent for the lease's time.
CREATE FUNCTION pyrometer.beat(
    me bigint, oldest_generation bigint, my_duties text[], in_use bigint[],
    lease_ms bigint, forget_ms bigint
) RETURNS SETOF bigint LANGUAGE plpgsql AS $$
DECLARE
    lapsed timestamptz;
    wanted bigint;
BEGIN
    PERFORM pyrometer.be_durable();
    LOCK pyrometer.leases IN EXCLUSIVE MODE;
    lapsed := clock_timestamp() - lease_ms * interval '1 ms';
    INSERT INTO pyrometer.nodes VALUES (me, clock_timestamp(), oldest_generation, my_duties)
    ON CONFLICT (node) DO UPDATE SET seen = excluded.seen, generation = excluded.generation;
    DELETE FROM pyrometer.nodes WHERE seen < clock_timestamp() - forget_ms * interval '1 ms';
    DELETE FROM pyrometer.leases WHERE node IN (SELECT node FROM pyrometer.nodes WHERE seen < lapsed);
    RETURN QUERY SELECT generation FROM pyrometer.cluster;

    FOR i IN 1 .. cardinality(my_duties) LOOP
        SELECT coalesce(bit_or(1::bigint << shard), 0) INTO wanted FROM generate_series(0, 63) AS shard
        WHERE NOT EXISTS (
            SELECT FROM pyrometer.nodes WHERE seen >= lapsed AND my_duties[i] = ANY (duties)
                AND hashint8extended(node, shard) > hashint8extended(me, shard)
        );
        DELETE FROM pyrometer.leases
        WHERE duty = my_duties[i] AND node = me AND ((wanted | in_use[i]) >> shard) & 1 = 0;
        INSERT INTO pyrometer.leases
        SELECT my_duties[i], shard, me FROM generate_series(0, 63) AS shard
        WHERE (wanted >> shard) & 1 = 1 ON CONFLICT DO NOTHING;
        RETURN QUERY SELECT coalesce(bit_or(1::bigint << shard), 0) & wanted FROM pyrometer.leases
        WHERE duty = my_duties[i] AND node = me;
    END LOOP;
END $$;

CREATE FUNCTION pyrometer.change_documents(
    tenants text[], kinds text[], names text[], new_values bytea[], times bigint[],
    blobs bigint[], blob_lens bigint[], former_blobs bigint[], removals bigint[]
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    former bigint;
BEGIN
    PERFORM pyrometer.be_durable();
    LOCK pyrometer.documents IN EXCLUSIVE MODE;
    FOR i IN 1 .. cardinality(names) LOOP
        DELETE FROM pyrometer.documents WHERE (tenant, kind, name) = (tenants[i], kinds[i], names[i])
        RETURNING blob INTO former;
        PERFORM pyrometer.require(coalesce(former, 0) = former_blobs[i],
                                  'another node changed the document');
        INSERT INTO pyrometer.documents
        SELECT tenants[i], kinds[i], names[i], new_values[i], times[i], blobs[i], blob_lens[i]
        WHERE removals[i] = 0;
    END LOOP;
END $$;
