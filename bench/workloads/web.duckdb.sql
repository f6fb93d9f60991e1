-- Ninety days of events on many web sites, in order of arrival. Text is mostly ASCII.
-- Run in DuckDB after `SET VARIABLE n = 30000000;`.
CREATE MACRO pick(i, salt, n) AS (hash(i * 64 + salt) % n::UBIGINT)::BIGINT;
CREATE MACRO uniform(i, salt) AS (pick(i, salt, 1073741824) + 0.5::DOUBLE) / 1073741824;
-- From 1 to n, with k about 1/k as likely as 1.
CREATE MACRO zipf(i, salt, n) AS floor(pow(n + 1, uniform(i, salt)))::BIGINT;
CREATE MACRO popular(i, salt, choices) AS choices[zipf(i, salt, len(choices))];
CREATE MACRO sometimes(i, salt, percent, x) AS CASE WHEN pick(i, salt, 100) < percent THEN x END;
CREATE MACRO wide_id(k, salt) AS (hash(k * 64 + salt) >> 1)::BIGINT;
CREATE MACRO word(i, salt) AS
  ['best','cheap','review','weather','recipe','football','laptop','flights','hotel','news',
   'garden','camera','winter','running','shoes','coffee','guitar','mortgage','python','holiday',
   'kitchen','electric','bicycle','museum','tickets','insurance','wireless','vintage','café','über',
   'concert','history','family','budget','outdoor','health','school','market','design','repair'
  ][1 + pick(i, salt, 40)];
-- DuckDB scans a table on all cores, but range() on one.
CREATE TABLE numbers AS FROM range(getvariable('n')) t(i);
CREATE TABLE web AS
WITH base AS (
  SELECT i, floor(pow(uniform(i, 1), 3) * getvariable('n') / 4)::BIGINT AS visitor,
         zipf(i, 2, getvariable('n') // 4) AS page,
         zipf(page, 3, 5000) AS site,
         zipf(i, 4, getvariable('n')) AS phrase,
         zipf(visitor, 5, 20000) AS town,
         1740787200000000 + (i * (7776000000 / getvariable('n')) + pick(i, 6, 5000))::BIGINT * 1000
           AS micros,
         popular(i, 7, ['view','scroll','click','search','play','add_to_cart','signup','purchase'])
           AS kind
  FROM numbers
)
SELECT wide_id(i, 8) AS event_id,
       make_timestamptz(micros) AS event_time,
       make_timestamp((micros // 1000000 + (pick(town, 9, 20) - 8) * 3600) * 1000000) AS local_time,
       make_timestamp(micros)::DATE AS event_date,
       site::INT AS site_id,
       wide_id(visitor, 10) AS user_id,
       sometimes(visitor, 11, 30, wide_id(visitor, 12)) AS account_id,
       wide_id(page, 13) AS page_id,
       pick(visitor * 4 + zipf(i, 14, 3), 15, 4294967296) AS client_ip,
       kind AS event_type,
       concat('https://www.', word(site, 16), site, '.example/',
              popular(page, 17, ['articles','products','forum','video','help','checkout']), '/',
              word(page, 18), '-', word(page, 19), '-', word(page, 20), '-', page,
              sometimes(i, 21, 12, '?utm_source=newsletter&utm_medium=email&utm_content='
                                   || word(i, 22) || '&click_id=' || wide_id(i, 23))) AS url,
       concat_ws(' ', upper(word(page, 18)), word(page, 19), word(page, 20), page % 1000) AS title,
       sometimes(i, 24, 55, concat('https://',
         popular(i, 25, ['search','social','news','mail','video','blog','wiki','shop']),
         '.example/', word(phrase, 26), '/', zipf(i, 27, 100000))) AS referrer,
       coalesce(sometimes(i, 28, 14, concat_ws(' ', word(phrase, 29), word(phrase, 30),
         sometimes(phrase, 31, 90, word(phrase, 32)), sometimes(phrase, 33, 70, word(phrase, 34)),
         sometimes(phrase, 35, 40, phrase % 3000))), '') AS search_phrase,
       sometimes(i, 36, 20, word(zipf(i, 37, 300), 38) || '_' || zipf(i, 37, 300)) AS campaign,
       sometimes(visitor, 39, 98, popular(town, 40,
         ['US','IN','DE','GB','BR','FR','JP','CA','ES','IT','MX','ID','NL','PL','AU','TR','SE','KR',
          'NG','AR','CH','VN','ZA','EG','NO','PT','NZ','IE','KE','CL'])) AS country,
       sometimes(visitor, 39, 85, word(town, 41) || 'ville ' || town) AS city,
       popular(visitor, 42, ['Chrome','Safari','Edge','Firefox','Samsung Internet','Opera','Other'])
         AS browser,
       popular(visitor, 43, ['mobile','desktop','tablet','tv']) AS device,
       sometimes(visitor, 44, 95, popular(visitor, 43, [390,360,414,1920,1366,1536,2560,820,3840]))
         ::SMALLINT AS screen_width,
       coalesce(sometimes(i, 45, 6, popular(i, 46, [304,404,301,403,500,503])), 200)::SMALLINT
         AS status,
       pick(visitor, 47, 100) < 4 AS is_bot,
       (500 + zipf(i, 48, 4000000))::INT AS bytes_sent,
       sometimes(i, 49, 90, -ln(uniform(i, 50)) * (0.3 + 2 * uniform(page, 51))) AS load_seconds,
       sometimes(i, 52, 60, uniform(i, 53))::REAL AS scroll_depth,
       CASE WHEN kind = 'purchase' THEN (199 + zipf(i, 54, 200000)) * 0.01 END::DECIMAL(10,2)
         AS revenue
FROM base;
DROP TABLE numbers;
