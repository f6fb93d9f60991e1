CREATE TABLE web (
  event_id bigint NOT NULL, event_time timestamptz NOT NULL, local_time timestamp NOT NULL,
  event_date date NOT NULL, site_id int NOT NULL, user_id bigint NOT NULL, account_id bigint,
  page_id bigint NOT NULL, client_ip bigint NOT NULL, event_type text NOT NULL, url text NOT NULL,
  title text NOT NULL, referrer text, search_phrase text NOT NULL, campaign text, country text,
  city text, browser text NOT NULL, device text NOT NULL, screen_width smallint,
  status smallint NOT NULL, is_bot boolean NOT NULL, bytes_sent int NOT NULL,
  load_seconds double precision, scroll_depth real, revenue numeric(10,2)
);
