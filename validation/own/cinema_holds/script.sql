\set sale :sale + 1
\set showing random(1, 400)
\set kind random(0, 3)
INSERT INTO holds (basket, showing, seat)
SELECT :sale, s.showing, s.seat FROM seats s
 WHERE s.showing = :showing AND NOT s.is_sold
   AND NOT EXISTS (SELECT 1 FROM holds h WHERE h.showing = s.showing AND h.seat = s.seat)
 ORDER BY s.seat LIMIT 2;
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT price FROM fares WHERE kind = :kind FOR SHARE \gset
UPDATE seats SET is_sold = true
 WHERE showing = :showing AND seat IN (SELECT seat FROM holds WHERE basket = :sale);
INSERT INTO tickets (showing, seat, paid) SELECT showing, seat, :price FROM holds WHERE basket = :sale;
DELETE FROM holds WHERE basket = :sale;
COMMIT;
