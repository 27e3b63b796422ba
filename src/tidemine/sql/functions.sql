-- The counting functions of functions.py, for PostgreSQL. Cells and candidates arrive in ascending
-- order. Everything is made in pg_temp, and vanishes when the transaction is rolled back.

CREATE FUNCTION pg_temp.tidemine_pairs(cells bigint[], fewest bigint, items bigint, length bigint)
RETURNS bigint[] LANGUAGE plpgsql STRICT AS $$
DECLARE
    width int := items;
    stripe int := greatest(1, 16777216 / width);  -- the lower items whose counters are held at once
    found bigint[] := '{}';
    counts int[]; held int[] := '{}'; size int; basket bigint; cell bigint; item int; at int;
    stop int;
BEGIN
    FOR start IN 0 .. width - 1 BY stripe LOOP
        stop := least(start + stripe, width);
        counts := array_fill(0, ARRAY[(stop - start) * width], ARRAY[0]);
        basket := -1;
        FOREACH cell IN ARRAY cells LOOP
            IF cell / items <> basket THEN basket := cell / items; size := 0; END IF;
            item := cell % items;
            FOR i IN 1 .. size LOOP
                at := held[i] + item;
                counts[at] := counts[at] + 1;
            END LOOP;
            IF item >= start AND item < stop THEN
                size := size + 1;
                held[size] := (item - start) * width;
            END IF;
        END LOOP;
        found := found || ARRAY(
            SELECT (start * items + place - 1) * 2147483648 + n
            FROM unnest(counts) WITH ORDINALITY AS counter(n, place) WHERE n >= fewest);
    END LOOP;
    RETURN found;
END $$;

-- Sorted candidates are a prefix tree: past a missing item, skip all that share the prefix.
CREATE FUNCTION pg_temp.tidemine_walk(
    cells bigint[], candidates int[], items bigint, length int, summing boolean)
RETURNS bigint[] LANGUAGE plpgsql STRICT AS $$
DECLARE
    total int := array_length(candidates, 1);
    counts int[] := array_fill(0, ARRAY[total]);
    skips int[] := array_fill(total + 1, ARRAY[total, length]);
    firsts int[] := array_fill(total + 1, ARRAY[items::int], ARRAY[0]);
    ends int[] := array_fill(0, ARRAY[items::int], ARRAY[0]);
    seen bigint[] := array_fill(-1, ARRAY[items::int], ARRAY[0]);
    found bigint[] := '{}';
    size int := 0; basket bigint; item int; c int; stop int; depth int; alike boolean;
BEGIN
    FOR c IN REVERSE total .. 1 LOOP
        alike := c < total;
        FOR depth IN 1 .. length LOOP
            alike := alike AND candidates[c][depth] = candidates[c + 1][depth];
            skips[c][depth] := CASE WHEN alike THEN skips[c + 1][depth] ELSE c + 1 END;
        END LOOP;
        firsts[candidates[c][1]] := c;
        ends[candidates[c][1]] := skips[c][1];
    END LOOP;
    FOR at IN REVERSE cardinality(cells) .. 1 LOOP  -- so that an item's higher partners are seen
        basket := cells[at] / items;
        item := cells[at] % items;
        seen[item] := basket;
        c := firsts[item];
        stop := ends[item];
        WHILE c < stop LOOP
            depth := 2;
            WHILE seen[candidates[c][depth]] = basket LOOP depth := depth + 1; END LOOP;
            IF depth <= length THEN
                c := skips[c][depth];
            ELSIF summing THEN
                counts[c] := counts[c] + 1;
                c := c + 1;
            ELSE
                size := size + 1;
                found[size] := c;
                c := c + 1;
            END IF;
        END LOOP;
    END LOOP;
    RETURN found || ARRAY(
        SELECT id * 2147483648 + n FROM unnest(counts) WITH ORDINALITY AS counter(n, id) WHERE n > 0);
END $$;

CREATE FUNCTION pg_temp.tidemine_occurrences(bigint[], int[], bigint, int) RETURNS bigint[]
LANGUAGE sql STRICT AS 'SELECT pg_temp.tidemine_walk($1, $2, $3, $4, false)';

CREATE FUNCTION pg_temp.tidemine_tally(bigint[], int[], bigint, int) RETURNS bigint[]
LANGUAGE sql STRICT AS 'SELECT pg_temp.tidemine_walk($1, $2, $3, $4, true)';

-- One pass of a client's program, run in the server: it reads the baskets through a cursor, keeps
-- the counts in its own memory, and writes the frequent ones to a table.
CREATE PROCEDURE pg_temp.tidemine_pass(
    batches text, candidates text, items bigint, length int, fewest bigint, target text)
LANGUAGE plpgsql AS $$
DECLARE
    wanted int[]; counts int[]; cells bigint[]; packed bigint; at int;
BEGIN
    IF length > 2 THEN EXECUTE candidates INTO wanted; END IF;
    counts := array_fill(0, ARRAY[coalesce(array_length(wanted, 1), items * items)::int]);
    FOR cells IN EXECUTE batches LOOP
        FOREACH packed IN ARRAY CASE length
            WHEN 2 THEN pg_temp.tidemine_pairs(cells, 1, items, 2)
            ELSE pg_temp.tidemine_tally(cells, wanted, items, length) END
        LOOP
            at := packed / 2147483648;
            counts[at] := counts[at] + packed % 2147483648;
        END LOOP;
    END LOOP;
    EXECUTE format('INSERT INTO %s SELECT id, n FROM unnest($1) WITH ORDINALITY AS counter(n, id) '
        'WHERE n >= $2', target) USING counts, fewest;
END $$;
