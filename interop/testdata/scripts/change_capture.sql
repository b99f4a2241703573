CREATE TABLE $T USING delta TBLPROPERTIES (delta.enableChangeDataFeed = true, delta.enableDeletionVectors = true)
  AS SELECT int(id) AS id, concat('name ', id) AS name FROM range(8);
MERGE INTO $T t USING (
  SELECT id, name, op FROM (
    SELECT *, row_number() OVER (PARTITION BY id ORDER BY seq DESC) AS newest
    FROM VALUES (1, 'a', 'U', 1), (1, NULL, 'D', 2), (2, NULL, 'D', 1), (2, 'back', 'I', 2), (9, 'new', 'I', 1), (10, NULL, 'D', 1) AS v(id, name, op, seq)
  ) WHERE newest = 1
) s ON t.id = s.id
  WHEN MATCHED AND s.op = 'D' THEN DELETE
  WHEN MATCHED THEN UPDATE SET *
  WHEN NOT MATCHED AND s.op <> 'D' THEN INSERT *
  WHEN NOT MATCHED BY SOURCE AND t.id = 7 THEN DELETE;
