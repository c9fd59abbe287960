with parts as (select id, email, address, label -> 'a' as a from {{ ref('stg_parcels') }})
select id, address.city, a ->> 'b' as b, signed(email, token := 'made-up') as signature,
    'https://me:invented@labels.example/' || id as url
from parts
