{{ config(post_hook="select 'host=db password=not-a-real-one'", materialized='view') }}
select r.name, sum(h.grams) as grams, max(p.price) as price
from {{ ref('heavy') }} h
join {{ ref('routes') }} r on r.id = h.route_id
left join {{ source('files', 'rates') }} p on p.id = r.id
group by 1
