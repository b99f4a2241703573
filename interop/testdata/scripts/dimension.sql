CREATE TABLE $T (id INT, city STRING, is_current BOOLEAN, since DATE, until DATE) USING delta TBLPROPERTIES (delta.enableChangeDataFeed = true);
INSERT INTO $T VALUES (1, 'Oslo', true, '2024-01-01', NULL), (2, 'Lima', true, '2024-01-01', NULL), (2, 'Cusco', false, '2023-01-01', '2024-01-01');
MERGE INTO $T d USING (
  WITH updates(id, city, since) AS (VALUES (1, 'Bergen', DATE '2024-07-01'), (2, 'Lima', DATE '2024-07-01'), (3, 'Accra', DATE '2024-07-02'))
  SELECT id AS merge_key, * FROM updates
  UNION ALL
  SELECT NULL, u.* FROM updates u JOIN $T d ON u.id = d.id WHERE d.is_current AND u.city <> d.city
) s ON d.id = merge_key AND d.is_current
  WHEN MATCHED AND d.city <> s.city THEN UPDATE SET is_current = false, until = s.since
  WHEN NOT MATCHED THEN INSERT (id, city, is_current, since, until) VALUES (s.id, s.city, true, s.since, NULL);
