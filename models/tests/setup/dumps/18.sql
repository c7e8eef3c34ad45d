--
-- PostgreSQL database dump
--

\restrict 2x6GJkYJH3m3kuw4Xfx6R0BEWBXFogwCBpfTHYVQRCz1L4fNMA88chhoHBzPJBo

-- Dumped from database version 18.6
-- Dumped by pg_dump version 18.6

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: Shop; Type: SCHEMA; Schema: -; Owner: postgres
--

CREATE SCHEMA "Shop";


ALTER SCHEMA "Shop" OWNER TO postgres;

--
-- Name: address; Type: TYPE; Schema: public; Owner: postgres
--

CREATE TYPE public.address AS (
	street text,
	number integer
);


ALTER TYPE public.address OWNER TO postgres;

--
-- Name: mail; Type: DOMAIN; Schema: public; Owner: postgres
--

CREATE DOMAIN public.mail AS text
	CONSTRAINT mail_check CHECK ((VALUE ~ '@'::text));


ALTER DOMAIN public.mail OWNER TO postgres;

--
-- Name: mood; Type: TYPE; Schema: public; Owner: postgres
--

CREATE TYPE public.mood AS ENUM (
    'sad',
    'glad'
);


ALTER TYPE public.mood OWNER TO postgres;

--
-- Name: tidy(text); Type: FUNCTION; Schema: public; Owner: postgres
--

CREATE FUNCTION public.tidy(text) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $_$SELECT lower($1)$_$;


ALTER FUNCTION public.tidy(text) OWNER TO postgres;

--
-- Name: touch(); Type: FUNCTION; Schema: public; Owner: postgres
--

CREATE FUNCTION public.touch() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN RETURN NEW; END $$;


ALTER FUNCTION public.touch() OWNER TO postgres;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: customers; Type: TABLE; Schema: Shop; Owner: postgres
--

CREATE TABLE "Shop".customers (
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


ALTER TABLE "Shop".customers OWNER TO postgres;

--
-- Name: customers_id_seq; Type: SEQUENCE; Schema: Shop; Owner: postgres
--

CREATE SEQUENCE "Shop".customers_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER SEQUENCE "Shop".customers_id_seq OWNER TO postgres;

--
-- Name: customers_id_seq; Type: SEQUENCE OWNED BY; Schema: Shop; Owner: postgres
--

ALTER SEQUENCE "Shop".customers_id_seq OWNED BY "Shop".customers.id;


--
-- Name: no_columns; Type: TABLE; Schema: public; Owner: postgres
--

CREATE TABLE public.no_columns (
);


ALTER TABLE public.no_columns OWNER TO postgres;

--
-- Name: orders; Type: TABLE; Schema: public; Owner: postgres
--

CREATE TABLE public.orders (
    id bigint NOT NULL,
    customer integer NOT NULL,
    state character varying(8) DEFAULT 'new'::character varying,
    at timestamp with time zone DEFAULT now(),
    CONSTRAINT orders_state_check CHECK (((state)::text = ANY ((ARRAY['new'::character varying, 'sent'::character varying])::text[])))
);


ALTER TABLE public.orders OWNER TO postgres;

--
-- Name: TABLE orders; Type: COMMENT; Schema: public; Owner: postgres
--

COMMENT ON TABLE public.orders IS 'One for each; or more';


--
-- Name: orders_id_seq; Type: SEQUENCE; Schema: public; Owner: postgres
--

CREATE SEQUENCE public.orders_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER SEQUENCE public.orders_id_seq OWNER TO postgres;

--
-- Name: orders_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: postgres
--

ALTER SEQUENCE public.orders_id_seq OWNED BY public.orders.id;


--
-- Name: totals; Type: MATERIALIZED VIEW; Schema: public; Owner: postgres
--

CREATE MATERIALIZED VIEW public.totals AS
 SELECT customer,
    count(*) AS count
   FROM public.orders
  GROUP BY customer
  WITH NO DATA;


ALTER MATERIALIZED VIEW public.totals OWNER TO postgres;

--
-- Name: customers id; Type: DEFAULT; Schema: Shop; Owner: postgres
--

ALTER TABLE ONLY "Shop".customers ALTER COLUMN id SET DEFAULT nextval('"Shop".customers_id_seq'::regclass);


--
-- Name: orders id; Type: DEFAULT; Schema: public; Owner: postgres
--

ALTER TABLE ONLY public.orders ALTER COLUMN id SET DEFAULT nextval('public.orders_id_seq'::regclass);


--
-- Data for Name: customers; Type: TABLE DATA; Schema: Shop; Owner: postgres
--

COPY "Shop".customers (id, mail, mood, home, code, tags, details, photo, since) FROM stdin;
1	a@example.org	glad	("High St",1)	a	{"a b",NULL}	{"a": [1, "\\t"]}	\\x00ff	infinity
2	\N	glad	\N	a	\N	\N	\N	2020-02-29
\.


--
-- Data for Name: no_columns; Type: TABLE DATA; Schema: public; Owner: postgres
--

COPY public.no_columns  FROM stdin;

\.


--
-- Data for Name: orders; Type: TABLE DATA; Schema: public; Owner: postgres
--

COPY public.orders (id, customer, state, at) FROM stdin;
1	1	new	2026-12-25 12:15:18.723304+00
2	1	new	2026-12-25 12:15:18.723304+00
3	2	new	2026-12-25 12:15:18.723304+00
\.


--
-- Name: customers_id_seq; Type: SEQUENCE SET; Schema: Shop; Owner: postgres
--

SELECT pg_catalog.setval('"Shop".customers_id_seq', 2, true);


--
-- Name: orders_id_seq; Type: SEQUENCE SET; Schema: public; Owner: postgres
--

SELECT pg_catalog.setval('public.orders_id_seq', 3, true);


--
-- Name: 18907; Type: BLOB METADATA; Schema: -; Owner: postgres
--

SELECT pg_catalog.lo_create('18907');

ALTER LARGE OBJECT 18907 OWNER TO postgres;

--
-- Data for Name: 18907; Type: BLOBS; Schema: -; Owner: postgres
--

BEGIN;

SELECT pg_catalog.lo_open('18907', 131072);
SELECT pg_catalog.lowrite(0, '\x616263');
SELECT pg_catalog.lo_close(0);

COMMIT;

--
-- Name: customers customers_mail_key; Type: CONSTRAINT; Schema: Shop; Owner: postgres
--

ALTER TABLE ONLY "Shop".customers
    ADD CONSTRAINT customers_mail_key UNIQUE (mail);


--
-- Name: customers customers_pkey; Type: CONSTRAINT; Schema: Shop; Owner: postgres
--

ALTER TABLE ONLY "Shop".customers
    ADD CONSTRAINT customers_pkey PRIMARY KEY (id);


--
-- Name: orders orders_pkey; Type: CONSTRAINT; Schema: public; Owner: postgres
--

ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);

ALTER TABLE public.orders CLUSTER ON orders_pkey;


--
-- Name: customers_details_idx; Type: INDEX; Schema: Shop; Owner: postgres
--

CREATE INDEX customers_details_idx ON "Shop".customers USING gin (details);


--
-- Name: customers_tidy_idx; Type: INDEX; Schema: Shop; Owner: postgres
--

CREATE INDEX customers_tidy_idx ON "Shop".customers USING btree (public.tidy(code));


--
-- Name: orders_customer_id_idx; Type: INDEX; Schema: public; Owner: postgres
--

CREATE INDEX orders_customer_id_idx ON public.orders USING btree (customer, id DESC) WHERE ((state)::text = 'new'::text);


--
-- Name: totals_customer_idx; Type: INDEX; Schema: public; Owner: postgres
--

CREATE UNIQUE INDEX totals_customer_idx ON public.totals USING btree (customer);


--
-- Name: orders touched; Type: TRIGGER; Schema: public; Owner: postgres
--

CREATE TRIGGER touched BEFORE UPDATE ON public.orders FOR EACH ROW EXECUTE FUNCTION public.touch();


--
-- Name: orders orders_customer_fkey; Type: FK CONSTRAINT; Schema: public; Owner: postgres
--

ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_customer_fkey FOREIGN KEY (customer) REFERENCES "Shop".customers(id) DEFERRABLE;


--
-- Name: TABLE orders; Type: ACL; Schema: public; Owner: postgres
--

GRANT SELECT ON TABLE public.orders TO PUBLIC;


--
-- Name: totals; Type: MATERIALIZED VIEW DATA; Schema: public; Owner: postgres
--

REFRESH MATERIALIZED VIEW public.totals;


--
-- PostgreSQL database dump complete
--

\unrestrict 2x6GJkYJH3m3kuw4Xfx6R0BEWBXFogwCBpfTHYVQRCz1L4fNMA88chhoHBzPJBo

