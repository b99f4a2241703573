CREATE TABLE $T (id BIGINT NOT NULL, amount DECIMAL(10,2), day DATE, year INT GENERATED ALWAYS AS (year(day))) USING delta
  PARTITIONED BY (year) TBLPROPERTIES (delta.enableChangeDataFeed = true);
INSERT INTO $T (id, amount, day) SELECT id, id * 1.255, date_add(DATE '2023-12-29', int(id)) FROM range(6);
MERGE INTO $T t USING (VALUES (2, 9.999, DATE '2025-01-01'), (7, NULL, NULL) AS v(id, amount, day)) s ON t.id = s.id
  WHEN MATCHED THEN UPDATE SET amount = t.amount + s.amount, day = s.day
  WHEN NOT MATCHED THEN INSERT (id, amount, day) VALUES (s.id, s.amount, s.day);
UPDATE $T AS x SET amount = x.amount / 3 WHERE x.year = 2024;
DELETE FROM $T WHERE amount IS NULL;
