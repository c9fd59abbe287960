{{ config(materialized='ephemeral') }}
select id, route_id, {{ grams('weight') }} as grams from {{ ref('stg_parcels') }} where weight > {{ var('heavy') }}
