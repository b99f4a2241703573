CREATE TABLE $T (id INT, address STRUCT<city: STRING>) USING delta TBLPROPERTIES (delta.columnMapping.mode = 'name', delta.enableTypeWidening = true);
INSERT INTO $T VALUES (1, named_struct('other', 'Oslo')), (2.9, NULL);
MERGE WITH SCHEMA EVOLUTION INTO $T t USING (SELECT int(id) AS id, named_struct('zip', id, 'city', 'Lima') AS address, id * 0.5 AS score FROM range(2, 4)) s
  ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *;
ALTER TABLE $T ADD COLUMNS (note STRING COMMENT 'free text' AFTER id);
ALTER TABLE $T RENAME COLUMN address.city TO town;
ALTER TABLE $T ALTER COLUMN id TYPE BIGINT;
ALTER TABLE $T DROP COLUMN address.zip;
INSERT INTO $T BY NAME SELECT 'late' AS note, 5000000000 AS id, 1 AS score, named_struct('town', 'Accra') AS address;
