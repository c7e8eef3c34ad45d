\set device random(0, 499)
\set reading random(0, 100000)
INSERT INTO events (device, reading, tag) VALUES (:device, :reading, 'new');
