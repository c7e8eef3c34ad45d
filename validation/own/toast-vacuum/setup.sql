CREATE TABLE files (id int PRIMARY KEY, content bytea STORAGE EXTERNAL);
INSERT INTO files SELECT n, decode(repeat('ab', 2500 + n * 37 % 6000), 'hex') FROM generate_series(1, 2000) n;
DELETE FROM files WHERE id > 1500;
VACUUM FULL files;
VACUUM ANALYZE files;
