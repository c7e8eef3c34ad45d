CREATE TABLE fares (kind smallint PRIMARY KEY, label text NOT NULL, price numeric(5,2) NOT NULL);
COPY fares (kind, label, price) FROM stdin;
0	adult	12.50
1	child	7.00
2	student	9.25
3	senior	8.00
\.

CREATE TABLE seats (
    showing int NOT NULL,
    seat    smallint NOT NULL,
    is_sold boolean NOT NULL DEFAULT false,
    CONSTRAINT seats_pk PRIMARY KEY (showing, seat)
);
INSERT INTO seats (showing, seat)
SELECT showing, seat FROM generate_series(0, 119) seat CROSS JOIN generate_series(1, 400) showing;
ALTER TABLE seats SET (fillfactor = 95);
CLUSTER seats USING seats_pk;

CREATE UNLOGGED TABLE holds (
    basket  int NOT NULL,
    showing int NOT NULL,
    seat    smallint NOT NULL,
    PRIMARY KEY (showing, seat)
);
CREATE INDEX holds_basket ON holds (basket);

CREATE TABLE tickets (
    id      serial PRIMARY KEY,
    showing int NOT NULL,
    seat    smallint NOT NULL,
    paid    numeric(5,2) NOT NULL,
    UNIQUE (showing, seat),
    FOREIGN KEY (showing, seat) REFERENCES seats
);
VACUUM ANALYZE;
