CREATE TABLE num (id INT, y TINYINT, h SMALLINT, i INT, l BIGINT, f FLOAT, d DOUBLE, m DECIMAL(4,2), k DECIMAL(18,6), w DECIMAL(38,10), z DECIMAL(38,0), ok BOOLEAN) USING delta LOCATION '$dir/num';
INSERT INTO num VALUES
  (1, 7, 300, 5, 9000000000, 1.5, 2.25, 12.50, 123456789012.345678, 1234567890123456789012345.6789012345, 12345678901234567890123456789012345678, true),
  (2, -3, -2, -7, -4, float('NaN'), double('-0.0'), -0.05, -0.000001, -0.0000000003, -1, false),
  (3, 0, 0, 0, 0, float('-0.0'), 0D, 0, 0, 0, 0, true),
  (4, 127, 32767, 2147483647, 9223372036854775807, float('Infinity'), double('NaN'), 99.99, 999999999999.999999, 0.5, 99999999999999999999999999999999999999, NULL),
  (5, -128, -32768, -2147483648, -9223372036854775808, 0.1, -1.7E308, -99.99, 1.5, 2.5, 7, false),
  (6, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
CREATE TABLE txt (id INT, s STRING, c CHAR(4), wide CHAR(6), v VARCHAR(5), digits STRING, bin BINARY, dt DATE, ts TIMESTAMP, ntz TIMESTAMP_NTZ) USING delta LOCATION '$dir/txt';
INSERT INTO txt VALUES
  (1, 'Straße', 'ab', 'ab', 'ab', '12', X'01', DATE '2024-02-29', TIMESTAMP '2024-02-29 12:00:00.5', TIMESTAMP_NTZ '2024-02-29 00:00:00'),
  (2, 'a%c_a', 'abcd', 'abcd e', 'ab  ', '-3', X'C3A9', DATE '1969-12-31', TIMESTAMP '1969-12-31 23:59:59.999999', TIMESTAMP_NTZ '2030-01-01 01:02:03'),
  (3, '', '', 'x', '', ' 7 ', X'', DATE '0001-01-01', TIMESTAMP '9999-12-31 23:59:59', TIMESTAMP_NTZ '1970-01-01 00:00:00'),
  (4, 'e\u0301\n😀z', 'AB', 'ab', 'é', '0', X'4100', DATE '2024-03-01', TIMESTAMP '2024-03-01 00:00:00', TIMESTAMP_NTZ '2024-03-01 00:00:00'),
  (5, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
CREATE TABLE nest (id INT, ar ARRAY<INT>, mp MAP<STRING, INT>, st STRUCT<p: INT, q: STRING>, sts ARRAY<STRUCT<p: INT, q: STRING>>) USING delta LOCATION '$dir/nest';
INSERT INTO nest VALUES
  (1, array(10, 20), map('k', 1, 'j', 2), named_struct('p', 1, 'q', 'x'), array(named_struct('p', 1, 'q', 'x'), NULL)),
  (2, array(10, NULL), map('k', NULL), named_struct('p', 1, 'q', NULL), array(named_struct('p', NULL, 'q', 'y'))),
  (3, array(), map(), named_struct('p', NULL, 'q', NULL), array()),
  (4, NULL, NULL, NULL, NULL),
  (5, array(10, NULL), map('z', 0), named_struct('p', 1, 'q', NULL), NULL);
CREATE TABLE emp (id INT, name STRING, pay DECIMAL(8,2), age INT, boss INT, hired DATE, n INT, dept INT) USING delta PARTITIONED BY (dept) LOCATION '$dir/emp';
INSERT INTO emp VALUES
  (1, 'Ann', 900.00, 50, NULL, DATE '2020-01-01', 2, 1),
  (2, 'Bob', 500.50, 30, 1, DATE '2020-01-03', 0, 1),
  (3, 'Cy', 500.50, NULL, 1, DATE '2020-02-01', 0, 1),
  (4, 'Di', NULL, 41, 2, NULL, 5, 2),
  (5, 'Ed', 333.33, 30, 2, DATE '2021-06-30', 20, 2),
  (6, 'Flo', 100.01, 22, 4, DATE '2021-07-01', NULL, NULL),
  (7, NULL, 0.01, 33, 4, DATE '2020-01-03', -1, 0);
CREATE TABLE dept (dept INT, title STRING, budget DOUBLE) USING delta LOCATION '$dir/dept';
INSERT INTO dept VALUES (1, 'dev', 1000.5), (2, 'ops', NULL), (3, 'law', 10), (NULL, 'none', 0);
CREATE TABLE a (v STRING, k INT) USING delta PARTITIONED BY (k) LOCATION '$dir/a';
INSERT INTO a VALUES ('x', 1), ('y', 2), ('y', 2), (NULL, 3), ('z', NULL), (NULL, NULL);
CREATE TABLE b (w STRING, k BIGINT) USING delta PARTITIONED BY (k) LOCATION '$dir/b';
INSERT INTO b VALUES ('y', 2), (NULL, 1), ('u', 4), ('z', NULL);
CREATE TABLE void (k INT, v STRING, m DECIMAL(5,2)) USING delta LOCATION '$dir/void';
