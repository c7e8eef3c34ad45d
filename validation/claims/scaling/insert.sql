INSERT INTO log (at) VALUES (now());
