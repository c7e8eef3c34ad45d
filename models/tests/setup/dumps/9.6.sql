--
-- PostgreSQL database dump
--

-- Dumped from database version 9.6.3
-- Dumped by pg_dump version 9.6.3

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SET check_function_bodies = false;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: Shop; Type: SCHEMA; Schema: -; Owner: postgres
--

CREATE SCHEMA "Shop";


ALTER SCHEMA "Shop" OWNER TO postgres;

--
-- Name: plpgsql; Type: EXTENSION; Schema: -; Owner: 
--

CREATE EXTENSION IF NOT EXISTS plpgsql WITH SCHEMA pg_catalog;


--
-- Name: EXTENSION plpgsql; Type: COMMENT; Schema: -; Owner: 
--

COMMENT ON EXTENSION plpgsql IS 'PL/pgSQL procedural language';


SET search_path = public, pg_catalog;

--
-- Name: address; Type: TYPE; Schema: public; Owner: postgres
--

CREATE TYPE address AS (
	street text,
	number integer
);


ALTER TYPE address OWNER TO postgres;

--
-- Name: mail; Type: DOMAIN; Schema: public; Owner: postgres
--

CREATE DOMAIN mail AS text
	CONSTRAINT mail_check CHECK ((VALUE ~ '@'::text));


ALTER DOMAIN mail OWNER TO postgres;

--
-- Name: mood; Type: TYPE; Schema: public; Owner: postgres
--

CREATE TYPE mood AS ENUM (
    'sad',
    'glad'
);


ALTER TYPE mood OWNER TO postgres;

--
-- Name: tidy(text); Type: FUNCTION; Schema: public; Owner: postgres
--

CREATE FUNCTION tidy(text) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $_$SELECT lower($1)$_$;


ALTER FUNCTION public.tidy(text) OWNER TO postgres;

--
-- Name: touch(); Type: FUNCTION; Schema: public; Owner: postgres
--

CREATE FUNCTION touch() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN RETURN NEW; END $$;


ALTER FUNCTION public.touch() OWNER TO postgres;

SET search_path = "Shop", pg_catalog;

SET default_tablespace = '';

SET default_with_oids = false;

--
-- Name: customers; Type: TABLE; Schema: Shop; Owner: postgres
--

CREATE TABLE customers (
    id integer NOT NULL,
    mail public.mail,
    mood public.mood DEFAULT 'glad'::public.mood,
    home public.address,
    code text DEFAULT public.tidy('A'::text),
    tags text[],
    details jsonb,
    photo bytea,
    since date
)
WITH (fillfactor='80');


ALTER TABLE customers OWNER TO postgres;

--
-- Name: customers_id_seq; Type: SEQUENCE; Schema: Shop; Owner: postgres
--

CREATE SEQUENCE customers_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER TABLE customers_id_seq OWNER TO postgres;

--
-- Name: customers_id_seq; Type: SEQUENCE OWNED BY; Schema: Shop; Owner: postgres
--

ALTER SEQUENCE customers_id_seq OWNED BY customers.id;


SET search_path = public, pg_catalog;

--
-- Name: no_columns; Type: TABLE; Schema: public; Owner: postgres
--

CREATE TABLE no_columns (
);


ALTER TABLE no_columns OWNER TO postgres;

--
-- Name: orders; Type: TABLE; Schema: public; Owner: postgres
--

CREATE TABLE orders (
    id bigint NOT NULL,
    customer integer NOT NULL,
    state character varying(8) DEFAULT 'new'::character varying,
    at timestamp with time zone DEFAULT now(),
    CONSTRAINT orders_state_check CHECK (((state)::text = ANY ((ARRAY['new'::character varying, 'sent'::character varying])::text[])))
);


ALTER TABLE orders OWNER TO postgres;

--
-- Name: TABLE orders; Type: COMMENT; Schema: public; Owner: postgres
--

COMMENT ON TABLE orders IS 'One for each; or more';


--
-- Name: orders_id_seq; Type: SEQUENCE; Schema: public; Owner: postgres
--

CREATE SEQUENCE orders_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER TABLE orders_id_seq OWNER TO postgres;

--
-- Name: orders_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: postgres
--

ALTER SEQUENCE orders_id_seq OWNED BY orders.id;


--
-- Name: totals; Type: MATERIALIZED VIEW; Schema: public; Owner: postgres
--

CREATE MATERIALIZED VIEW totals AS
 SELECT orders.customer,
    count(*) AS count
   FROM orders
  GROUP BY orders.customer
  WITH NO DATA;


ALTER TABLE totals OWNER TO postgres;

SET search_path = "Shop", pg_catalog;

--
-- Name: customers id; Type: DEFAULT; Schema: Shop; Owner: postgres
--

ALTER TABLE ONLY customers ALTER COLUMN id SET DEFAULT nextval('customers_id_seq'::regclass);


SET search_path = public, pg_catalog;

--
-- Name: orders id; Type: DEFAULT; Schema: public; Owner: postgres
--

ALTER TABLE ONLY orders ALTER COLUMN id SET DEFAULT nextval('orders_id_seq'::regclass);


--
-- Name: 18093; Type: BLOB; Schema: -; Owner: postgres
--

SELECT pg_catalog.lo_create('18093');


ALTER LARGE OBJECT 18093 OWNER TO postgres;

SET search_path = "Shop", pg_catalog;

--
-- Data for Name: customers; Type: TABLE DATA; Schema: Shop; Owner: postgres
--

COPY customers (id, mail, mood, home, code, tags, details, photo, since) FROM stdin;
1	a@example.org	glad	("High St",1)	a	{"a b",NULL}	{"a": [1, "\\t"]}	\\x00ff	infinity
2	\N	glad	\N	a	\N	\N	\N	2020-02-29
\.


--
-- Name: customers_id_seq; Type: SEQUENCE SET; Schema: Shop; Owner: postgres
--

SELECT pg_catalog.setval('customers_id_seq', 2, true);


SET search_path = public, pg_catalog;

--
-- Data for Name: no_columns; Type: TABLE DATA; Schema: public; Owner: postgres
--

COPY no_columns  FROM stdin;

\.


--
-- Data for Name: orders; Type: TABLE DATA; Schema: public; Owner: postgres
--

COPY orders (id, customer, state, at) FROM stdin;
1	1	new	2026-12-25 12:15:18.105441+00
2	1	new	2026-12-25 12:15:18.105441+00
3	2	new	2026-12-25 12:15:18.105441+00
\.


--
-- Name: orders_id_seq; Type: SEQUENCE SET; Schema: public; Owner: postgres
--

SELECT pg_catalog.setval('orders_id_seq', 3, true);


--
-- Data for Name: BLOBS; Type: BLOBS; Schema: -; Owner: 
--

SET search_path = pg_catalog;

BEGIN;

SELECT pg_catalog.lo_open('18093', 131072);
SELECT pg_catalog.lowrite(0, '\x616263');
SELECT pg_catalog.lo_close(0);

COMMIT;

SET search_path = "Shop", pg_catalog;

--
-- Name: customers customers_mail_key; Type: CONSTRAINT; Schema: Shop; Owner: postgres
--

ALTER TABLE ONLY customers
    ADD CONSTRAINT customers_mail_key UNIQUE (mail);


--
-- Name: customers customers_pkey; Type: CONSTRAINT; Schema: Shop; Owner: postgres
--

ALTER TABLE ONLY customers
    ADD CONSTRAINT customers_pkey PRIMARY KEY (id);


SET search_path = public, pg_catalog;

--
-- Name: orders orders_pkey; Type: CONSTRAINT; Schema: public; Owner: postgres
--

ALTER TABLE ONLY orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);

ALTER TABLE orders CLUSTER ON orders_pkey;


SET search_path = "Shop", pg_catalog;

--
-- Name: customers_details_idx; Type: INDEX; Schema: Shop; Owner: postgres
--

CREATE INDEX customers_details_idx ON customers USING gin (details);


--
-- Name: customers_tidy_idx; Type: INDEX; Schema: Shop; Owner: postgres
--

CREATE INDEX customers_tidy_idx ON customers USING btree (public.tidy(code));


SET search_path = public, pg_catalog;

--
-- Name: orders_customer_id_idx; Type: INDEX; Schema: public; Owner: postgres
--

CREATE INDEX orders_customer_id_idx ON orders USING btree (customer, id DESC) WHERE ((state)::text = 'new'::text);


--
-- Name: totals_customer_idx; Type: INDEX; Schema: public; Owner: postgres
--

CREATE UNIQUE INDEX totals_customer_idx ON totals USING btree (customer);


--
-- Name: orders touched; Type: TRIGGER; Schema: public; Owner: postgres
--

CREATE TRIGGER touched BEFORE UPDATE ON orders FOR EACH ROW EXECUTE PROCEDURE touch();


--
-- Name: orders orders_customer_fkey; Type: FK CONSTRAINT; Schema: public; Owner: postgres
--

ALTER TABLE ONLY orders
    ADD CONSTRAINT orders_customer_fkey FOREIGN KEY (customer) REFERENCES "Shop".customers(id) DEFERRABLE;


--
-- Name: totals; Type: MATERIALIZED VIEW DATA; Schema: public; Owner: postgres
--

REFRESH MATERIALIZED VIEW totals;


--
-- Name: orders; Type: ACL; Schema: public; Owner: postgres
--

GRANT SELECT ON TABLE orders TO PUBLIC;


--
-- PostgreSQL database dump complete
--

