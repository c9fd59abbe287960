depot:
  target: prod
  outputs:
    prod: {type: duckdb, path: depot.duckdb, schema: prod}
    ci: {type: duckdb, path: depot.duckdb, schema: ci}
