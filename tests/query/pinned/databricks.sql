SELECT pe_of_1.pe_1 AS pe_1_1, pe_of_1.pe_2 AS pe_1_2, pe_of_1.pe_3 AS pe_1_3, pe_of_1.pe_4 AS pe_1_4, pe_of_1.pe_5 AS pe_1_5,
  pe_of_2.pe_1 AS pe_2_1, pe_of_2.pe_2 AS pe_2_2,
  pe_of_3.pe_1 AS pe_3_1
FROM (
SELECT SUM(pe_total) AS pe_1, SUM(CASE WHEN pe_total > 1 AND pe_part_1 IS NOT NULL THEN 1 ELSE 0 END) AS pe_2, SUM(pe_rounded) AS pe_3,
  SUM(CASE WHEN pe_part_1 IS NULL THEN pe_total ELSE 0 END) AS pe_4,
  0 AS pe_5
FROM (
SELECT t.pe_key_1 AS pe_part_1, COUNT(*) AS pe_total, COUNT(CASE WHEN (LOWER(CAST(CAST(t.`order_id` AS BINARY) AS STRING)) LIKE '%e+%' AND REGEXP_REPLACE(LOWER(CAST(CAST(t.`order_id` AS BINARY) AS STRING)), '^[1-9][.][0-9]+e[+](1[1-9]|[2-9][0-9])$', '') = '') THEN 1 END) AS pe_rounded
FROM (SELECT t.*
FROM (SELECT t.*,
  CASE WHEN t.`order_id` BETWEEN '0' AND '9999999' OR LENGTH(TRIM(t.`order_id`)) > 7 OR REGEXP_REPLACE(LOWER(CAST(CAST(t.`order_id` AS BINARY) AS STRING)), '^ *(#div/0!|#n/a|#na|#name\\?|#null!|#num!|#ref!|#value!|\\(null\\)|\\-nan|<na>|\\\\n|n/a|na|nan|nat|nil|none|null)? *$', '') <> '' THEN CAST(t.`order_id` AS BINARY) END AS pe_key_1
FROM (SELECT `outcome`, `order_id` FROM risk.outcomes) AS t) AS t
JOIN (
SELECT DISTINCT p.pe_key_1 AS pe_part_1
FROM (SELECT p.*,
  CASE WHEN p.`order_id` BETWEEN '0' AND '9999999' OR LENGTH(TRIM(p.`order_id`)) > 7 OR REGEXP_REPLACE(LOWER(CAST(CAST(p.`order_id` AS BINARY) AS STRING)), '^ *(#div/0!|#n/a|#na|#name\\?|#null!|#num!|#ref!|#value!|\\(null\\)|\\-nan|<na>|\\\\n|n/a|na|nan|nat|nil|none|null)? *$', '') <> '' THEN CAST(p.`order_id` AS BINARY) END AS pe_key_1
FROM (SELECT `p_fraud`, `order_id`, `scored_at`, `ordered_at`, `weight` FROM ml.predictions WHERE (
model = 'it\'s v7'
)) AS p) AS p
WHERE (p.`scored_at` >= TIMESTAMP '2026-02-28 23:00:00Z' AND p.`scored_at` < TIMESTAMP '2026-03-31 22:00:00Z') OR p.`scored_at` IS NULL
) AS pe_wanted
  ON pe_wanted.pe_part_1 = t.pe_key_1
) AS t
GROUP BY t.pe_key_1
) AS pe_keys
) AS pe_of_1
CROSS JOIN (
SELECT COUNT(CASE WHEN (LOWER(CAST(CAST(t.`order_id` AS BINARY) AS STRING)) LIKE '%e+%' AND REGEXP_REPLACE(LOWER(CAST(CAST(t.`order_id` AS BINARY) AS STRING)), '^[1-9][.][0-9]+e[+](1[1-9]|[2-9][0-9])$', '') = '') THEN 1 END) AS pe_1, COUNT(CASE WHEN t.pe_key_1 IS NULL THEN 1 END) AS pe_2
FROM (SELECT t.*,
  CASE WHEN t.`order_id` BETWEEN '0' AND '9999999' OR LENGTH(TRIM(t.`order_id`)) > 7 OR REGEXP_REPLACE(LOWER(CAST(CAST(t.`order_id` AS BINARY) AS STRING)), '^ *(#div/0!|#n/a|#na|#name\\?|#null!|#num!|#ref!|#value!|\\(null\\)|\\-nan|<na>|\\\\n|n/a|na|nan|nat|nil|none|null)? *$', '') <> '' THEN CAST(t.`order_id` AS BINARY) END AS pe_key_1
FROM (SELECT `outcome`, `order_id` FROM risk.outcomes) AS t) AS t
WHERE (LOWER(CAST(CAST(t.`order_id` AS BINARY) AS STRING)) LIKE '%e+%' AND REGEXP_REPLACE(LOWER(CAST(CAST(t.`order_id` AS BINARY) AS STRING)), '^[1-9][.][0-9]+e[+](1[1-9]|[2-9][0-9])$', '') = '') OR t.pe_key_1 IS NULL
) AS pe_of_2
CROSS JOIN (
SELECT SUM(pe_predictions) AS pe_1
FROM (
SELECT SUM(pe_side) AS pe_predictions
FROM (
SELECT
  REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(LOWER(CAST(CAST(p.`order_id` AS BINARY) AS STRING)), ' ', ''), ' ', ''), '\t', ''), '\r', ''), '\n', ''), '﻿', '') AS pe_text_1,
  CASE WHEN p.pe_key_1 IS NOT NULL AND t.pe_key_1 IS NULL THEN 1 END AS pe_side
FROM (SELECT p.*,
  CASE WHEN p.`order_id` BETWEEN '0' AND '9999999' OR LENGTH(TRIM(p.`order_id`)) > 7 OR REGEXP_REPLACE(LOWER(CAST(CAST(p.`order_id` AS BINARY) AS STRING)), '^ *(#div/0!|#n/a|#na|#name\\?|#null!|#num!|#ref!|#value!|\\(null\\)|\\-nan|<na>|\\\\n|n/a|na|nan|nat|nil|none|null)? *$', '') <> '' THEN CAST(p.`order_id` AS BINARY) END AS pe_key_1
FROM (SELECT `p_fraud`, `order_id`, `scored_at`, `ordered_at`, `weight` FROM ml.predictions WHERE (
model = 'it\'s v7'
)) AS p) AS p
LEFT JOIN (SELECT t.*,
  CASE WHEN t.`order_id` BETWEEN '0' AND '9999999' OR LENGTH(TRIM(t.`order_id`)) > 7 OR REGEXP_REPLACE(LOWER(CAST(CAST(t.`order_id` AS BINARY) AS STRING)), '^ *(#div/0!|#n/a|#na|#name\\?|#null!|#num!|#ref!|#value!|\\(null\\)|\\-nan|<na>|\\\\n|n/a|na|nan|nat|nil|none|null)? *$', '') <> '' THEN CAST(t.`order_id` AS BINARY) END AS pe_key_1
FROM (SELECT `outcome`, `order_id` FROM risk.outcomes) AS t) AS t
  ON p.pe_key_1 = t.pe_key_1
WHERE (p.`scored_at` >= TIMESTAMP '2026-02-28 23:00:00Z' AND p.`scored_at` < TIMESTAMP '2026-03-31 22:00:00Z') OR p.`scored_at` IS NULL
UNION ALL
SELECT
  REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(LOWER(CAST(CAST(t.`order_id` AS BINARY) AS STRING)), ' ', ''), ' ', ''), '\t', ''), '\r', ''), '\n', ''), '﻿', '') AS pe_text_1,
  CASE WHEN t.pe_key_1 IS NOT NULL AND 1 = 1 THEN 0 END AS pe_side
FROM (SELECT t.*,
  CASE WHEN t.`order_id` BETWEEN '0' AND '9999999' OR LENGTH(TRIM(t.`order_id`)) > 7 OR REGEXP_REPLACE(LOWER(CAST(CAST(t.`order_id` AS BINARY) AS STRING)), '^ *(#div/0!|#n/a|#na|#name\\?|#null!|#num!|#ref!|#value!|\\(null\\)|\\-nan|<na>|\\\\n|n/a|na|nan|nat|nil|none|null)? *$', '') <> '' THEN CAST(t.`order_id` AS BINARY) END AS pe_key_1
FROM (SELECT `outcome`, `order_id` FROM risk.outcomes) AS t) AS t
) AS pe_both
WHERE pe_side IS NOT NULL
GROUP BY COLLATE(REGEXP_REPLACE(CASE WHEN pe_text_1 LIKE '________-____-____-____-____________' THEN REPLACE(pe_text_1, '-', '')
    WHEN pe_text_1 NOT LIKE '%.%' AND pe_text_1 NOT LIKE '%,%' AND pe_text_1 NOT LIKE '_e%' THEN pe_text_1
    WHEN REGEXP_REPLACE(pe_text_1, '^[1-9]([.][0-9]+)?e[+]?(0?[0-9]|1[0-5])$', '') = ''
      THEN CASE WHEN CAST(pe_text_1 AS DOUBLE) = FLOOR(CAST(pe_text_1 AS DOUBLE)) THEN CAST(CAST(CAST(pe_text_1 AS DOUBLE) AS BIGINT) AS STRING) ELSE pe_text_1 END
    WHEN REGEXP_REPLACE(pe_text_1, '^[0-9]{1,3}(,[0-9]{3})+$', '') = '' THEN REPLACE(pe_text_1, ',', '')
    WHEN REGEXP_REPLACE(pe_text_1, '^[+-]?[0-9]*[.,][0-9]*$', '') = '' THEN REGEXP_REPLACE(pe_text_1, '[.,]?0*$', '')
    ELSE pe_text_1 END, '^[+0]+', ''), 'UNICODE')
HAVING MIN(pe_side) = 0
) AS pe_near
) AS pe_of_3;

SELECT SUM(pe_total) AS pe_1, SUM(CASE WHEN pe_total > 1 AND pe_part_1 IS NOT NULL THEN 1 ELSE 0 END) AS pe_2, SUM(pe_rounded) AS pe_3,
  SUM(CASE WHEN pe_part_1 IS NULL THEN pe_total ELSE 0 END) AS pe_4,
  0 AS pe_5,
  pe_total, pe_odd, pe_mixed, COUNT(*) AS pe_number, MIN(CAST(pe_part_1 AS STRING)) AS pe_example_1
FROM (
SELECT p.pe_key_1 AS pe_part_1, COUNT(*) AS pe_total, COUNT(CASE WHEN (LOWER(CAST(CAST(p.`order_id` AS BINARY) AS STRING)) LIKE '%e+%' AND REGEXP_REPLACE(LOWER(CAST(CAST(p.`order_id` AS BINARY) AS STRING)), '^[1-9][.][0-9]+e[+](1[1-9]|[2-9][0-9])$', '') = '') THEN 1 END) AS pe_rounded,
  0 AS pe_mixed, CASE WHEN p.pe_key_1 IS NULL THEN NULL
  WHEN COUNT(*) > 1 AND LOWER(TRIM(CAST(p.pe_key_1 AS STRING))) IN ('unknown', 'unk', 'undefined', 'unset', 'unassigned', 'missing', '(missing)', '(none)', 'not set', '(not set)', 'anonymous', 'anon', 'guest', 'default', 'empty', 'blank', 'tbd', '-', '--', '?', '-1', '-1.0', '00000000000000000000000000000000', '00000000-0000-0000-0000-000000000000') THEN 3
  WHEN CAST(p.pe_key_1 AS STRING) LIKE '-%' OR (CAST(p.pe_key_1 AS STRING) LIKE '9999%' AND REPLACE(CAST(p.pe_key_1 AS STRING), '9', '') = '') THEN 2
  WHEN CAST(p.pe_key_1 AS STRING) NOT LIKE '%1%' AND CAST(p.pe_key_1 AS STRING) NOT LIKE '%2%' AND CAST(p.pe_key_1 AS STRING) NOT LIKE '%3%' AND CAST(p.pe_key_1 AS STRING) NOT LIKE '%4%' AND CAST(p.pe_key_1 AS STRING) NOT LIKE '%5%' AND CAST(p.pe_key_1 AS STRING) NOT LIKE '%6%' AND CAST(p.pe_key_1 AS STRING) NOT LIKE '%7%' AND CAST(p.pe_key_1 AS STRING) NOT LIKE '%8%' AND CAST(p.pe_key_1 AS STRING) NOT LIKE '%9%' AND 1 = 1 THEN 1
  ELSE 0 END AS pe_odd
FROM (SELECT p.*,
  CASE WHEN p.`order_id` BETWEEN '0' AND '9999999' OR LENGTH(TRIM(p.`order_id`)) > 7 OR REGEXP_REPLACE(LOWER(CAST(CAST(p.`order_id` AS BINARY) AS STRING)), '^ *(#div/0!|#n/a|#na|#name\\?|#null!|#num!|#ref!|#value!|\\(null\\)|\\-nan|<na>|\\\\n|n/a|na|nan|nat|nil|none|null)? *$', '') <> '' THEN CAST(p.`order_id` AS BINARY) END AS pe_key_1
FROM (SELECT `p_fraud`, `order_id`, `scored_at`, `ordered_at`, `weight` FROM ml.predictions WHERE (
model = 'it\'s v7'
)) AS p) AS p
WHERE (p.`scored_at` >= TIMESTAMP '2026-02-28 23:00:00Z' AND p.`scored_at` < TIMESTAMP '2026-03-31 22:00:00Z') OR p.`scored_at` IS NULL
GROUP BY p.pe_key_1
) AS pe_keys GROUP BY pe_total, pe_odd, pe_mixed;

WITH pe_rows AS (
SELECT
CASE WHEN p.`scored_at` IS NULL THEN 4 WHEN CAST(p.`weight` AS DOUBLE) NOT BETWEEN 0 AND 1e150 THEN 5 WHEN p.pe_key_1 IS NOT NULL AND RANK() OVER (PARTITION BY p.pe_key_1 ORDER BY p.`scored_at` DESC) = 1 AND DENSE_RANK() OVER (PARTITION BY p.pe_key_1 ORDER BY p.`scored_at` DESC, CASE WHEN NOT ISNAN(CAST(p.`p_fraud` AS DOUBLE)) THEN CAST(p.`p_fraud` AS DOUBLE) END, FLOOR(CAST(UNIX_SECONDS(p.`scored_at`) AS DOUBLE) / 3600), UNIX_DATE(CAST(p.`ordered_at` AS DATE)), COALESCE(CAST(p.`weight` AS DOUBLE), 1)) > 1 THEN 6 WHEN p.pe_key_1 IS NOT NULL AND ROW_NUMBER() OVER (PARTITION BY p.pe_key_1 ORDER BY p.`scored_at` DESC) > 1 THEN 2 WHEN CAST(p.`weight` AS DOUBLE) IS NULL THEN 3 ELSE 0 END AS pe_state,
  CASE WHEN t.pe_key_1 IS NOT NULL THEN 1 END AS pe_found,
  t.`outcome` AS pe_actual,
  CASE WHEN NOT ISNAN(CAST(p.`p_fraud` AS DOUBLE)) THEN CAST(p.`p_fraud` AS DOUBLE) END AS pe_score,
  FLOOR(CAST(UNIX_SECONDS(p.`scored_at`) AS DOUBLE) / 3600) AS pe_slice_0,
  UNIX_DATE(CAST(p.`ordered_at` AS DATE)) AS pe_slice_1,
  COALESCE(CAST(p.`weight` AS DOUBLE), 1) AS pe_weight,
  CAST(p.`order_id` AS BINARY) AS pe_id
FROM (SELECT p.*,
  CASE WHEN p.`order_id` BETWEEN '0' AND '9999999' OR LENGTH(TRIM(p.`order_id`)) > 7 OR REGEXP_REPLACE(LOWER(CAST(CAST(p.`order_id` AS BINARY) AS STRING)), '^ *(#div/0!|#n/a|#na|#name\\?|#null!|#num!|#ref!|#value!|\\(null\\)|\\-nan|<na>|\\\\n|n/a|na|nan|nat|nil|none|null)? *$', '') <> '' THEN CAST(p.`order_id` AS BINARY) END AS pe_key_1
FROM (SELECT `p_fraud`, `order_id`, `scored_at`, `ordered_at`, `weight` FROM ml.predictions WHERE (
model = 'it\'s v7'
)) AS p) AS p
LEFT JOIN (SELECT t.*,
  CASE WHEN t.`order_id` BETWEEN '0' AND '9999999' OR LENGTH(TRIM(t.`order_id`)) > 7 OR REGEXP_REPLACE(LOWER(CAST(CAST(t.`order_id` AS BINARY) AS STRING)), '^ *(#div/0!|#n/a|#na|#name\\?|#null!|#num!|#ref!|#value!|\\(null\\)|\\-nan|<na>|\\\\n|n/a|na|nan|nat|nil|none|null)? *$', '') <> '' THEN CAST(t.`order_id` AS BINARY) END AS pe_key_1
FROM (SELECT `outcome`, `order_id` FROM risk.outcomes) AS t) AS t
  ON p.pe_key_1 = t.pe_key_1
WHERE (p.`scored_at` >= TIMESTAMP '2026-02-28 23:00:00Z' AND p.`scored_at` < TIMESTAMP '2026-03-31 22:00:00Z') OR p.`scored_at` IS NULL
), pe_keys AS (
SELECT pe_rows.*,
  CASE WHEN pe_score >= 0.5e0 THEN 1 WHEN pe_score < 0.5e0 THEN 0 END AS pe_predicted,
CASE WHEN pe_score > 0 AND pe_score < 1 THEN FLOOR(1024 * LN(pe_score / (1 - pe_score)))
    WHEN pe_score > 1 THEN FLOOR(1024 * LN(pe_score)) + 2000000
    WHEN pe_score < 0 THEN FLOOR(1024 * LN(-pe_score)) - 2000000
    ELSE pe_score + 1000000 END AS pe_score_1024
FROM pe_rows
)
SELECT pe_actual, pe_predicted, pe_state, pe_slice_0, pe_slice_1,
  GROUPING(pe_score_1024) * 1 + GROUPING(pe_slice_0) * 2 + GROUPING(pe_slice_1) * 4 AS pe_layer,
  MIN(pe_score) AS pe_score_low, MAX(pe_score) AS pe_score_high,
  COUNT(*) AS pe_total,
  SUM(pe_weight) AS pe_total_weight, SUM(pe_weight * pe_weight) AS pe_total_square,
  COUNT(*) AS pe_read,
  COUNT(pe_found) AS pe_joined,
  MIN(pe_id) AS pe_id_low, MAX(pe_id) AS pe_id_high
FROM pe_keys
GROUP BY GROUPING SETS (
  (pe_actual, pe_predicted, pe_state, pe_score_1024),
  (pe_actual, pe_predicted, pe_state, pe_slice_0, pe_slice_1)
)
LIMIT 1000001
