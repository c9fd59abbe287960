version: 2
sources:
  - name: raw
    tables:
      - name: parcels
        columns:
          - {name: email, config: {tags: [pii]}}
          - {name: address.zip, config: {tags: [pii]}}
  - name: files
    tables:
      - {name: rates, config: {meta: {external_location: "read_csv('rates.csv')"}}}
models:
  - name: days
    config: {contract: {enforced: true}}
    time_spine: {standard_granularity_column: date_day}
    columns:
      - {name: date_day, data_type: date, granularity: day, constraints: [{type: not_null}]}
  - name: scans
    columns:
      - {name: id, data_tests: [unique, not_null]}
unit_tests:
  - name: a_parcel_is_copied
    model: scans
    overrides: {macros: {is_incremental: false}}
    given: [{input: "ref('stg_parcels')", rows: [{id: 1}]}]
    expect: {rows: [{id: 1}]}
semantic_models:
  - name: scanned
    model: ref('scans')
    defaults: {agg_time_dimension: seen_at}
    entities: [{name: scan, expr: id, type: primary}]
    dimensions: [{name: seen_at, type: time, type_params: {time_granularity: day}}]
    measures: [{name: scan_count, agg: count, expr: id}]
metrics:
  - {name: scan_total, label: Scans, type: simple, type_params: {measure: scan_count}}
exposures:
  - {name: wall, type: dashboard, owner: {name: Depot}, depends_on: ["ref('loads')", "metric('scan_total')"]}
