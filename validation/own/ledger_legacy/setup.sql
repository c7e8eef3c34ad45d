CREATE TABLE gl_account (
    code     varchar(12) NOT NULL PRIMARY KEY,
    name     varchar(60) NOT NULL,
    currency char(3) NOT NULL DEFAULT 'EUR',
    balance  numeric(18,4) NOT NULL DEFAULT 0
);
CREATE SEQUENCE voucher_seq;
CREATE TABLE gl_entry (
    voucher  bigint NOT NULL,
    line     smallint NOT NULL,
    account  varchar(12) NOT NULL REFERENCES gl_account,
    debit    numeric(18,4),
    credit   numeric(18,4),
    booked   date NOT NULL,
    memo     varchar(100),
    CONSTRAINT gl_entry_pk PRIMARY KEY (voucher, line)
);
CREATE INDEX gl_entry_account ON gl_entry (account, booked);

INSERT INTO gl_account (code, name)
SELECT 'GL-' || lpad(n::text, 6, '0'), 'Cost centre ' || n FROM generate_series(1, 6000) n;
INSERT INTO gl_entry (voucher, line, account, debit, booked, memo)
SELECT nextval('voucher_seq'), 1, code, 1000, date '2016-01-01', 'opening balance' FROM gl_account;
ANALYZE;
