{{ config(
    materialized='incremental', unique_key='id', incremental_strategy='delete+insert',
    incremental_predicates=["1 = 1"], on_schema_change='append_new_columns'
) }}
select id, seen_at from {{ ref('stg_parcels') }}
{% if is_incremental() %} where seen_at > (select max(seen_at) from {{ this }}) {% endif %}
