\set n :n + 1
\set id random(1, 1500)
UPDATE files SET content = decode(repeat('cd', 2500 + :n * 37 % 6000), 'hex') WHERE id = :id;
\if :n % 500 = 0
VACUUM files;
\endif
