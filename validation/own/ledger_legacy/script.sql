\set src random(1, 3000)
\set dst random(3001, 6000)
\set cents random(100, 9999999)
\set day random(0, 364)
BEGIN;
SELECT nextval('voucher_seq');
SAVEPOINT jdbc;
INSERT INTO gl_entry VALUES
  (currval('voucher_seq'), 1, 'GL-' || lpad(:src::text, 6, '0'), NULL, :cents / 100.0, date '2016-01-01' + :day, NULL),
  (currval('voucher_seq'), 2, 'GL-' || lpad(:dst::text, 6, '0'), :cents / 100.0, NULL, date '2016-01-01' + :day, 'transfer');
RELEASE SAVEPOINT jdbc;
SAVEPOINT jdbc;
UPDATE gl_account SET balance = balance - :cents / 100.0 WHERE code = 'GL-' || lpad(:src::text, 6, '0');
RELEASE SAVEPOINT jdbc;
SAVEPOINT jdbc;
UPDATE gl_account SET balance = balance + :cents / 100.0 WHERE code = 'GL-' || lpad(:dst::text, 6, '0');
RELEASE SAVEPOINT jdbc;
SAVEPOINT fee;
INSERT INTO gl_entry VALUES (currval('voucher_seq'), 3, 'GL-000001', 0.35, NULL, date '2016-01-01' + :day, 'fee');
ROLLBACK TO SAVEPOINT fee;
COMMIT;
SELECT coalesce(sum(debit), 0) - coalesce(sum(credit), 0) FROM gl_entry WHERE account = 'GL-' || lpad(:dst::text, 6, '0');
