{% snapshot history %}
{{ config(schema='snapshots', unique_key="id || '-' || route_id", strategy='timestamp', updated_at='seen_at') }}
select id, route_id, seen_at from {{ ref('stg_parcels') }}
{% endsnapshot %}
