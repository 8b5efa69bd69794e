-- A web shop.  shop-data.sql fills it.
CREATE TABLE customers (
    id integer PRIMARY KEY,
    country text NOT NULL,
    city text NOT NULL,
    tier text NOT NULL,
    birth_year integer,
    signed_up date NOT NULL
);

CREATE TABLE products (
    id integer PRIMARY KEY,
    category text NOT NULL,
    brand text NOT NULL,
    price numeric(8, 2) NOT NULL,
    featured boolean NOT NULL
);

CREATE TABLE orders (
    id integer PRIMARY KEY,
    customer_id integer NOT NULL,
    placed_at timestamp NOT NULL,
    status text NOT NULL,
    channel text NOT NULL,
    payment text NOT NULL,
    coupon text
);
CREATE INDEX ON orders (customer_id);

CREATE TABLE order_items (
    order_id integer,
    line integer,
    product_id integer NOT NULL,
    quantity integer NOT NULL,
    price numeric(8, 2) NOT NULL,
    PRIMARY KEY (order_id, line)
);
CREATE INDEX ON order_items (product_id);

CREATE TABLE returns (
    order_id integer,
    line integer,
    reason text NOT NULL,
    refund numeric(10, 2) NOT NULL,
    PRIMARY KEY (order_id, line)
);

CREATE TABLE reviews (
    customer_id integer NOT NULL,
    product_id integer NOT NULL,
    stars integer NOT NULL,
    written_on date NOT NULL
);
CREATE INDEX ON reviews (customer_id, product_id);
CREATE INDEX ON reviews (product_id);
