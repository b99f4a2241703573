-- Each function.
SELECT count(*), count(1), count(NULL), count(i), count(i, ok), count(DISTINCT ok), count(DISTINCT ok, y), count(DISTINCT d), count(DISTINCT f), count(ALL i), count(DISTINCT 1) FROM num
SELECT count(DISTINCT *), count(DISTINCT k, v), count(DISTINCT (k, v)), count(k, v) FROM a
SELECT count(st), count(DISTINCT st), count(DISTINCT ar), count(mp) FROM nest
SELECT count(*) FROM emp
SELECT count(*), count(*) + 1 FROM void
SELECT dept, count(*) FROM emp GROUP BY dept
SELECT count(*) FROM emp WHERE dept > 0
SELECT count(*) FROM emp WHERE dept > 9
SELECT count(*), count(dept), sum(dept), count(DISTINCT dept) FROM emp
SELECT count(*) FILTER (WHERE dept = 1), count(*) FROM emp
SELECT dept, count(*), sum(count(*)) OVER () FROM emp GROUP BY dept HAVING count(*) > 1
SELECT dept FROM emp GROUP BY dept ORDER BY sum(dept), dept
SELECT dept, count(*) FROM emp GROUP BY ROLLUP (dept)
SELECT count(*) FROM emp WHERE dept IN (SELECT k FROM a)
SELECT count(*), count(1)
SELECT count_if(ok), count_if(i > 0), count_if(NULL), count_if(DISTINCT ok) FROM num
SELECT approx_count_distinct(name, 0.01) FROM emp
SELECT approx_count_distinct(id) FROM range(1000) -- differs: the count is exact
SELECT sum(y), sum(h), sum(i), sum(f), sum(d), sum(m), sum(k), sum(w), sum(NULL), sum(DISTINCT y) FROM num
SELECT sum(l) FROM num WHERE l > 0
SELECT sum(z) FROM num
SELECT sum(z), sum(l), sum(f), sum(d) FROM num WHERE id IN (1, 3)
SELECT sum(d), avg(d), min(d), max(d) FROM num WHERE id = 2
SELECT sum(f), avg(f), sum(d * 10), avg(d + d) FROM num WHERE id > 3
SELECT sum(digits), avg(digits), max(digits), stddev(digits) FROM txt
SELECT sum(m * m), sum(m * (1 - m) * (1 + m)), sum(m + 1), avg(m * m), sum(CASE WHEN ok THEN m * 2 ELSE 0 END), sum(m * i) FROM num
SELECT sum(k * k), sum(k * m), avg(k + k), sum(k * 1000) FROM num
SELECT sum(m * m * m * m * m * m * m), sum(k * k * m), sum(m * l), sum(coalesce(m * m, 0) + m), sum(round(m * m, 1)), sum(CAST(m * m AS DOUBLE)) FROM num
SELECT sum(pay * pay * pay), sum(pay * 0.0000000001 * 0.0000000001), sum(if(pay * pay > 1000, 1, 0)) FROM emp
SELECT avg(y), avg(i), avg(m), avg(k), avg(w), mean(h), avg(DISTINCT m), avg(NULL) FROM num
SELECT avg(l) FROM num WHERE l > 0
SELECT avg(l) FROM num -- differs: integers are summed exactly, where Spark sums doubles
SELECT avg(z) FROM num WHERE id IN (2, 3, 5)
SELECT avg(z) FROM num WHERE id = 1
SELECT dept, avg(pay), sum(pay) / count(*), avg(age), round(avg(pay), 1), sum(pay) * 2, avg(pay) + 1 FROM emp GROUP BY dept
SELECT try_sum(l), try_sum(i), try_sum(m), try_sum(d), try_avg(m), try_avg(i) FROM num WHERE l > 0
SELECT try_sum(z) FROM num -- refused: try_sum forgives only integers
SELECT min(y), max(l), min(f), max(f), min(d), max(d), min(m), max(z), min(ok), max(ok), max(NULL) FROM num
SELECT min(s), max(s), max(c), min(bin), max(bin), min(dt), max(ts), min(ntz) FROM txt
SELECT min(ar), max(ar), min(st), max(st), max(sts) FROM nest
SELECT min_by(name, pay), max_by(name, pay), max_by(boss, age), min_by(id, age), max_by(id, NULL), max_by(name, (age, id)), max_by(array(id), id) FROM emp
SELECT id, max_by(name, age), min_by(name, pay) FROM emp GROUP BY id
SELECT max_by(id, d), min_by(id, f), max_by(m, id), max_by(w, k) FROM num
SELECT id, first(age), last(age), any_value(age), first(age, true), last(age) IGNORE NULLS, first_value(pay), last_value(pay, false), any_value(age, true), first(age IGNORE NULLS) FROM emp GROUP BY id
SELECT first(boss), first(boss, true), last(name), last(name, true) FROM (SELECT * FROM emp ORDER BY id)
SELECT mode(age), mode(pay), mode(dept), mode(hired), mode(NULL) FROM emp
SELECT mode(boss, true), mode(age, false), mode() WITHIN GROUP (ORDER BY boss), mode() WITHIN GROUP (ORDER BY boss DESC) FROM emp -- refused: mode has no rule for ties
SELECT dept, sort_array(collect_list(age)), sort_array(collect_set(pay)), sort_array(array_agg(name)), sort_array(collect_list(DISTINCT boss)) FROM emp GROUP BY dept
SELECT collect_list(id), collect_list(name) FROM (SELECT * FROM emp ORDER BY id DESC)
SELECT size(collect_list(st)), size(collect_set(ar)), size(collect_list(mp)), collect_list(NULL) FROM nest
SELECT listagg(name, ',') WITHIN GROUP (ORDER BY id DESC), string_agg(name) WITHIN GROUP (ORDER BY age, id), listagg(id, NULL) WITHIN GROUP (ORDER BY id), listagg(pay, '|') WITHIN GROUP (ORDER BY pay) FROM emp
SELECT listagg(DISTINCT v, '-') WITHIN GROUP (ORDER BY v DESC) FROM a
SELECT listagg(bin) WITHIN GROUP (ORDER BY id) FROM txt -- refused: listagg takes only text
SELECT bool_and(ok), bool_or(ok), every(id > 0), any(id > 9), some(ok), bool_and(NULL) FROM num
SELECT bit_and(y), bit_or(h), bit_xor(i), bit_xor(l), bit_xor(DISTINCT id % 2) FROM num
SELECT dept, stddev(age), std(pay), stddev_samp(n), stddev_pop(age), variance(age), var_samp(pay), var_pop(age) FROM emp GROUP BY dept
SELECT stddev(d), var_pop(f), stddev_pop(f), variance(d), kurtosis(d), covar_pop(d, id), covar_samp(id, f) FROM num
SELECT id, stddev(f), var_pop(f), kurtosis(f), skewness(f) FROM num GROUP BY id
SELECT var_pop(d) FROM num WHERE id <> 4 -- differs: a variance that overflows is infinite, not NaN
SELECT dept, kurtosis(age), skewness(age), kurtosis(id), skewness(pay), skewness(dept), kurtosis(dept) FROM emp GROUP BY dept
SELECT kurtosis(age), skewness(age), stddev(DISTINCT age), corr(age, pay), covar_pop(age, pay), covar_samp(age, pay) FROM emp
SELECT dept, covar_pop(age, id), covar_samp(age, id), corr(age, id), regr_slope(age, id), regr_intercept(age, id), regr_avgx(age, id), regr_avgy(age, id) FROM emp GROUP BY dept
SELECT regr_avgx(age, pay), regr_avgy(pay, age), regr_slope(id, 1), regr_intercept(id, 1), regr_slope(1, id) FROM emp
SELECT dept, regr_count(age, id), regr_sxx(age, id), regr_syy(age, id), regr_sxy(age, id), regr_r2(age, id) FROM emp GROUP BY dept
SELECT regr_r2(age, pay), regr_r2(1, id), regr_r2(id, 1), regr_count(NULL, id) FROM emp
SELECT corr(id, 1) FROM emp -- differs: it is NULL where Spark divides by zero
SELECT kurtosis(id * id + 1e9), skewness(id * id + 1e9), variance(id + 1e9) FROM range(3)
SELECT id, regr_sxx(id, f), regr_syy(id, f), regr_sxy(id, f), corr(id, f), covar_pop(id, f), covar_samp(id, f) FROM num GROUP BY id
SELECT regr_intercept(f, id) FROM num WHERE id = 2 -- differs: NaN wins even where x does not vary
SELECT regr_count(k, m), regr_sxx(k, m), regr_avgx(k, m), skewness(k), try_sum(k) FROM void
SELECT corr(d, id), regr_slope(f, id), regr_intercept(id, f) FROM num
SELECT median(age), median(pay), median(id), percentile(age, 0.3), percentile(pay, array(0, 0.25, 1)), percentile(DISTINCT age, 0.5) FROM emp
SELECT median(f), median(l), percentile(f, 0.75), percentile(d, 1), percentile(f, 0.9) FROM num
SELECT percentile(age, 0.5, id) FROM emp -- refused: percentile takes no frequencies
SELECT percentile(age, 1.5) FROM emp
SELECT percentile(age, array(0.5, -0.5)) FROM emp
SELECT percentile_approx(age, 0.5), approx_percentile(pay, 0.34), percentile_approx(age, array(0, 0.1, 0.5, 0.51, 0.9, 1), 10000), percentile_approx(hired, 0.5) FROM emp
SELECT percentile_approx(digits, 0.5), percentile_approx(ts, 0.5), median(digits) FROM txt
SELECT percentile_approx(id, array(0.1, 0.2, 0.3, 0.6, 0.7, 0.9)), percentile_disc(0.3) WITHIN GROUP (ORDER BY id), percentile_disc(0.7) WITHIN GROUP (ORDER BY id) FROM range(10)
SELECT percentile_cont(0.25) WITHIN GROUP (ORDER BY age), percentile_cont(0.25) WITHIN GROUP (ORDER BY pay DESC), percentile_disc(0.5) WITHIN GROUP (ORDER BY age), percentile_disc(0.5) WITHIN GROUP (ORDER BY age DESC) FROM emp
SELECT count(k), sum(k), sum(m), avg(k), avg(m), min(v), first(v), collect_list(k), collect_set(v), count_if(k > 0), bool_or(k > 0), stddev(k), median(k), percentile(k, array(0.5)), listagg(v), mode(k), max_by(v, k), approx_count_distinct(k), bit_or(k), corr(k, m) FROM void
SELECT sum(age) FILTER (WHERE dept = 1), avg(pay) FILTER (WHERE age > 25), count(DISTINCT age) FILTER (WHERE id > 1), collect_list(id) FILTER (WHERE false) FROM emp
SELECT histogram_numeric(age, 2) FROM emp -- refused: the function is missing
SELECT sum(ts - ntz) > INTERVAL 1 DAY FROM txt -- refused: intervals cannot be aggregated
-- Keys.
SELECT d, count(*) FROM num GROUP BY d
SELECT f, CAST(f AS STRING) FROM num GROUP BY f
SELECT DISTINCT f FROM num
SELECT array(f), count(*) FROM num GROUP BY 1 -- differs: -0.0 keeps its sign within a nested key
SELECT ar, st, count(*) FROM nest GROUP BY ar, st
SELECT st.p, count(*) FROM nest GROUP BY st.p
SELECT st.q FROM nest GROUP BY st
SELECT mp, count(*) FROM nest GROUP BY mp -- refused: maps cannot be grouped
SELECT age % 2, upper(name), count(*) FROM emp GROUP BY age % 2, upper(name)
SELECT (age + 1) * 2, sum(age + 1) FROM emp GROUP BY age + 1
SELECT 1 + age FROM emp GROUP BY age + 1 -- refused: a key must be written the same way
SELECT emp.dept, EMP.AGE FROM emp GROUP BY dept, age
SELECT age DIV 10 AS decade, count(*) AS c FROM emp GROUP BY decade HAVING c > 1 ORDER BY decade
SELECT age DIV 10 AS age, count(*) FROM emp GROUP BY age
SELECT age DIV 10 AS age, count(*) FROM emp GROUP BY 1 HAVING age > 3
SELECT age DIV 10 AS age, count(*) FROM emp GROUP BY age HAVING age > 30
SELECT dept, sum(age) AS age FROM emp GROUP BY dept HAVING age > 40 ORDER BY age
SELECT dept, sum(age) AS age FROM emp GROUP BY dept HAVING sum(age) > 40
SELECT -dept AS dept FROM emp GROUP BY dept ORDER BY dept
SELECT -dept AS dept FROM emp GROUP BY dept ORDER BY dept + 0
SELECT max(age) AS dept FROM emp GROUP BY dept HAVING dept > 1
SELECT dept AS d, count(*) AS c, c * 2 AS twice, d + 1 FROM emp GROUP BY dept
SELECT dept, age, count(*) FROM emp GROUP BY 2, 1
SELECT dept + 1, 'x', count(*), max(age) + 1 FROM emp GROUP BY ALL
SELECT dept, dept + count(*) FROM emp GROUP BY ALL
SELECT 1, count(*) FROM void GROUP BY ALL
SELECT count(*) FROM void GROUP BY ALL
SELECT 'x', count(*) FROM void GROUP BY 'x'
SELECT 5 AS five, count(*) FROM emp GROUP BY five
SELECT 5, NULL, array(1), count(*) FROM emp GROUP BY 1, 2, 3
SELECT * FROM a GROUP BY k, v
SELECT count(*) FROM (SELECT CAST(rand() * 2 AS INT) AS r, count(*) FROM range(1000) GROUP BY r)
SELECT d + 1, d, count(*) FROM num GROUP BY d, d + 1 HAVING d = 0 ORDER BY d
SELECT DISTINCT d FROM num ORDER BY d DESC
SELECT DISTINCT f AS g, f * 2 FROM num ORDER BY -g
SELECT d AS x, count(*) FROM num GROUP BY x HAVING x >= 0 ORDER BY 1
SELECT sort_array(collect_set(f)), max(d) FILTER (WHERE id = 2) FROM num
SELECT dept, max(age) - min(age) AS spread FROM emp GROUP BY dept ORDER BY spread + count(*), dept
SELECT upper(name) AS name FROM emp GROUP BY upper(name) HAVING name LIKE 'A%'
SELECT age + 1 AS age FROM emp GROUP BY age + 1 HAVING age > 30
SELECT id, sum(age) AS age, age + 1 FROM emp GROUP BY id
SELECT id AS x FROM emp HAVING x > 1
SELECT count(*) AS n FROM emp GROUP BY n
SELECT name FROM emp GROUP BY dept
SELECT sum(max(age)) FROM emp
SELECT id FROM emp WHERE count(*) > 1
SELECT 1 FROM emp HAVING count(*) > 1
SELECT 1 FROM emp HAVING true
SELECT count(*) FROM emp HAVING max(age) > 100
SELECT DISTINCT count(*) FROM emp GROUP BY dept
SELECT CASE WHEN age > 30 THEN 'old' ELSE 'young' END, count(*) FROM emp GROUP BY CASE WHEN age > 30 THEN 'old' ELSE 'young' END
SELECT n <> 0 AND 10 / n > 1, count(*) FROM emp GROUP BY n <> 0 AND 10 / n > 1
SELECT age > 30 AND n > 0 AND dept = 1 FROM emp GROUP BY age > 30 AND n > 0, dept -- refused: a key must be written the same way
SELECT transform(ar, x -> x + 1), count(*) FROM nest GROUP BY transform(ar, x -> x + 1)
SELECT year(hired), hired + INTERVAL 1 DAY, count(*) FROM emp GROUP BY year(hired), hired + INTERVAL 1 DAY
SELECT dept, transform(sort_array(collect_list(id)), x -> x + max(age) + dept) FROM emp GROUP BY dept
-- Grouping sets.
SELECT dept, age, count(*), sum(dept), grouping(dept), grouping_id(), grouping_id(dept, age) FROM emp GROUP BY ROLLUP (dept, age)
SELECT k, v, count(*), grouping_id() FROM a GROUP BY CUBE (k, v)
SELECT k, v, count(*) FROM a GROUP BY k, v WITH ROLLUP
SELECT k, v, count(*) FROM a GROUP BY k, v WITH CUBE
SELECT k, v, count(*), grouping_id() FROM a GROUP BY GROUPING SETS ((v), (k, v), (), k, k)
SELECT k, v, count(*), grouping_id() FROM a GROUP BY k, v GROUPING SETS ((v), (k))
SELECT k, v, count(*) FROM a GROUP BY k, v GROUPING SETS ((k)) -- refused: each key must be in a set
SELECT dept, age, boss, count(*), grouping_id() FROM emp GROUP BY dept, ROLLUP (age), CUBE (boss)
SELECT dept, age, boss, grouping_id() FROM emp GROUP BY ROLLUP (age, boss), dept
SELECT dept, age, boss, count(*) FROM emp GROUP BY ROLLUP ((dept, age), boss)
SELECT k, v, count(*) FROM a GROUP BY GROUPING SETS (ROLLUP (k, v), CUBE (v))
SELECT k, count(*) FROM void GROUP BY ROLLUP (k)
SELECT count(*) FROM void GROUP BY GROUPING SETS (())
SELECT count(*) FROM void GROUP BY () -- differs: Spark has no such query
SELECT k + 1, coalesce(k + 1, -1), upper(v), count(*) FROM a GROUP BY CUBE (k + 1, upper(v))
SELECT k, k + 1, count(*) FROM a GROUP BY ROLLUP (k, k + 1)
SELECT k, count(*) FROM a GROUP BY ROLLUP (k) HAVING grouping(k) = 1 OR k > 1 ORDER BY k
SELECT d, grouping(d), sum(d) FROM num GROUP BY ROLLUP (d)
SELECT * FROM (SELECT f, d FROM num WHERE id = 3) GROUP BY f, d
SELECT k, v, count(*) FROM a GROUP BY ROLLUP (1, 2) ORDER BY grouping_id(), 1, 2
SELECT 'c' AS c, k, count(*) FROM a GROUP BY ROLLUP (c, k) -- refused: a constant cannot be in a grouping set
SELECT * FROM (SELECT k, count(*) AS c FROM a GROUP BY ROLLUP (k)) WHERE k IS NULL
SELECT k, grouping__id FROM a GROUP BY CUBE (k)
SELECT k, sum(count(*)) OVER (PARTITION BY grouping(k)) FROM a GROUP BY ROLLUP (k)
-- Windows.
SELECT id, row_number() OVER (ORDER BY age, id), rank() OVER (ORDER BY age), dense_rank() OVER (ORDER BY age DESC), percent_rank() OVER (ORDER BY age NULLS LAST), cume_dist() OVER (ORDER BY pay DESC NULLS FIRST), ntile(3) OVER (ORDER BY id) FROM emp
SELECT id, rank() OVER (PARTITION BY dept ORDER BY pay), percent_rank() OVER (PARTITION BY dept ORDER BY pay), ntile(10) OVER (PARTITION BY dept ORDER BY id) FROM emp
SELECT id, rank() OVER (ORDER BY d), rank() OVER (ORDER BY f DESC), count(*) OVER (PARTITION BY d) FROM num
SELECT id, rank() OVER (ORDER BY ar), rank() OVER (ORDER BY st DESC), count(*) OVER (PARTITION BY st), max(ar) OVER (ORDER BY id) FROM nest
SELECT id, lag(age) OVER w, lead(age, 2) OVER w, lag(age, 1, -1) OVER w, lag(age, -1) OVER w, lead(age, 0) OVER w, lead(pay, 1, 0) OVER w, lag(age, 2, id) OVER w, lag(name, 1, NULL) OVER w FROM emp WINDOW w AS (ORDER BY id)
SELECT id, lag(age) IGNORE NULLS OVER w, lead(pay, 2) IGNORE NULLS OVER w, lag(age, 0) IGNORE NULLS OVER w, lead(age, 1, 0) RESPECT NULLS OVER w, lag(age, -1) IGNORE NULLS OVER w FROM emp WINDOW w AS (ORDER BY id)
SELECT id, lag(age, 1, 0.5) OVER (ORDER BY id), lag(pay, 1, 1.005) OVER (ORDER BY id) FROM emp
SELECT id, lag(st) OVER (ORDER BY id), lead(mp) OVER (ORDER BY id), first(ar) OVER (ORDER BY id DESC) FROM nest
SELECT id, first_value(boss) OVER w, first(boss, true) OVER w, last_value(age) OVER w, last(age) IGNORE NULLS OVER w, nth_value(age, 3) OVER w, nth_value(age, 3) IGNORE NULLS OVER w, any_value(id) OVER w FROM emp WINDOW w AS (ORDER BY id)
SELECT id, sum(age) OVER (), sum(age) OVER (ORDER BY age), avg(pay) OVER (PARTITION BY dept), count(*) OVER (ORDER BY pay DESC), count(age) OVER (ORDER BY id), min(name) OVER (PARTITION BY dept ORDER BY id), sum(pay) OVER (ORDER BY id) FROM emp
SELECT id, sum(age) OVER (ORDER BY id ROWS 1 PRECEDING), sum(age) OVER (ORDER BY id ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING), avg(pay) OVER (ORDER BY id ROWS BETWEEN 3 PRECEDING AND 2 PRECEDING), count(*) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING), max(id) OVER (ORDER BY id ROWS CURRENT ROW) FROM emp
SELECT id, sum(id) OVER (ORDER BY id ROWS BETWEEN -1 FOLLOWING AND 1 + 1 FOLLOWING), sum(id) OVER (ORDER BY id RANGE BETWEEN -1 PRECEDING AND 2 FOLLOWING) FROM emp
SELECT id, sum(id) OVER (ORDER BY age RANGE BETWEEN 3 PRECEDING AND 8 FOLLOWING), sum(id) OVER (ORDER BY age DESC RANGE 10 PRECEDING), count(*) OVER (ORDER BY age RANGE BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING), sum(id) OVER (ORDER BY age NULLS LAST RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) FROM emp
SELECT id, sum(id) OVER (ORDER BY pay RANGE BETWEEN 100 PRECEDING AND 167.17 FOLLOWING), sum(id) OVER (ORDER BY pay RANGE 99.999 PRECEDING) FROM emp
SELECT id, sum(id) OVER (ORDER BY age RANGE 2.9 PRECEDING) FROM emp
SELECT id, sum(id) OVER (ORDER BY hired RANGE 2 PRECEDING), sum(id) OVER (ORDER BY hired RANGE BETWEEN INTERVAL 1 MONTH PRECEDING AND CURRENT ROW), sum(id) OVER (ORDER BY hired RANGE INTERVAL 2 DAYS PRECEDING) FROM emp
SELECT id, count(*) OVER (ORDER BY ts RANGE INTERVAL 12 HOURS PRECEDING), count(*) OVER (ORDER BY ntz DESC RANGE BETWEEN INTERVAL 1 DAY PRECEDING AND INTERVAL 1 DAY FOLLOWING) FROM txt
SELECT id, count(*) OVER (ORDER BY d RANGE BETWEEN 3 PRECEDING AND 1 FOLLOWING), count(*) OVER (ORDER BY f RANGE 1.5 PRECEDING) FROM num
SELECT id, collect_list(age) OVER w, sort_array(collect_set(age) OVER w), stddev(age) OVER w, bool_or(age > 40) OVER w, max_by(name, id) OVER w, count_if(age = 30) OVER w, bit_or(id) OVER w FROM emp WINDOW w AS (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING)
SELECT id, collect_list(id) OVER (ORDER BY id DESC), listagg(name, ',') OVER (ORDER BY id), collect_list(id) OVER (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) FROM emp
SELECT max(hash(l)) FROM (SELECT collect_list(id) OVER (ORDER BY id ROWS 70 PRECEDING) AS l FROM range(300))
SELECT id, median(age) OVER (PARTITION BY dept), percentile_cont(0.3) WITHIN GROUP (ORDER BY age) OVER (PARTITION BY dept), percentile_approx(age, 0.5) OVER (ORDER BY id), corr(age, id) OVER () FROM emp
SELECT id, sum(d) OVER (ORDER BY id ROWS CURRENT ROW), stddev(f) OVER (ORDER BY id ROWS 1 PRECEDING), sum(k * k) OVER (ORDER BY id) FROM num
SELECT dept, rank() OVER (ORDER BY sum(pay) DESC), sum(pay) / sum(sum(pay)) OVER (), lag(count(*)) OVER (ORDER BY dept) FROM emp GROUP BY dept
SELECT dept, count(*) OVER () FROM emp GROUP BY dept HAVING count(*) > 1
SELECT id, age + 1 AS next, sum(next) OVER (ORDER BY id) AS total, total + 1 FROM emp -- differs: Spark has no such query
SELECT id FROM emp ORDER BY row_number() OVER (ORDER BY age DESC, id) -- differs: Spark has no such query
SELECT id, count(*) OVER (PARTITION BY 1), rank() OVER (ORDER BY 1), rank() OVER (ORDER BY NULL), count(*) OVER (DISTRIBUTE BY dept SORT BY id), count(*) OVER (CLUSTER BY dept) FROM emp
SELECT id, sum(id) OVER u, sum(id) OVER (w) FROM emp WINDOW w AS (PARTITION BY dept), u AS w
SELECT id, sum(id) OVER w FROM emp ORDER BY id WINDOW w AS (PARTITION BY dept)
SELECT * FROM (SELECT id, dept, row_number() OVER (ORDER BY id) AS r FROM emp) WHERE dept = 2
SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY dept ORDER BY pay DESC, id) AS r FROM emp) WHERE r = 1
SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY dept ORDER BY age, id) AS r FROM emp) WHERE r <= 2
SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY dept ORDER BY age) AS r FROM emp) WHERE r = 1
SELECT DISTINCT dept, max(age) OVER (PARTITION BY dept) FROM emp
SELECT k, rank() OVER (ORDER BY k) FROM void
SELECT id, count(*) OVER (ORDER BY y RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING) FROM num WHERE id < 4
SELECT id, count(*) OVER (ORDER BY m DESC RANGE BETWEEN 50 PRECEDING AND 50 FOLLOWING) FROM num
SELECT id, count(*) OVER (ORDER BY s RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING), count(*) OVER (ORDER BY dt DESC RANGE BETWEEN 1 FOLLOWING AND 2 FOLLOWING) FROM txt
SELECT id, count(*) OVER (ORDER BY hired RANGE BETWEEN INTERVAL 1 MONTH FOLLOWING AND INTERVAL 12 MONTH FOLLOWING) FROM emp
SELECT id, nth_value(id, 2) OVER (ORDER BY id ROWS BETWEEN 1 FOLLOWING AND 3 FOLLOWING), last(age, true) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING), skewness(id * id) OVER (ORDER BY id) FROM emp
SELECT id, lag(age, 2, -1) IGNORE NULLS OVER (ORDER BY id), lead(boss, 1, -1) IGNORE NULLS OVER (ORDER BY id DESC) FROM emp
SELECT id, any_value(boss, true) OVER (ORDER BY id), mode(age) OVER (), min_by(id, pay) OVER (PARTITION BY dept), try_sum(id) OVER (ORDER BY id) FROM emp WHERE id <> 3
SELECT id FROM (SELECT id, rank() OVER (ORDER BY pay DESC) AS r FROM emp) WHERE r <= 2
SELECT id, r FROM (SELECT id, row_number() OVER (PARTITION BY dept ORDER BY pay DESC) AS r FROM emp WHERE id <> 3) WHERE r < 3
SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY id % 2 ORDER BY f DESC) AS r FROM num) WHERE r = 1
SELECT id FROM (SELECT id, count(*) OVER (PARTITION BY dept) AS c FROM emp) WHERE c = 1
SELECT id FROM emp WHERE rank() OVER (ORDER BY id) = 1
SELECT count(DISTINCT age) OVER () FROM emp -- differs: Spark has no DISTINCT in windows
SELECT id FROM emp QUALIFY rank() OVER (ORDER BY id) = 1 -- differs: Spark has no QUALIFY
