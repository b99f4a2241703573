-- The same rows as fixtureRows in spark_test.go.
SELECT * FROM VALUES
  (true, 7Y, 300S, 5, 9000000000L, 12.50, 1234567890123456789012345.6789, 1.5F, 2.25D, '12', 'Straße', X'01',
    DATE '2024-02-29', TIMESTAMP '2024-02-29 12:00:00.5', TIMESTAMP_NTZ '2024-02-29 00:00:00',
    named_struct('a', 1, 'n', named_struct('z', 'x')), array(1, 2), map('k', 1)),
  (false, -3Y, -2S, -7, -4L, -0.05, -0.0003, float('NaN'), -0.5D, '-3', 'a%c', X'FF00',
    DATE '1969-12-31', TIMESTAMP '1969-12-31 23:59:59.999999', TIMESTAMP_NTZ '2030-01-01 01:02:03',
    named_struct('a', NULL, 'n', NULL), array(NULL), map('j', 2)),
  (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
AS t(b, y, h, i, l, m, w, f, d, n, s, x, dt, ts, ntz, st, ar, mp)
