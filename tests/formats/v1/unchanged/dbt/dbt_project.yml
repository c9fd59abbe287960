name: depot
version: "1.0"
profile: depot
vars: {heavy: 20}
on-run-start:
  - create schema if not exists raw
  - >-
    create or replace table raw.parcels as select 1 as id, 1 as route_id, 25.0 as weight, 'a@b.example' as email,
    {'city': 'Oslo', 'zip': '0150'} as address, '{"a": {"b": 1}}'::json as label, timestamp '2024-01-01' as seen_at
  - create or replace macro signed(text, token := '') as md5(text || token)
models:
  depot: {+materialized: table, +grants: {}, +persist_docs: {relation: false}}
