\set id random(1, :rows)
\set agent random(0, 399)
UPDATE tickets SET agent = :agent, changes = changes + 1 WHERE id = :id;
