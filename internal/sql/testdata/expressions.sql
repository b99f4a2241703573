-- Whole tables.
SELECT * FROM num
SELECT * FROM txt
SELECT * FROM nest
SELECT * FROM emp
SELECT * FROM void
-- Where DuckDB's own meaning differs.
SELECT CAST(1.7 AS INT), CAST(m AS INT), CAST(k AS BIGINT), CAST(w AS DECIMAL(30,0)) FROM num
SELECT 1 / 0
SELECT d / i FROM num
SELECT d % i FROM num
SELECT concat('a', NULL), concat(s, v), s || v, concat(s, v, s), s || id, concat(bin, bin) FROM txt
SELECT array(10, 20)[1], ar[1] FROM nest WHERE id < 3
SELECT ar[1] FROM nest
SELECT regexp_replace(s, 'a', '-'), upper(s), reverse(s), split(s, 'a') FROM txt
SELECT 7 / 2, 7 DIV 2, -7 % 2, 2 ^ 3, "text", 'a' 'b', 'a\tb', 1e2, 1.50, 1L, 1Y
SELECT log(age), round(pay, 1), round(age / 4), dayofweek(hired), datediff(hired, DATE '2020-01-01') FROM emp
SELECT greatest(i, y, NULL), least(d, f), nullif(i, 0) FROM num
-- Comparisons.
SELECT id, y = h, h < i, i <= l, l > f, f >= d, d <> m, m != k, k == w, w !< z, z !> i FROM num
SELECT id, f = f, d = 0, d < 0, f > 1e30, f = 0.1, f = 0.1F, d <=> double('NaN'), f <=> NULL, equal_null(d, f) FROM num
SELECT id FROM num WHERE d = 0
SELECT id FROM num WHERE f > 1e30
SELECT id FROM num WHERE d = double('NaN')
SELECT id FROM num WHERE NOT (d < 1)
SELECT id, l = 9223372036854775806D, l = 9223372036854775807, i > 4.5, i = 5.0, y < 1000, z > 1.5, w = 0.50000000000000000001 FROM num
SELECT id FROM num WHERE i > 4.5 AND l < 9223372036854775807.5
SELECT id FROM num WHERE CAST(l AS DOUBLE) = 9223372036854775806D
SELECT id FROM num WHERE y < 1000 AND h > -100000 AND m < 1000000 AND k > 0.0000001
SELECT id, i = '5', d > '1', m = '12.5', ok = 'true', ok > false FROM num
SELECT id, digits = 12, digits < 1.5, digits > '2', dt = '2024-02-29', ts > '2024-02-29', dt < ts, dt = ntz, ts = ntz FROM txt
SELECT id FROM txt WHERE s = 1
SELECT id, s < 'a', s > v, bin < X'41', bin = 'é', s = '' FROM txt
SELECT id, i IN (5, 0), i IN (5, NULL), i NOT IN (5, NULL), i IN (y, h, l), d IN (0, 2.25), f IN (float('NaN'), 1.5F), m IN (12.5, 0), i IN ('5', 0) FROM num
SELECT id FROM num WHERE d IN (0D, 1D, 2D, 3D, 4D, 5D, 6D, double('NaN'))
SELECT id, i NOT IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, NULL) FROM num
SELECT id, i BETWEEN -7 AND 5, d NOT BETWEEN 0 AND f, m BETWEEN y AND NULL, l BETWEEN '0' AND 1e10 FROM num
SELECT id, ok IS TRUE, ok IS NOT FALSE, ok IS UNKNOWN, NOT ok, !ok, ok AND NULL, ok OR NULL, i IS DISTINCT FROM y, NULL IS NULL FROM num
SELECT id, st IS NULL, st IS NOT NULL, ar IS NULL, mp IS NOT NULL FROM nest
SELECT id, ar = array(10, NULL), ar <> array(10, NULL), ar <=> array(10, NULL), ar < array(10, 20), ar = ar FROM nest
SELECT id, st = named_struct('p', 1, 'q', CAST(NULL AS STRING)), st <> st, st > named_struct('p', 1, 'q', 'a'), sts = sts FROM nest
SELECT id FROM nest WHERE ar = array(10, NULL)
SELECT id FROM nest WHERE st = st
SELECT v, k, (k, v) IN ((1, 'x'), (2, CAST(NULL AS STRING))), (k, v) = (3, CAST(NULL AS STRING)) FROM a
SELECT v, k FROM a WHERE (k, v) IN ((1, 'x'), (2, 'y'))
SELECT id, ar IN (array(10, NULL), array(1)) FROM nest
SELECT id, array(d) = array(0D), struct(f) = struct(f) FROM num
-- CHAR.
SELECT id, c = 'ab', c = 'ab      ', c = wide, c = v, c < 'ab ', c IN ('ab', 'x'), c <=> 'AB', length(c), c || '|', c LIKE 'ab' FROM txt
SELECT id FROM txt WHERE c = 'ab'
SELECT id, c BETWEEN 'ab' AND 'ab' FROM txt
SELECT id FROM txt WHERE id = 1 AND c NOT BETWEEN '' AND 'ab'
SELECT id FROM txt WHERE CAST(c AS STRING) > 'abcd' OR c LIKE 'ab  '
SELECT id FROM (SELECT id, c AS o FROM txt) WHERE o = 'ab'
SELECT id, coalesce(c, c) = 'ab', CAST(c AS STRING) = 'ab', if(id > 0, c, NULL) = 'ab', upper(c) = 'AB', struct(c).c = 'ab', array(c)[0] = 'ab' FROM txt
SELECT max(c) = 'ab', first(c) = 'ab', min_by(c, id) = 'ab' FROM txt WHERE id = 1
SELECT id, lag(c) OVER (ORDER BY id) = 'ab', (SELECT c FROM txt WHERE id = 1) = 'ab' FROM txt
SELECT c FROM txt GROUP BY c HAVING c = 'ab'
SELECT t.id, u.id FROM txt t JOIN txt u ON t.c = u.wide
SELECT id FROM txt WHERE c IN (SELECT wide FROM txt)
SELECT id FROM txt t WHERE EXISTS (SELECT 1 FROM txt u WHERE u.wide = t.c)
SELECT * FROM (SELECT c FROM txt UNION ALL SELECT c FROM txt) WHERE c = 'ab'
SELECT c FROM txt UNION SELECT wide FROM txt
SELECT id, CAST(id AS CHAR(3)), CAST(s AS VARCHAR(2)), CASE c WHEN 'ab' THEN 1 END FROM txt
-- Arithmetic.
SELECT id, y + y, h - y, i * h, l + i, f + f, f * i, d - f, y * 2, f * 2.5, m + f FROM num WHERE id < 4
SELECT y + y FROM num
SELECT h * h FROM num
SELECT i + 1 FROM num
SELECT l - 1 FROM num
SELECT -i FROM num
SELECT abs(l) FROM num
SELECT id FROM num WHERE i + 1 > 0 -- differs: DuckDB finds the rows without the sum, so nothing overflows
SELECT id, d * 10, d + d, d - 1.7E308, f * 3e38F, f - f, d / 0.001D, d * 0, d + 0, 0 - d, -d, f * 1 FROM num
SELECT id, i / 2, l / 3, y / -2, f / 2, f / 2F, i % 3, l % -3, y % 2Y, d % 2, f % 2F, i % -1, l DIV 7, pmod(i, 3) FROM num
SELECT id, i * 0, i - i, i + NULL, NULL * NULL, NULL / 2, m + NULL FROM num
SELECT id, m + m, m - k, m * m, m * k, k * k, m + 1, m * 2, 1 - m, m * 1.5, m + i, m * l, k + l, y * m FROM num
SELECT id, m / 3, k / 7, m % 7, k % 0.7, w / 3, 1 / 3.0, m DIV 2 FROM num
SELECT id, w + w, w - m, w * m, w * 2, w + 1, w + k, w * 0.5 FROM num
SELECT id, z - 1, z * 1, z + 0 FROM num
SELECT z + 1 FROM num
SELECT z * 2 FROM num
SELECT id, z + m, z * 0.1 FROM num WHERE id <> 4 AND id <> 1
SELECT id, k * k * m, (m + 1) * (1 - m) * k, m * m * m * m * m FROM num
SELECT id, digits + 1, digits * 1.5, digits / 2, -digits FROM txt
SELECT id, dt + 1, dt - 1, dt + INTERVAL 1 MONTH, ts - INTERVAL 1 DAY, dt + INTERVAL 1 HOUR FROM txt WHERE id <> 3
SELECT ntz + INTERVAL '1 02:03' DAY TO MINUTE FROM txt -- refused: an interval names each unit
SELECT id, ts - ntz > INTERVAL 1 HOUR, ts + id * INTERVAL 1 DAY FROM txt WHERE id <> 3
SELECT dt - dt FROM txt -- refused: no column holds an interval
SELECT INTERVAL '1-2' YEAR TO MONTH -- refused: no column holds an interval
SELECT CAST('1' AS INTERVAL DAY) IS NULL -- refused: no column holds an interval
SELECT id, i & 3, l | 1, y ^ y, ~h, i << 1, l >> 2, i >>> 1 FROM num
-- Casts.
SELECT id, CAST(y AS BIGINT), CAST(i AS DECIMAL(12,2)), CAST(l AS DECIMAL(20,0)), CAST(m AS DECIMAL(38,30)), CAST(m AS DOUBLE), CAST(k AS DOUBLE), CAST(f AS DOUBLE), CAST(l AS DOUBLE), CAST(l AS STRING) FROM num
SELECT id, CAST(CAST(m AS DOUBLE) AS STRING), CAST(d AS STRING), CAST(f AS STRING), CAST(m AS STRING), CAST(ok AS INT), CAST(i AS BOOLEAN), CAST(w AS STRING) FROM num
SELECT CAST(l AS INT) FROM num
SELECT id, try_cast(l AS INT), try_cast(d AS INT), try_cast(k AS DECIMAL(3,1)), i::string, try_cast(y AS INT) FROM num
SELECT id, CAST(dt AS TIMESTAMP), CAST(ts AS DATE), CAST(ntz AS STRING), CAST(digits AS INT), CAST(s AS BINARY), CAST(ts AS BIGINT) FROM txt
SELECT CAST(ar AS ARRAY<STRING>), CAST(st AS STRUCT<q: BIGINT, p: STRING>), CAST(mp AS STRING), CAST(NULL AS DATE) FROM nest
SELECT NULL, array(), array(NULL), map(), named_struct('x', NULL), X'00', DATE '0001-01-01', TIMESTAMP '2020-01-01 01:02:03', -0.0D, 1e-320, -2147483648, 0.1F, ''
SELECT TIMESTAMP_NTZ '2020-01-01', TIMESTAMP_LTZ '2020-01-01', 1BD, 12345678901234567890, .5, 5., r'a\b'
SELECT DATE 'epoch' -- refused: there are no special dates
-- Choices.
SELECT id, CASE WHEN i > 0 THEN m WHEN i < 0 THEN k ELSE 1 END, CASE y WHEN 7 THEN 'a' WHEN 0 THEN 'b' END, if(ok, y, d), nvl2(i, f, 0) FROM num
SELECT id, coalesce(m, k, 0), nvl(y, 1000), ifnull(f, 0), coalesce(NULL, i), coalesce(w, z), coalesce(i, '3') FROM num
SELECT id, CASE WHEN id = 1 THEN ar ELSE array(1L) END, coalesce(st, named_struct('p', 0, 'q', '')), if(id > 2, mp, NULL), coalesce(mp, map('a', 1)) FROM nest
SELECT id, CASE WHEN n <> 0 THEN 10 / n END, if(n = 0, 0, 10 % n), coalesce(id, 10 / n), nvl2(nullif(n, 0), 10 / n, 0), CASE WHEN n = 0 THEN 0 WHEN 10 / n > 1 THEN 1 END FROM emp
SELECT id, CASE WHEN n <> 0 THEN 10 / n END, CASE WHEN n <> 0 THEN 10 / n + 1 END, CASE WHEN id > 100 THEN 1 / 0 END FROM emp
SELECT id, CASE WHEN id < 4 THEN i + 1 END, CASE WHEN id < 4 THEN (i + 1) * 2 END FROM num
SELECT id, coalesce(id, i + 1), coalesce(id, i + 1, 0) + 1 FROM num
-- Text, dates and fields.
SELECT id, s LIKE 'S%', s LIKE '%\\%%', s LIKE '_____', s LIKE '%', s LIKE '', s NOT LIKE '%a%', s ILIKE 's%', s LIKE 'a!%%' ESCAPE '!', s LIKE v, s RLIKE '^a', s LIKE ANY ('S%', '%z') FROM txt
SELECT id FROM txt WHERE s LIKE 'Stra_e' OR s LIKE 'e%z'
SELECT id, startswith(s, 'St'), endswith(s, ''), contains(s, v), contains(s, NULL), length(s), length(bin), length(id) FROM txt
SELECT id, substring(s, 2, 2), substr(s, 0, 2), substring(s, -2, 5), substring(s, 2), substring(s, 100, 1), substring(s, 2, 2147483647), substring(s FROM 1 FOR 1), substring(s, 2, -1) FROM txt
SELECT id, year(dt), quarter(dt), month(dt), day(dt), extract(YEAR FROM dt), extract(DAY FROM ts), year(ts), year(dt - 400), date_trunc('month', dt) FROM txt
SELECT id FROM txt WHERE year(dt) = 2024 AND month(dt) < 3
SELECT date_part('month', dt) FROM txt
SELECT id, st.p, st.Q, nest.st.p, sts.p, mp.k, mp['j'], st['p'], get(sts, 0).q FROM nest
SELECT st.*, id FROM nest
SELECT nest.st.* FROM nest
SELECT struct(*), struct(k, v AS z), array(k, 1), map(1, v) FROM a
SELECT hash(*), array(*), concat_ws('-', *), coalesce(*) FROM (SELECT v, v AS u FROM a)
SELECT id, transform(ar, x -> x + id), filter(ar, x -> x > 10), exists(ar, x -> x IS NULL), transform(ar, id -> id + 1) FROM nest
SELECT transform(ar, x -> x + nest.id), transform(sts, nest -> nest.p), transform(ar, x -> transform(ar, y -> x + y + st.p)) FROM nest
SELECT id, transform(array_remove(array(n), 0), x -> x + 10 / n) FROM emp
SELECT parse_json('{"x":1}'):x::int, to_json(st), CAST(parse_json(to_json(st)) AS STRING) FROM nest
-- Guards.
SELECT id FROM emp WHERE n <> 0 AND 10 / n > 1
SELECT id FROM emp WHERE n = 0 OR 10 / n > 1
SELECT id FROM emp WHERE NOT (n = 0 OR 10 / n > 1)
SELECT id FROM emp WHERE dept <> 0 AND 10 / dept > 6
SELECT id FROM emp WHERE age > 30 AND 10 / n > 1
SELECT id FROM emp WHERE id <> 7 AND 10 / dept > 6 -- differs: Spark tests partitions first, and fails
SELECT id, n <> 0 AND 10 / n > 1, n = 0 OR 10 % n = 0 FROM emp
SELECT id, id < 4 AND i * 2 > 0, id > 3 OR l + l > 0, id < 4 AND z + z > 0 FROM num
SELECT id FROM num WHERE id % 4 > 1 AND i * i > 0
SELECT id FROM (SELECT * FROM emp WHERE n <> 0) WHERE 10 / n > 1
SELECT id FROM (SELECT id, 10 / n AS r FROM emp WHERE n <> 0) WHERE r > 1
SELECT id FROM (SELECT id, 10 / n AS r FROM emp WHERE abs(n) + length(concat(id, 'x')) > 2) WHERE r > 1
SELECT id FROM (SELECT * FROM emp WHERE n < 0 OR n > 0) WHERE 10 DIV n = 5
WITH safe AS (SELECT * FROM emp WHERE dept <> 0) SELECT id FROM safe WHERE 10 / dept > 6
SELECT id FROM (SELECT * FROM txt WHERE v RLIKE '^[0-9]+$') WHERE CAST(v AS INT) = 1
SELECT id FROM txt WHERE try_cast(s AS INT) IS NOT NULL AND CAST(s AS INT) > 0
SELECT id FROM nest WHERE size(ar) > 1 AND ar[1] = 20
SELECT e.id, d.title FROM emp e JOIN dept d ON e.dept = d.dept AND e.n <> 0 AND d.budget / e.n > 1
SELECT e.id, d.title FROM emp e LEFT JOIN dept d ON e.n <> 0 AND 10 DIV e.n = d.dept
SELECT e.id, d.title FROM emp e JOIN dept d ON e.n <> 0 AND 10 DIV e.n = d.dept
SELECT e.id FROM emp e, dept d WHERE e.n <> d.dept - 1 AND 10 / (e.n - d.dept + 1) > 4
SELECT n FROM emp GROUP BY n HAVING n <> 0 AND 10 / n > 1
SELECT dept FROM emp GROUP BY dept HAVING min(n) <> 0 AND 10 / min(n) > 1
SELECT sum(10 / n) FILTER (WHERE n <> 0), max_by(id, 10 / n) FILTER (WHERE n <> 0), corr(id, 10 / n) FILTER (WHERE n <> 0), collect_list(10 / n) FILTER (WHERE n = 2) FROM emp
SELECT sum(i + 1) FILTER (WHERE id < 4), count(i + 1, id) FILTER (WHERE id < 4) FROM num
SELECT id FROM emp WHERE n <> 0 AND 10 / n > (SELECT min(k) FROM a)
SELECT id FROM emp WHERE n <> 0 AND 10 DIV n IN (SELECT k FROM a)
SELECT id, n <> 0 AND 10 / n > (SELECT min(k) FROM a) FROM emp
SELECT id FROM (SELECT id, 10 / n AS r FROM emp)
SELECT 1 / 0 FROM void -- differs: Spark computes constants even without rows
SELECT count(*) FROM range(400000) WHERE id % 1000 <> 0 AND (id % 1000 = 0) IS NOT NULL AND 9223372036854775807 - (999 - (id + 999) % 1000) + 1 < 5
SELECT count(*) FROM (SELECT id % 1000 AS n FROM range(400000) WHERE id % 1000 <> 0) WHERE 10 / n > 1
SELECT count(*) FROM (SELECT 10 / (id % 1000) AS r FROM range(400000) WHERE id % 1000 <> 0) WHERE r > 1
SELECT count(*) FROM (SELECT * FROM (SELECT id, 10 / n AS r FROM emp WHERE n <> 0)) x JOIN a ON x.r = a.k
SELECT id FROM (SELECT id, i * i AS r FROM num WHERE id % 4 > 1) WHERE r > 0
SELECT * FROM (SELECT dept, sum(id) / min(n) AS r FROM emp GROUP BY dept HAVING min(n) <> 0) WHERE r > 1 -- differs: Spark divides before HAVING, and fails
SELECT id, if(n = 0, NULL, 10 / n), n <> 0 AND 10 / n > 1, n <> 0 AND 10 / n < 1 FROM emp -- differs: Spark computes the repeated division outside its guards, and fails
SELECT count(*) FROM range(1000) WHERE CAST(rand() * 2 AS INT) BETWEEN 1 AND 0
SELECT sum(if(n = 0, 0, 10 / n)), avg(CASE WHEN n <> 0 THEN 10 / n END) FROM emp
SELECT id, nullif(id, n), coalesce(nullif(n, 0), 1 / (n + 1)), greatest(id, if(n = 0, 0, 10 / n)) FROM emp
