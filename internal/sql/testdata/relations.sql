-- Joins.
SELECT * FROM a JOIN b ON a.k = b.k
SELECT * FROM a LEFT JOIN b ON a.k = b.k
SELECT * FROM a RIGHT OUTER JOIN b ON a.k = b.k
SELECT * FROM a FULL JOIN b ON a.k = b.k AND v = w
SELECT * FROM a FULL JOIN b ON a.k < b.k OR v = w
SELECT * FROM a LEFT SEMI JOIN b ON a.k = b.k
SELECT * FROM a ANTI JOIN b ON a.k = b.k
SELECT * FROM a LEFT ANTI JOIN b ON a.k <=> b.k
SELECT * FROM a CROSS JOIN b
SELECT * FROM a CROSS JOIN b ON v = w
SELECT * FROM a LEFT JOIN void
SELECT * FROM a FULL JOIN b ON false
SELECT * FROM a LEFT JOIN b ON NULL -- differs: Spark has no such query
SELECT * FROM a, b WHERE a.k = b.k
SELECT * FROM a JOIN b USING (k)
SELECT * FROM a LEFT JOIN b USING (K)
SELECT * FROM a RIGHT JOIN b USING (k)
SELECT * FROM a FULL JOIN b USING (k)
SELECT * FROM a SEMI JOIN b USING (k)
SELECT * FROM a ANTI JOIN b USING (k)
SELECT k, a.k, b.k FROM a FULL JOIN b USING (k)
SELECT a.*, b.* FROM a LEFT JOIN b USING (k)
SELECT a.*, b.* FROM a FULL JOIN b USING (k)
SELECT a.*, b.* FROM a RIGHT JOIN b USING (k)
SELECT a.* FROM a SEMI JOIN b USING (k)
SELECT x.*, y.* FROM a x JOIN a y USING (k, v)
SELECT b.*, a.* FROM a JOIN b USING (k) JOIN dept ON k = dept
SELECT * FROM a FULL JOIN b USING (k) FULL JOIN void USING (k)
SELECT * FROM a x JOIN a y USING (k, v)
SELECT * FROM a NATURAL JOIN b
SELECT * FROM a NATURAL FULL JOIN b
SELECT * FROM emp NATURAL LEFT JOIN dept
SELECT * FROM a NATURAL RIGHT JOIN (SELECT k, w AS v FROM b)
SELECT * FROM a NATURAL JOIN dept
SELECT * FROM a NATURAL JOIN (SELECT k AS K, w FROM b) -- refused: Spark would match no columns
SELECT k, count(*) FROM a FULL JOIN b USING (k) GROUP BY k ORDER BY k
SELECT a.k, count(*) FROM a JOIN b USING (k) GROUP BY k ORDER BY a.k
SELECT j.k, j.w FROM (a JOIN b USING (k)) j
SELECT k FROM a JOIN b ON a.k = b.k
SELECT * FROM a LEFT JOIN (b JOIN dept ON b.k = dept.dept) ON a.k = b.k
SELECT * FROM a, b RIGHT JOIN dept ON b.k = dept.dept
SELECT * FROM a, b JOIN dept ON a.k = dept.dept AND b.k = dept.dept
SELECT e.name, m.name FROM emp e LEFT JOIN emp m ON e.boss = m.id
SELECT x.id, y.id FROM num x JOIN num y ON x.d = y.f
SELECT x.id, y.id FROM num x JOIN num y ON x.d < y.f
SELECT x.id, y.id FROM num x JOIN num y ON x.k = y.f OR x.m = y.w
SELECT x.id, y.id FROM nest x JOIN nest y ON x.ar = y.ar AND x.st = y.st
SELECT x.id, y.id FROM nest x JOIN nest y ON x.st.p = y.id
SELECT txt.id, num.id FROM txt JOIN num ON digits = i
SELECT st.id, nest.st.p FROM nest JOIN emp st ON st.id = nest.id WHERE st.age > 30
SELECT /*+ BROADCAST(b) */ count(*) FROM a JOIN b ON a.k >= b.k AND a.k < b.k + 2
SELECT * FROM a LEFT JOIN b ON a.k = b.k AND b.k IN (SELECT dept FROM dept)
SELECT * FROM a LEFT JOIN b ON a.k = b.k AND EXISTS (SELECT 1 FROM dept WHERE dept = a.k AND budget > 0)
SELECT * FROM a JOIN b ON a.k + b.k = (SELECT max(dept) FROM dept)
-- Conditions that may, or must not, skip files.
SELECT * FROM a LEFT JOIN b ON a.k = b.k WHERE b.k IS NULL
SELECT * FROM a LEFT JOIN b ON a.k = b.k WHERE coalesce(b.k, 9) > 1
SELECT * FROM a LEFT JOIN b ON a.k = b.k AND a.k = 1
SELECT * FROM a LEFT JOIN b ON a.k = b.k AND b.k = 1 WHERE a.k < 3
SELECT * FROM a RIGHT JOIN b ON a.k = b.k AND b.k = 1 WHERE a.k IS NULL
SELECT * FROM a FULL JOIN b ON a.k = b.k AND a.k = 1 AND b.k = 1 WHERE a.k IS NULL OR b.k IS NULL
SELECT * FROM a FULL JOIN b USING (k) WHERE k > 2
SELECT * FROM a RIGHT JOIN b USING (k) WHERE k IS NULL
SELECT * FROM a ANTI JOIN b ON a.k = b.k AND a.k = 1
SELECT * FROM a SEMI JOIN b ON a.k = b.k AND b.k = 2
SELECT * FROM a JOIN b ON a.k = 1 OR b.k = 4
SELECT * FROM (SELECT a.k, b.k AS j FROM a LEFT JOIN b ON a.k = b.k) WHERE j IS NULL
SELECT * FROM a LEFT JOIN b ON a.k = b.k JOIN dept ON b.k IS NULL AND dept = 1
SELECT * FROM (SELECT * FROM a ORDER BY k LIMIT 3) WHERE k > 0
SELECT * FROM (SELECT * FROM a ORDER BY k OFFSET 3) WHERE k > 1
SELECT * FROM (SELECT k + 1 AS k FROM a) WHERE k = 2
SELECT * FROM (SELECT id AS dept, dept AS id FROM emp) WHERE id = 2 AND dept > 4
SELECT * FROM (SELECT k, v FROM a UNION ALL SELECT dept, name FROM emp) WHERE k = 2
SELECT * FROM (SELECT k, 1 AS j FROM a UNION ALL SELECT id, dept FROM emp) WHERE k = j
SELECT * FROM (SELECT k FROM a EXCEPT SELECT k FROM b) WHERE k > 1
WITH t AS (SELECT * FROM a) SELECT * FROM t WHERE k = 1 UNION ALL SELECT * FROM t WHERE k = 2
WITH t AS (SELECT * FROM a), u AS (SELECT * FROM t) SELECT * FROM u x, u y WHERE x.k = 1 AND y.k = 3
WITH t AS (SELECT * FROM a) SELECT *, (SELECT count(*) FROM t) FROM t WHERE k = 1
SELECT * FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE a.k = 1 AND b.k = 2)
SELECT id FROM nest WHERE st.p = 1 AND exists(ar, x -> x = id * 10)
SELECT id FROM emp WHERE emp.dept = 1 AND hired + INTERVAL 1 DAY > DATE '2020-01-03'
-- Subqueries.
SELECT k, (SELECT max(k) FROM b), (SELECT k FROM void), (SELECT ar FROM nest WHERE id = 1), (SELECT 1) + 1 FROM a
SELECT (SELECT k FROM b) FROM a
SELECT k, (SELECT count(*) FROM b WHERE b.k = a.k), (SELECT sum(k) FROM b WHERE b.k < a.k), (SELECT count(*) + 1 FROM void WHERE void.k = a.k) FROM a
SELECT k, (SELECT w FROM b WHERE b.k = a.k), (SELECT w FROM b WHERE b.k > a.k ORDER BY k LIMIT 1) FROM a
SELECT k, (SELECT v FROM a WHERE a.k = b.k) FROM b
SELECT k, (SELECT count(*) FROM b WHERE b.k = a.k GROUP BY b.k), (SELECT count(*) FROM b WHERE b.k = a.k HAVING count(*) = 0) FROM a
SELECT k, (SELECT collect_list(w) FROM b WHERE b.k = a.k), (SELECT count_if(w = 'y') FROM b WHERE b.k = a.k), (SELECT avg(pay) FROM emp WHERE dept = k) FROM a
SELECT k, (SELECT count(w) FROM b WHERE b.k = a.k), (SELECT approx_count_distinct(w) FROM b WHERE b.k = a.k), (SELECT a.k + 1) FROM a
SELECT id FROM emp e WHERE pay > (SELECT avg(pay) FROM emp WHERE dept = e.dept)
SELECT dept, (SELECT max(title) FROM dept WHERE dept.dept = emp.dept), count(*) FROM emp GROUP BY dept -- differs: Spark has no such query
SELECT dept FROM emp GROUP BY dept HAVING count(*) > (SELECT count(*) FROM b WHERE k < 3)
SELECT dept FROM emp GROUP BY dept HAVING EXISTS (SELECT 1 FROM b WHERE k = min(emp.id)) -- refused: an aggregate belongs to the query that it is written in
SELECT sum((SELECT max(k) FROM b WHERE b.k <= a.k)) FROM a
SELECT dept FROM emp GROUP BY dept HAVING (SELECT sum(emp.dept)) > 2
SELECT dept, count(*) AS c FROM emp GROUP BY dept HAVING EXISTS (SELECT 1 FROM b WHERE k = dept)
SELECT id AS x FROM emp WHERE EXISTS (SELECT k AS id FROM b WHERE id = 4)
SELECT id, (SELECT k AS id FROM b WHERE k = emp.id ORDER BY id LIMIT 1) FROM emp -- differs: Spark wrongly applies the LIMIT once for all rows
SELECT id, (SELECT max(j) FROM (SELECT k AS j, rank() OVER (ORDER BY k) AS r FROM b WHERE k <= emp.id) WHERE r = 1) FROM emp
SELECT id FROM emp WHERE EXISTS (SELECT k FROM a WHERE k = id UNION ALL SELECT k FROM b WHERE k = id)
SELECT id, (SELECT stddev(k) FROM a WHERE k <= id), (SELECT skewness(k) FROM a WHERE k = id), (SELECT regr_count(k, k) FROM a WHERE k = id) FROM emp
SELECT id FROM num x WHERE EXISTS (SELECT 1 FROM num y WHERE y.d = x.f)
SELECT id, (SELECT max(CAST(y.id AS STRING)) FROM num y WHERE y.d <=> x.d) FROM num x
SELECT id, t.* FROM num, LATERAL (SELECT CAST(d AS STRING) AS s) t
SELECT * FROM a WHERE k IN (SELECT k FROM b)
SELECT * FROM a WHERE k NOT IN (SELECT k FROM b)
SELECT * FROM a WHERE k NOT IN (SELECT k FROM b WHERE k > 0)
SELECT * FROM a WHERE k NOT IN (SELECT k FROM void)
SELECT * FROM a WHERE k IN (SELECT k FROM b) OR v = 'z'
SELECT * FROM a WHERE k NOT IN (SELECT k FROM b) OR v = 'z'
SELECT * FROM a WHERE NOT (k IN (SELECT k FROM b) OR v = 'x')
SELECT * FROM a WHERE NOT (k IN (SELECT k FROM b) AND v = 'z')
SELECT * FROM a WHERE (k IN (SELECT k FROM b)) IS NULL
SELECT k, k IN (SELECT k FROM b), k NOT IN (SELECT k FROM b), k IN (SELECT k FROM void), k NOT IN (SELECT k FROM b WHERE k > 0) FROM a
SELECT k, CASE WHEN k IN (SELECT k FROM b) THEN 1 WHEN k NOT IN (SELECT k FROM b) THEN 2 ELSE 3 END FROM a
SELECT k, v, NOT (k IN (SELECT k FROM b) AND v = 'z'), NOT (k NOT IN (SELECT k FROM b)), k IN (SELECT k FROM b) OR v = 'z' FROM a
SELECT k FROM a GROUP BY k HAVING k NOT IN (SELECT k FROM b WHERE k > 0)
SELECT k, v, (k, v) IN (SELECT k, w FROM b WHERE b.k >= a.k), (k, v) NOT IN (SELECT k, w FROM b WHERE b.k >= a.k) FROM a
SELECT * FROM a WHERE k IN (SELECT k FROM b WHERE w = v)
SELECT * FROM a WHERE k NOT IN (SELECT k FROM b WHERE w = v)
SELECT * FROM a WHERE (k, v) IN (SELECT k, w FROM b)
SELECT * FROM a WHERE (k, v) NOT IN (SELECT k, w FROM b)
SELECT * FROM a WHERE (k, v) NOT IN (SELECT k, w FROM b WHERE k > 1)
SELECT * FROM a WHERE (k, v) NOT IN (SELECT k, w FROM b WHERE b.k >= a.k)
SELECT * FROM a WHERE (k, v) IN (SELECT k, w FROM b WHERE b.k >= a.k)
SELECT k, v, (k, v) IN (SELECT k, w FROM b), (k, v) NOT IN (SELECT k, w FROM b WHERE k > 1) FROM a
SELECT id FROM nest WHERE st IN (SELECT st FROM nest WHERE id = 2)
SELECT id FROM nest WHERE ar NOT IN (SELECT ar FROM nest WHERE id = 2)
SELECT id FROM nest WHERE named_struct('p', id, 'q', 'x') IN (SELECT st FROM nest)
SELECT id FROM num WHERE d IN (SELECT f FROM num)
SELECT id FROM num WHERE i IN (SELECT digits FROM txt) AND m IN (SELECT k FROM num)
SELECT * FROM a WHERE k IN ((SELECT min(k) FROM b), 3)
SELECT * FROM a WHERE k NOT IN ((SELECT k FROM void))
SELECT * FROM a WHERE k IN ((SELECT 1) UNION (SELECT 3))
SELECT * FROM a WHERE k IN (VALUES (1), (3)) -- differs: Spark has no such query
SELECT * FROM a WHERE k IN (SELECT k, w FROM b)
SELECT k, EXISTS (SELECT * FROM b WHERE b.k = a.k), NOT EXISTS (SELECT 1 FROM void), EXISTS (SELECT count(*) FROM b WHERE b.k = a.k) FROM a
SELECT * FROM a WHERE EXISTS (SELECT 1 FROM b WHERE b.k > a.k AND EXISTS (SELECT 1 FROM dept WHERE dept = b.k))
SELECT * FROM a WHERE EXISTS (SELECT a.* FROM b WHERE b.k = a.k) -- differs: Spark has no such query
SELECT id FROM nest WHERE EXISTS (SELECT 1 FROM a WHERE k = st.p)
SELECT * FROM a, LATERAL (SELECT w, a.k + 1 AS j FROM b WHERE b.k >= a.k)
SELECT * FROM a LEFT JOIN LATERAL (SELECT w FROM b WHERE b.k > a.k ORDER BY k LIMIT 1) t ON true
SELECT * FROM a LEFT JOIN LATERAL (SELECT k AS j FROM b WHERE b.k >= a.k) t ON j < 2 * k
SELECT * FROM a JOIN LATERAL (SELECT count(*) AS c FROM b WHERE b.k = a.k) t ON c = 0
SELECT * FROM LATERAL (SELECT 1 AS x)
SELECT * FROM a, LATERAL (SELECT a.*)
-- Set operations.
SELECT k FROM a UNION SELECT k FROM b
SELECT k, v FROM a UNION ALL SELECT k, w FROM b ORDER BY k DESC, 2
SELECT k, v FROM a INTERSECT SELECT k, w FROM b
SELECT k FROM a INTERSECT ALL SELECT dept FROM emp
SELECT k FROM a EXCEPT SELECT k FROM b
SELECT k FROM a EXCEPT ALL SELECT k FROM b
SELECT k FROM a MINUS DISTINCT SELECT 1
SELECT 1 AS x UNION SELECT 2 INTERSECT SELECT 3 UNION ALL SELECT 1 EXCEPT ALL SELECT 1
SELECT m FROM num UNION SELECT i FROM num UNION ALL SELECT w FROM num
SELECT z FROM num UNION ALL SELECT m FROM num
SELECT f FROM num UNION SELECT 1F
SELECT d FROM num INTERSECT SELECT f FROM num
SELECT f FROM num EXCEPT ALL SELECT 1.5F
SELECT i FROM num UNION ALL SELECT digits FROM txt
SELECT dt FROM txt UNION SELECT ts FROM txt
SELECT NULL AS x, 1 AS y UNION ALL SELECT 'a', NULL UNION ALL SELECT NULL, NULL
SELECT ar, st FROM nest UNION SELECT array(1L), named_struct('P', 1L, 'q', 'x')
SELECT st FROM nest UNION ALL SELECT named_struct('q', 5, 'p', 'x')
SELECT mp FROM nest UNION ALL SELECT map('a', 1)
SELECT ar FROM nest EXCEPT SELECT array(10, NULL)
SELECT k, k FROM a UNION ALL SELECT 1, 2
SELECT k FROM a UNION SELECT k, w FROM b
(SELECT k FROM a ORDER BY k DESC LIMIT 1) UNION ALL (SELECT k FROM b ORDER BY k LIMIT 1)
SELECT k FROM a UNION SELECT k FROM b ORDER BY -k LIMIT 3
TABLE a UNION VALUES ('q', 9)
-- Common tables.
WITH t (x, y) AS (SELECT k, v FROM a), u AS (SELECT x + 1 AS x FROM t) SELECT * FROM t JOIN u USING (x)
WITH a AS (SELECT k + 1 AS k FROM a) SELECT * FROM a
WITH t AS (SELECT 1 AS x) SELECT * FROM (WITH t AS (SELECT x + 1 AS x FROM t) SELECT * FROM t), t
WITH t AS (SELECT 1 / 0), u (SELECT 2 AS x) SELECT (WITH v AS (SELECT * FROM U) SELECT x FROM v)
WITH t AS (SELECT id, rand() AS r FROM emp) SELECT count(*) FROM t x JOIN t y ON x.id = y.id AND x.r = y.r
SELECT count(*) FROM (SELECT rand() AS r FROM emp) WHERE r = r AND r < 1
SELECT count(DISTINCT rand()), count(DISTINCT uuid()) FROM emp -- differs: Spark has no such query
WITH t AS (SELECT count(*) AS c FROM emp) SELECT * FROM t x, t y
WITH emp2 AS (SELECT 1 AS x) SELECT count(*) FROM emp, emp2
WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 5) SELECT * FROM r WHERE n > 2
WITH RECURSIVE r AS (SELECT id, name AS path, 0 AS depth FROM emp WHERE boss IS NULL UNION ALL SELECT e.id, concat(path, '/', e.name), depth + 1 FROM emp e JOIN r ON e.boss = r.id) SELECT * FROM r WHERE id > 3
WITH RECURSIVE r (n) AS ((VALUES (1) UNION ALL SELECT n * 2 FROM r WHERE n < 5)), u AS (SELECT k FROM a UNION SELECT 9) SELECT * FROM r x, r y, u WHERE x.n = y.n AND k = x.n
WITH RECURSIVE r (n) AS (WITH one AS (SELECT 1 AS x) SELECT x FROM one UNION ALL SELECT n + 1 FROM r WHERE n < 3) SELECT * FROM r
WITH RECURSIVE r (n, s) AS (SELECT 1L, 'a' UNION ALL SELECT n + 1, s || n FROM r WHERE n < 3) SELECT * FROM r
WITH RECURSIVE r (n) MAX RECURSION LEVEL 10 AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) SELECT * FROM r -- refused: recursion has no limit to set
WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 200) SELECT max(n) FROM r -- differs: Spark stops at 100 levels
-- Generators.
SELECT id, explode(ar) FROM nest
SELECT id, explode_outer(ar) AS x FROM nest
SELECT id, posexplode(ar) FROM nest
SELECT id, posexplode_outer(mp) FROM nest
SELECT explode(mp) AS (x, y), id FROM nest
SELECT explode(mp) (x, y) FROM nest
SELECT id, inline(sts) FROM nest
SELECT id, inline_outer(sts) FROM nest
SELECT explode(sts), explode(ar) FROM nest -- refused: SELECT takes one generator
SELECT explode(array(array(1), array(2, 3))), 1
SELECT explode(collect_set(dept)) FROM emp
SELECT dept, explode(array(min(id), max(id))) AS x FROM emp GROUP BY dept
SELECT id, explode(ar) AS x, count(*) OVER () FROM nest -- refused: a generator cannot stand beside a window
SELECT DISTINCT explode(ar) AS x FROM nest ORDER BY x
SELECT id, explode(ar) AS x FROM nest ORDER BY x + 1 DESC, id LIMIT 3 -- refused: a generator's alias cannot be an operand
SELECT explode(sts) AS x FROM nest ORDER BY x
SELECT explode(ar) AS x, x + 1 FROM nest -- refused: a generator's alias cannot be an operand
SELECT id, x, t.x FROM nest LATERAL VIEW explode(ar) t AS x
SELECT id, t.* FROM nest LATERAL VIEW OUTER posexplode(ar) t
SELECT id, x, key, value FROM nest LATERAL VIEW explode(ar) AS x LATERAL VIEW OUTER explode(mp) u WHERE id < 3 AND x > 10
SELECT id, p, z FROM nest LATERAL VIEW inline(sts) t p, z
SELECT x, count(*) FROM nest LATERAL VIEW explode(ar) t AS x GROUP BY x
SELECT count(*) FROM emp LATERAL VIEW explode(array(1, 2)) t AS x
SELECT * FROM a JOIN b USING (k) LATERAL VIEW explode(array(1, a.k)) t AS x
SELECT x LATERAL VIEW explode(array(1, 2)) t AS x
SELECT * FROM explode(array(1, NULL))
SELECT * FROM posexplode(map('a', 1)) t (i, k, v)
SELECT id, t.* FROM nest, LATERAL explode(ar) t
SELECT id, t.* FROM nest LEFT JOIN LATERAL explode_outer(ar) t ON true
SELECT id, stack(2, id, name, age) FROM emp
SELECT * FROM stack(2, 1, 'a', 2, 'b')
SELECT id, x, y FROM emp LATERAL VIEW stack(2, 'age', age, 'n', n) t AS x, y
SELECT json_tuple('{"x":1}', 'x') -- refused: the function is missing
SELECT * FROM range(3)
SELECT * FROM range(10, 0, -4) t (x)
SELECT * FROM range(5, 2)
SELECT * FROM range(0, 4, 2, 1)
-- PIVOT and UNPIVOT.
SELECT * FROM (SELECT dept, boss, pay FROM emp) PIVOT (sum(pay) FOR dept IN (1, 2 AS two, 9))
SELECT * FROM (SELECT dept, boss FROM emp) PIVOT (count(*) FOR dept IN (1, 2, NULL))
SELECT * FROM (SELECT dept, boss, pay, age FROM emp) PIVOT (avg(pay) AS p, max(age) + 1 AS m FOR dept IN (1 AS one, 2 AS two))
SELECT * FROM a PIVOT (count(k) FOR v IN ('x', 'y', 'none'))
SELECT * FROM a PIVOT (collect_list(v) FOR k IN (1, 3, 9))
SELECT * FROM (SELECT dept, boss, name FROM emp) PIVOT (count(*) AS c, max(name) AS m FOR dept IN (1, 2))
SELECT * FROM (SELECT dept, boss, age FROM emp) PIVOT (sum(age) FOR (dept, boss) IN ((1, 1) AS x, (2, 2) AS y))
SELECT * FROM void PIVOT (sum(m) FOR k IN (1))
SELECT * FROM (SELECT k FROM void) PIVOT (count(*) FOR k IN (1))
SELECT * FROM (SELECT id, age, n FROM emp) UNPIVOT (x FOR what IN (age, n))
SELECT * FROM (SELECT id, age, pay FROM emp) UNPIVOT INCLUDE NULLS (x FOR what IN (AGE, pay AS money)) u WHERE u.id > 2
SELECT * FROM emp UNPIVOT ((x, y) FOR what IN ((age, n) AS one, (id, boss) AS two)) -- refused: UNPIVOT makes one column of values
-- VALUES.
VALUES (1, 'a'), (2.5, NULL)
VALUES 1, 2L, NULL
VALUES (1) + 1, (3)
VALUES (1 AS x, 2 AS y)
VALUES array(1), array(2, 3)
VALUES DATE '2020-01-01', TIMESTAMP '2020-01-01 01:00:00'
VALUES (struct(1, 2))
VALUES (named_struct('x', 1)), (named_struct('x', 2))
SELECT * FROM VALUES (1, array(1)), (2, NULL) AS t (x, y) WHERE x > 1
SELECT * FROM (VALUES (2), (1)) t (x), VALUES (3) u (y) ORDER BY x
VALUES (2), (NULL), (1) ORDER BY col1 DESC LIMIT 2
VALUES (1), ('a')
VALUES (1, 2), (3)
SELECT count(*) FROM VALUES (NULL), (NULL)
-- Order and limits.
SELECT age FROM emp ORDER BY age
SELECT age FROM emp ORDER BY age DESC
SELECT age, pay FROM emp ORDER BY age NULLS LAST, pay DESC NULLS FIRST
SELECT id FROM num ORDER BY d, id
SELECT id FROM num ORDER BY f DESC LIMIT 3
SELECT id FROM num ORDER BY ok, z DESC
SELECT id FROM txt ORDER BY s
SELECT id FROM txt ORDER BY bin DESC
SELECT id FROM nest ORDER BY ar, id
SELECT st FROM nest ORDER BY st DESC
SELECT DISTINCT ar FROM nest ORDER BY ar
SELECT -id AS id FROM emp ORDER BY id
SELECT -id AS id FROM emp ORDER BY id + 0
SELECT -id AS id FROM emp ORDER BY emp.id
SELECT id AS age, age AS id FROM emp ORDER BY id + age, age
SELECT name, id FROM emp ORDER BY 2 DESC
SELECT id FROM emp ORDER BY 'x', 1 + 1, NULL, 1.5, id
SELECT id FROM emp ORDER BY 2
SELECT age, id FROM emp ORDER BY ALL DESC
SELECT DISTINCT age FROM emp ORDER BY -age
SELECT DISTINCT emp.age FROM emp ORDER BY emp.age
SELECT DISTINCT age FROM emp ORDER BY id -- differs: Spark has no such query
SELECT st AS s FROM nest ORDER BY s.q, s.p
SELECT id FROM emp ORDER BY (SELECT max(k) FROM a WHERE k < emp.id) DESC, id -- differs: Spark has no such query
(SELECT name FROM emp) ORDER BY id
SELECT id FROM emp ORDER BY id LIMIT 1 + 1 OFFSET 2
SELECT id FROM emp ORDER BY id LIMIT ALL OFFSET 5
SELECT id FROM emp LIMIT 0
SELECT id FROM emp LIMIT -1
SELECT * FROM ((SELECT id FROM emp ORDER BY id LIMIT 4) OFFSET 3)
SELECT id FROM emp DISTRIBUTE BY dept SORT BY id
SELECT id FROM emp CLUSTER BY id
SELECT count(*) FROM emp TABLESAMPLE (3 ROWS)
SELECT count(*) FROM emp TABLESAMPLE (100 PERCENT) REPEATABLE (1) e
SELECT count(*) FROM emp TABLESAMPLE (BUCKET 1 OUT OF 1) -- refused: samples are of rows or a percentage
-- Names and spellings.
SELECT ID, Emp.Name, `age`, id AS `a b`, id `select`, 1 AS from FROM EMP
SELECT * EXCEPT (v) FROM a
SELECT a.* EXCEPT (k), b.* FROM a, b WHERE a.k = b.k
SELECT * EXCEPT (a.k) FROM a, b WHERE v = w -- refused: EXCEPT takes plain names
SELECT id + 1 AS x, x * 2 AS y, y + x FROM emp
SELECT 0 AS id, id + 1 FROM emp
SELECT x FROM (SELECT 1 AS x, 2 AS x)
SELECT * FROM (SELECT 1 AS x, 2 AS x, k, k FROM a)
SELECT k cluster, k sort, v distribute, 1 set, 2 asof, 3 positional FROM a
SELECT k left, k window, 1 order, 2 limit, 3 offset, 4 minus, 5 semi, 6 pivot, 7 group FROM a
SELECT cluster.k FROM a cluster JOIN b sort ON cluster.k = sort.k
WITH cluster AS (SELECT 1 AS x), set AS (SELECT 2 AS y) SELECT * FROM cluster, set
SELECT values, table, (table), time, date, interval, filter, exclude FROM (SELECT 1 AS values, 2 AS table, 3 AS time, 4 AS date, 5 AS interval, 6 AS filter, 7 AS exclude)
SELECT all FROM (SELECT k AS all, v FROM a) ORDER BY all
SELECT k, all FROM (SELECT k, -k AS all FROM a) ORDER BY all
SELECT count(*) FROM (SELECT k AS all FROM a) GROUP BY all
SELECT upper(ALL v) FROM a
SELECT (k AS x, v AS y), (k) FROM a
FROM a SELECT k WHERE k > 1
FROM a
TABLE a
SELECT * FROM IDENTIFIER('a')
SELECT IDENTIFIER('k') FROM a -- refused: IDENTIFIER names only tables
SELECT default.a.k FROM default.a -- refused: there are no schemas
FROM a |> WHERE k > 1 |> SELECT v -- refused: there is no pipe syntax
SELECT * FROM a WHERE v COLLATE de = 'x' -- refused: there are no collations
SELECT CAST(v AS STRING COLLATE de) = 'x' FROM a -- refused: there are no collations
SELECT TIME '01:02:03' IS NULL -- refused: there is no type TIME
SELECT current_date = current_date(), current_timestamp = now() FROM a
SELECT k /* one /* nested */ comment */ FROM a
SELECT and(true, k > 1), or(false, k > 1), like(v, 'x'), in(k, 1, 2), `upper`(v), `count`(*) OVER () FROM a
SELECT nope FROM a
-- Spellings that DuckDB has too, and that must not be left to it.
SELECT CAST(k AS NUMERIC), CAST(k AS DEC(5)), CAST(k AS REAL), CAST(k AS INTEGER), CAST(k AS CHARACTER(3)), CAST(k AS DECIMAL), CAST(k AS LONG) FROM a
SELECT '1'::INTERVAL DAY IS NULL -- refused: no column holds an interval
SELECT CAST('1 day' AS INTERVAL) IS NULL -- refused: no column holds an interval
SELECT CAST(ts AS TIMESTAMP WITHOUT TIME ZONE) FROM txt -- refused: the type is spelt TIMESTAMP_NTZ
SELECT ntz + INTERVAL '1' DAY, ntz + INTERVAL '1 day', ntz + INTERVAL '1.5' SECOND, ntz + INTERVAL 1 WEEK, ntz + INTERVAL '-1' HOUR, ntz + INTERVAL 1 MILLISECOND FROM txt
SELECT ntz + INTERVAL '1.5 seconds', ntz + INTERVAL '2 weeks 1 day', ntz + INTERVAL '1 day -2 hours' FROM txt
SELECT DATE '2020-1-1', DATE '2020-01-01 10:00', TIMESTAMP '2020-01-01', TIMESTAMP '2020-01-01T01:02:03Z', TIMESTAMP '2020-01-01 00:00:00 America/New_York'
SELECT TIMESTAMP 'epoch' -- refused: there are no special dates
SELECT position('a' IN s), trim(BOTH FROM v), trim(LEADING 'a' FROM v), overlay(s PLACING 'x' FROM 2), left(s, 1), right(s, 1), if (id > 1, 1, 2) FROM txt
SELECT extract(DOW FROM dt), extract(SECOND FROM ts), extract(WEEK FROM dt) FROM txt
SELECT (st).p, (ar)[0], -(-id), +id, id = 1 = true, NOT id IN (1), NOT NOT true, not(id > 1) FROM nest WHERE id < 3
SELECT DISTINCT(k), v FROM a
SELECT ALL count(DISTINCT(k)) FROM a
SELECT * FROM ((a)) NATURAL INNER JOIN (b) x
SELECT * FROM ((SELECT 1 AS k) x JOIN ((SELECT 1 AS k)) y USING (k))
SELECT * FROM (((SELECT 1 AS k)) UNION (SELECT 2)) x, (TABLE b), (FROM void)
((SELECT 1 AS k) UNION (SELECT 2)) UNION ALL (WITH t AS (SELECT 3) SELECT * FROM t)
WITH t AS (SELECT 1 AS k) (SELECT * FROM t)
WITH t AS (SELECT 1 AS k) TABLE t
WITH t AS (VALUES (1), (2)) FROM t SELECT col1 ORDER BY 1 DESC
SELECT k, v FROM a GROUP BY (k), (v)
SELECT (k + 1) * 2, count(*) FROM a GROUP BY ROLLUP ((k + 1) * 2)
SELECT k, v, count(*) FROM a GROUP BY GROUPING SETS ((k), ()), v
SELECT k FROM a WHERE EXISTS ((SELECT 1)) AND k IN (((SELECT 1)))
SELECT (SELECT 1) IN (SELECT k FROM a), ((SELECT 1) + 1) * 2, ((SELECT 1)), ((SELECT 1), 2)
SELECT rows, range, partition, over, nulls, first, last, current, row FROM (SELECT 1 rows, 2 range, 3 partition, 4 AS over, 5 nulls, 6 first, 7 last, 8 current, 9 row) ORDER BY nulls NULLS FIRST, first
SELECT sum(rows) OVER (PARTITION BY range ORDER BY rows ROWS 1 PRECEDING) FROM (SELECT k AS rows, v AS range FROM a)
SELECT k FROM a outer
SELECT * FROM a set
SELECT 1 AS x, 2 cluster
SELECT * FROM a x (p, q) WHERE x.q = 1
SELECT cube, rollup, grouping FROM (SELECT 1 AS cube, 2 AS rollup, 3 AS grouping) GROUP BY cube, rollup, grouping
SELECT * FROM a ORDER BY (k), (v) DESC LIMIT (2)
SELECT k, -k AS all FROM a ORDER BY all + 1
