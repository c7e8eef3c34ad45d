\set customer random(1, 20000)
\set a random_exponential(1, 3000, 4)
\set b random(3001, 6000)
\set c random(6001, 9000)
\set quantity random(1, 4)
BEGIN;
INSERT INTO orders (customer_id) VALUES (:customer) RETURNING id AS order_id \gset
INSERT INTO order_lines (order_id, product_id, quantity, price)
SELECT :order_id, p.id, :quantity, p.price FROM products p WHERE p.id IN (:a, :b, :c);
UPDATE products p SET stock = p.stock - l.quantity
  FROM order_lines l WHERE l.order_id = :order_id AND l.product_id = p.id;
UPDATE orders SET total = (SELECT sum(quantity * price) FROM order_lines WHERE order_id = :order_id)
 WHERE id = :order_id RETURNING total \gset
UPDATE customers SET spent = spent + :total WHERE id = :customer;
COMMIT;
SELECT p.title, l.quantity, l.price
  FROM order_lines l JOIN products p ON p.id = l.product_id
 WHERE l.order_id = :order_id ORDER BY p.title;
