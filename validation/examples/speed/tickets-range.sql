\set id random(1, :rows - 99)
SELECT customer, status, opened FROM tickets WHERE id BETWEEN :id AND :id + 99;
